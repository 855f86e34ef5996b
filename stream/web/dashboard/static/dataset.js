// One dataset: its volume, what has changed, and its columns.

import { address, nearby, remember } from "./address.js";
import { datasetAlerts } from "./alerts.js";
import { COUNTS, sparkline, stackedBars } from "./charts.js";
import { h, keepingFocus, setChildren } from "./dom.js";
import { driftCard } from "./drift.js";
import * as format from "./format.js";
import { card, estimate, gauge, grid, hint, mark, notices, tiles } from "./parts.js";
import { BLUE, GREY, RED } from "./plot.js";
import { nothingInSpan, segmentsCard } from "./shared.js";
import { Timeline } from "./span.js";
import { numeric, table } from "./table.js";

const ROWS_AT_FIRST = 100;
const TRENDS = { mean: "mean", true_share: "true", values: "values" };
const ORDERS = {
  nulls: (a, b) => b.null_rate - a.null_rate,
  distinct: (a, b) => b.distinct - a.distinct,
};

export async function datasetPage(view) {
  const { total, windows, columns, skipped, notes } = await view.ask("columns");
  if (!windows.length && !columns.length) return [notices("warn", notes), nothingInSpan(view)];
  const timeline = new Timeline(view.span, windows);
  const reasons = Object.entries(skipped).map(([reason, n]) => `${format.count(n)} ${reason}`);
  const lastWrite = format.seconds(view.dataset.last_write);
  const share = (row) => gauge(row.incorrect_share, "bad");
  return [
    notices("warn", notes),
    tiles(
      [
        "Records",
        [format.count(total.records), total.partial && mark("partial")],
        reasons.length ? `skipped: ${reasons.join(", ")}` : "no message skipped",
      ],
      [
        "Incorrect",
        format.percent(total.incorrect_share),
        h("a", { href: nearby("quality") }, format.plural(total.incorrect, "record")),
      ],
      [
        "Columns",
        format.count(columns.length),
        `${columns.filter((column) => column.redacted).length} redacted`,
      ],
      lastWrite && ["Last data", format.ago(lastWrite, view.now), format.moment(lastWrite)],
    ),
    datasetAlerts(view),
    grid(
      timeline.length > 0 && volumeCard(timeline),
      segmentsCard(view, { rankBy: "incorrect_share", columns: [numeric("Incorrect", share)] }),
    ),
    columnsCard(view, timeline, columns),
    driftCard(view),
  ];
}

function volumeCard(timeline) {
  const layer = (label, color) => ({ label, color, values: timeline.of(label, 0) });
  const layers = [layer("incorrect", RED), layer("correct", BLUE)];
  const title = `Records by ${timeline.granularity}`;
  return card(title, null, stackedBars("Records", timeline, COUNTS, layers));
}

/** Searching and sorting redraw only the table, from what is already here. */
function columnsCard(view, timeline, columns) {
  const body = h("div");
  const matches = h("span.hint", { role: "status" });
  const update = (changes) => {
    remember(changes);
    keepingFocus(fill);
  };
  const fill = () => {
    const { q = "", sort, all } = address().params;
    const words = q.toLowerCase().split(/\s+/);
    const found = columns.filter(({ path }) =>
      words.every((word) => path.toLowerCase().includes(word)),
    );
    if (Object.hasOwn(ORDERS, sort)) found.sort(ORDERS[sort]);
    const rows = all ? found : found.slice(0, ROWS_AT_FIRST);
    const showAll = h(
      "button.more",
      { onclick: () => update({ all: 1 }) },
      `Show all ${found.length}`,
    );
    matches.textContent = q && `${format.count(found.length)} of ${format.count(columns.length)}`;
    setChildren(
      body,
      rows.length
        ? table(headings(timeline, sort, update), rows)
        : h("p.hint", "No column matches."),
      rows.length < found.length && showAll,
    );
  };
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search columns",
    "aria-label": "Search columns",
    value: address().params.q,
    oninput: () => update({ q: search.value || null, all: null }),
  });
  fill();
  const download = view.download && h("a.button", { href: view.download }, "Download as whylogs");
  return card("Columns", [matches, search, download], body);
}

function headings(timeline, sort, update) {
  const sortable = (title, order, direction) => ({
    title: h("button.sort", { onclick: () => update({ sort: order }) }, title),
    sorted: order === (sort ?? null) && direction,
  });
  const name = ({ path, redacted }) => [
    h("a.name.path", { href: nearby("column", { column: path }) }, path || "(empty)"),
    redacted && mark("redacted"),
  ];
  const distinct = (column) => estimate(format.count(column.distinct || null), column, "distinct");
  const nulls = (column) =>
    sparkline(timeline.spread(column.null_rates), { color: RED, least: 0.1 });
  const trend = (column) => [
    sparkline(timeline.spread(column.trend_values), {
      color: column.trend === "values" ? GREY : BLUE,
    }),
    hint(TRENDS[column.trend]),
  ];
  const overTime = timeline.length > 1;
  return [
    { ...sortable("Column", null, "ascending"), cell: name },
    { title: "Type", cell: (column) => hint(Object.keys(column.types).join(", ") || "null") },
    {
      ...sortable("Null or missing", "nulls", "descending"),
      kind: "number",
      cell: (column) => format.percent(column.null_rate),
    },
    overTime && { title: "Over time", kind: "spark", cell: nulls },
    { ...sortable("Distinct", "distinct", "descending"), kind: "number", cell: distinct },
    { title: "Typical", kind: "clipped", cell: typical },
    overTime && { title: "Trend", kind: "spark", cell: trend },
  ];
}

function typical(column) {
  const { median, min, max, true_share, top } = column;
  if (median != null) {
    const range = `(${format.short(min)} to ${format.short(max)})`;
    return [estimate(format.short(median), column, "quantiles"), " ", hint(range)];
  }
  if (true_share != null) return [format.percent(true_share), " ", hint("true")];
  return top == null ? hint(format.NONE) : format.valueLabel(top);
}
