// Every dataset at a glance.

import { elsewhere } from "./address.js";
import { alertsCard } from "./alerts.js";
import { request } from "./api.js";
import { COUNTS, SHARES, lineChart, sparkline } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, empty, grid, hint, mark, notices, numeric, table, tiles } from "./parts.js";
import { PALETTE, RED } from "./plot.js";
import { Timeline } from "./span.js";

export async function overviewPage(view) {
  if (!view.datasets.length) return gettingStarted();
  const withSeries = async (dataset) => {
    const series = await view.ask("series", {}, dataset).catch((error) => ({ error, windows: [] }));
    const timeline = Timeline.of(view.span, series.windows);
    const over = (figure, gap) =>
      timeline.spread(
        series.windows.map((window) => window[figure]),
        gap,
      );
    return { dataset, ...series, records: over("records", 0), shares: over("incorrect_share") };
  };
  const [alerts, { problems }, ...rows] = await Promise.all([
    request("alerts"),
    request("operations"),
    ...view.datasets.map(withSeries),
  ]);
  const about = ({ dataset }, texts) => texts.map((text) => `${dataset.name}: ${text}`);
  return [
    notices("bad", [
      ...problems,
      ...rows.flatMap((row) => about(row, row.error ? [row.error.message] : [])),
    ]),
    notices(
      "warn",
      rows.flatMap((row) => about(row, row.notes ?? [])),
    ),
    figures(rows, alerts),
    card("Datasets", null, datasetTable(view, rows, alerts)),
    charts(
      view,
      rows.filter((row) => row.windows.length),
    ),
    alertsCard(alerts, view.now),
  ];
}

/** Consumed and uploaded records are not added up, since they may be the same ones. */
function figures(rows, alerts) {
  const volume = ([source, rows]) => {
    const sum = (figure) => rows.reduce((total, row) => total + (row.total?.[figure] ?? 0), 0);
    const judged = sum("correct") + sum("incorrect");
    const remark = judged
      ? `${format.percent(sum("incorrect") / judged)} incorrect`
      : "in this span";
    return [`Records ${source}`, format.count(sum("records")), remark];
  };
  const active = rows.filter((row) => row.windows.length);
  return tiles(
    ["Datasets", format.count(rows.length), `${active.length} with data in this span`],
    ...[...Map.groupBy(rows, (row) => row.dataset.source)].map(volume),
    ["Alerts", format.count(alerts.firing.length), "firing now"],
  );
}

function charts({ span }, rows) {
  if (!rows.length) return null;
  const timeline = Timeline.of(span, []);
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
