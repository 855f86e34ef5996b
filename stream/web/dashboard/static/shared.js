// What the pages about one dataset share.

import { changed } from "./address.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, empty, hint, later, mark, notices } from "./parts.js";
import { DAY } from "./span.js";
import { numeric, table } from "./table.js";

const SEGMENTS_SHOWN = 12;

export function nothingInSpan({ dataset, params }, title = "No records in this span") {
  const last = format.seconds(dataset.last_day);
  const span = last && { from: format.iso(last - 29 * DAY), to: format.iso(last + DAY) };
  const offer = (changes, text) => h("p", h("a", { href: changed(changes) }, text));
  return empty(title, [
    Boolean(span) && h("p", `The dataset's latest records are of ${format.fullDay(last)}.`),
    Boolean(span) && offer({ ...span, span: null, by: null }, "Show the 30 days up to then"),
    params.segment && offer({ segment: null }, "Show all segments"),
    dataset.last_day === null && h("p", "They appear within a minute of reaching a consumer."),
  ]);
}

/** The segments side by side, with the highest `rankBy` first. Left out when one is chosen. */
export function segmentsCard(view, { path, rankBy, columns }) {
  if (view.params.segment) return null;
  const name = ({ segment, partial }) => [
    h(
      "a.name",
      { href: changed({ segment: JSON.stringify(segment) }) },
      format.segmentLabel(segment),
    ),
    partial && mark("partial"),
  ];
  const draw = ({ segments, notes }) => {
    if (!segments.length && !notes.length) return null;
    const rows = segments.toSorted((a, b) => b[rankBy] - a[rankBy]).slice(0, SEGMENTS_SHOWN);
    const more = segments.length > rows.length;
    const records = numeric("Records", (row) => format.count(row.records));
    return card(
      "Segments",
      more && hint(`the worst ${rows.length} of ${format.count(segments.length)}`),
      notices("warn", notes),
      table([{ title: "Segment", cell: name }, records, ...columns], rows),
    );
  };
  return later("Segments", view.ask("breakdown", { path }).then(draw), view.isRefresh);
}
