// Every dataset at a glance.

import { elsewhere } from "./address.js";
import { alertsCard } from "./alerts.js";
import { request } from "./api.js";
import { COUNTS, SHARES, lineChart, sparkline } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, empty, grid, hint, mark, notices, tiles } from "./parts.js";
import { PALETTE, RED } from "./plot.js";
import { Timeline } from "./span.js";
import { numeric, sum, table } from "./table.js";

export async function overviewPage(view) {
  if (!view.datasets.length) return gettingStarted();
  const withSeries = async (dataset) => {
    const series = await view.ask("series", {}, dataset).catch((error) => ({ error, windows: [] }));
    const timeline = new Timeline(view.span, series.windows);
    const [records, shares] = [timeline.of("records", 0), timeline.of("incorrect_share")];
    return { dataset, ...series, records, shares };
  };
  const [alerts, { problems }, ...rows] = await Promise.all([
    request("alerts"),
    request("operations"),
    ...view.datasets.map(withSeries),
  ]);
  const failures = rows.flatMap(({ dataset, error }) =>
    error ? `${dataset.name}: ${error.message}` : [],
  );
  const notes = rows.flatMap(({ dataset, notes = [] }) =>
    notes.map((note) => `${dataset.name}: ${note}`),
  );
  const active = rows.filter((row) => row.windows.length);
  return [
    notices("bad", [...problems, ...failures]),
    notices("warn", notes),
    figures(rows, active, alerts),
    card("Datasets", null, datasetTable(view, rows, alerts)),
    charts(view, active),
    alertsCard(alerts, view.now),
  ];
}

/** Consumed and uploaded records are not added up, since they may be the same ones. */
function figures(rows, active, alerts) {
  const volume = ([source, rows]) => {
    const totals = rows.map((row) => row.total);
    const incorrect = sum(totals, "incorrect");
    const judged = sum(totals, "correct") + incorrect;
    const remark = judged ? `${format.percent(incorrect / judged)} incorrect` : "in this span";
    return [`Records ${source}`, format.count(sum(totals, "records")), remark];
  };
  return tiles(
    ["Datasets", format.count(rows.length), `${active.length} with data in this span`],
    ...[...Map.groupBy(rows, (row) => row.dataset.source)].map(volume),
    ["Alerts", format.count(alerts.firing.length), "firing now"],
  );
}

function charts({ span }, rows) {
  if (!rows.length) return null;
  const timeline = new Timeline(span);
  const largest = rows
    .toSorted((a, b) => b.total.records - a.total.records)
    .slice(0, PALETTE.length);
  const chart = (title, y, figure) => {
    const lines = largest.map((row, at) => ({
      label: row.dataset.name,
      color: PALETTE[at],
      values: row[figure],
    }));
    const cut = largest.length < rows.length && hint(`the ${largest.length} largest`);
    return card(title, cut, lineChart(title, timeline, y, lines));
  };
  return grid(
    chart(`Records by ${span.granularity}`, COUNTS, "records"),
    chart("Incorrect share", SHARES, "shares"),
  );
}

function datasetTable(view, rows, alerts) {
  const name = ({ dataset: { name, source }, total }) => [
    h("a.name", { href: elsewhere("dataset", { dataset: name, source }) }, name),
    source === "uploaded" && mark("uploaded"),
    total?.partial && mark("partial"),
  ];
  const alarms = ({ dataset }) => {
    if (dataset.source !== "consumed") return hint("not monitored");
    const { length } = alerts.firing.filter((alert) => alert.dataset === dataset.name);
    return length ? badge("bad", `${length} firing`) : hint("none");
  };
  const freshness = ({ dataset: { last_write } }) =>
    last_write ? format.ago(format.seconds(last_write), view.now) : hint("no data yet");
  return table(
    [
      { title: "Dataset", cell: name },
      numeric("Records", (row) => format.count(row.total?.records)),
      {
        title: `By ${view.span.granularity}`,
        kind: "spark",
        cell: (row) => sparkline(row.records),
      },
      numeric("Incorrect", (row) => format.percent(row.total?.incorrect_share)),
      {
        title: `By ${view.span.granularity}`,
        kind: "spark",
        cell: (row) => sparkline(row.shares, { color: RED, least: 0.05 }),
      },
      { title: "Alerts", cell: alarms },
      numeric("Last data", freshness),
    ],
    rows,
  );
}

function gettingStarted() {
  return empty(
    "Nothing has been profiled yet",
    h("p", "Datasets appear here within a minute of their first record. Read a topic:"),
    h("pre", "streamprofile run --brokers localhost:9092 --topic orders"),
    h("p", "or point a whylogs writer at this server:"),
    h("pre", `export WHYLABS_API_ENDPOINT=${new URL(".", location).href.slice(0, -1)}`),
  );
}
