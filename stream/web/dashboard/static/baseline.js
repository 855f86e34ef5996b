// What the span on screen is compared with.

import { recorded } from "./api.js";
import { picker } from "./controls.js";
import { iso } from "./format.js";
import { DAY, STEPS, ceiling, floor } from "./span.js";

const REFERENCE = "reference:";
const EARLIER = { day: "a day earlier", week: "a week earlier" };

/** Its label, the parameters that ask for it, and a picker of the others. */
export function baseline({ params, span, dataset }) {
  if (recorded) {
    const firstHalf = span.granularity === "all" ? null : "first half";
    return { label: params.segment ? "all segments" : firstHalf };
  }
  const options = new Map([
    ["", "the span before"],
    ...Object.entries(EARLIER),
    ...dataset.references.map((alias) => [REFERENCE + alias, `reference ${alias}`]),
  ]);
  const chosen = options.has(params.baseline) ? params.baseline : "";
  return {
    label: options.get(chosen),
    params: request(chosen, span),
    picker: picker(
      "baseline",
      "Baseline",
      [...options].map(([value, text]) => [value, `against ${text}`]),
    ),
  };
}

function request(chosen, { from, to }) {
  if (chosen.startsWith(REFERENCE)) return { reference: chosen.slice(REFERENCE.length) };
  if (!chosen) return {};
  // The hours of a week ago have folded into their days.
  const [start, end] = chosen === "week" ? [floor(from, DAY), ceiling(to, DAY)] : [from, to];
  return { baseline_from: iso(start - STEPS[chosen]), baseline_to: iso(end - STEPS[chosen]) };
}
