// How the span on screen differs from its baseline.

import { nearby } from "./address.js";
import { recorded } from "./api.js";
import { baseline } from "./baseline.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, gauge, hint, later, notices } from "./parts.js";
import { numeric, table } from "./table.js";

const CHANGES_SHOWN = 8;
const MEASURES = { ks: "KS distance", hellinger: "Hellinger distance", share: "share changed" };

export function driftCard(view) {
  if (recorded) return null;
  const against = baseline(view);
  const draw = ({ comparisons: [comparison], notes }) =>
    card("What changed", against.picker, notices("warn", notes), changes(comparison));
  return later("What changed", view.ask("drift", against.params).then(draw), view.isRefresh);
}

function changes(comparison) {
  if (!comparison?.baseline_records) return h("p.hint", "The baseline has no records.");
  const drifted = comparison.changes.filter((change) => change.drifted);
  if (!drifted.length) return h("p.hint", "No column has moved by more than chance explains.");
  const what = ({ column, summary }) => h("a", { href: nearby("column", { column }) }, summary);
  const columns = [
    { title: "Worst first", cell: what },
    { title: "Measure", cell: ({ measure }) => hint(MEASURES[measure]) },
    numeric("Size", ({ score }) => gauge(score, "bad", score.toFixed(2))),
  ];
  const more = drifted.length - CHANGES_SHOWN;
  return [
    table(columns, drifted.slice(0, CHANGES_SHOWN)),
    more > 0 && h("p.hint", `and ${format.count(more)} more, which the drift command lists`),
  ];
}
