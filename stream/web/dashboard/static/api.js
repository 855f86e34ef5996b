// Answers come from the query API or, in an exported report, from the file itself.

import { withQuery } from "./address.js";

/** A frequent value may be an id that a JavaScript number would round. Those stay text. */
function parse(text) {
  const isRounded = (name, value) =>
    ["value", "top"].includes(name) && Number.isInteger(value) && !Number.isSafeInteger(value);
  const revive = (name, value, context) => (isRounded(name, value) && context?.source) || value;
  // A reviver makes parsing many times slower, and is seldom needed.
  return JSON.parse(text, /"(value|top)":-?\d{16}/.test(text) ? revive : undefined);
}

export const recorded = parse(document.getElementById("recorded")?.textContent ?? "null");

export class SignInNeeded extends Error {}

export const url = (route, params = {}) => withQuery(`api/v1/${route}`, params);

export async function request(route, params, options) {
  const response = await fetch(url(route, params), options).catch(() => {
    throw new Error("The server does not answer");
  });
  if (response.status === 401) throw new SignInNeeded();
  if (response.status === 204) return null;
  if (response.ok) return parse(await response.text());
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.message ?? `The server answered ${response.status}`);
}

export async function replay(route, { segment = "{}", path = null }) {
  const view = recorded.views.find((view) => JSON.stringify(view.segment) === segment);
  if (!view) throw new Error("This file has no such segment");
  if (route === "segments") return recorded.views.slice(1).map((view) => view.segment);
  if (route === "breakdown") return new Map(recorded.breakdowns).get(path);
  if (route === "column") return new Map(view.column).get(path);
  return view[route];
}
