// Answers come from the query API or, in an exported report, from the file itself.

export const recorded = JSON.parse(document.getElementById("recorded")?.textContent ?? "null");

export class SignInNeeded extends Error {}

export function url(route, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null);
  return `api/v1/${route}?${new URLSearchParams(given)}`;
}

export async function request(route, params, options) {
  const response = await fetch(url(route, params), options).catch(() => {
    throw new Error("The server does not answer");
  });
  if (response.status === 401) throw new SignInNeeded();
  if (response.status === 204) return null;
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.message ?? `The server answered ${response.status}`);
}

export async function replay(route, { segment = "{}", path = null }) {
  const view = recorded.views.find((view) => JSON.stringify(view.segment) === segment);
  if (!view) {
    throw new Error("This segment has no pages here: only the largest do, to keep the file small");
  }
  if (route === "segments") return recorded.views.slice(1).map((view) => view.segment);
  if (route === "breakdown") return new Map(recorded.breakdowns).get(path);
  if (route === "column") return new Map(view.column).get(path);
  return view[route];
}
