// All that a page shows is decided by its address: `#/page?name=value&...`.

const SPAN = ["span", "from", "to", "by"];
const DATASET = ["dataset", "source", "segment", "baseline"];

export function address() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Leaves out the parameters that are null. */
export function withQuery(path, params) {
  const given = Object.entries(params).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

const spell = (page, params) => withQuery(`#/${page}`, params);

function current(names) {
  const { params } = address();
  return Object.fromEntries(names.map((name) => [name, params[name]]));
}

/** This page with some changes. Null removes a parameter. */
export function changed(changes) {
  const { page, params } = address();
  return spell(page, { ...params, ...changes });
}

/** Another page, with the same span. */
export const elsewhere = (page, params) => spell(page, { ...current(SPAN), ...params });

/** Another page about the same dataset and segment. */
export const nearby = (page, params) => elsewhere(page, { ...current(DATASET), ...params });

export function go(changes) {
  location.hash = changed(changes);
}

/** Records a change that is already on screen, and not worth a step in the history. */
export function remember(changes) {
  history.replaceState(null, "", changed(changes));
}
