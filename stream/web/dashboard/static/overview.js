// Every dataset at a glance.

import { elsewhere } from "./address.js";
import { alertsCard, firing } from "./alerts.js";
import { request } from "./api.js";
import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, empty, hint, mark, notices, numeric, table, tiles } from "./parts.js";
import { RED } from "./plot.js";
import { Timeline } from "./span.js";

export async function overviewPage(view) {
  if (!view.datasets.length) return gettingStarted();
  const withSeries = async (dataset) => ({
    dataset,
    ...(await view.ask("series", {}, dataset).catch((error) => ({ error, windows: [] }))),
  });
  const [alerts, ...rows] = await Promise.all([request("alerts"), ...view.datasets.map(withSeries)]);
  const sum = (figure) => rows.reduce((total, row) => total + (row.total?.[figure] ?? 0), 0);
  return [
    notices("bad", rows.flatMap(({ dataset, error }) => (error ? `${dataset.name}: ${error.message}` : []))),
    tiles(
      ["Datasets", format.count(rows.length), `${rows.filter((row) => row.total?.records).length} with records in this span`],
      ["Records", format.count(sum("records")), "in this span"],
      ["Incorrect", format.count(sum("incorrect")), "broke a rule, or could not be decoded"],
      ["Alerts", format.count(firing(alerts).length), "firing now"],
    ),
    card("Datasets", null, datasetTable(view, rows, alerts)),
    alertsCard(alerts, view.now),
  ];
}

function datasetTable(view, rows, alerts) {
  const spark = ({ windows }, figure, gap, style) => {
    const values = windows.map((window) => window[figure]);
    return sparkline(Timeline.of(view.span, windows).spread(values, gap), style);
  };
  const name = ({ dataset: { name, source }, total }) => [
    h("a.name", { href: elsewhere("dataset", { dataset: name, source }) }, name),
    source === "uploaded" && mark("uploaded"),
    total?.partial && mark("partial"),
  ];
  const alarms = ({ dataset }) => {
    const { length } = firing(alerts, dataset);
    return length ? badge("bad", `${length} firing`) : hint("none");
  };
  const freshness = ({ dataset: { last_write } }) =>
    last_write ? format.ago(format.seconds(last_write), view.now) : hint("no data yet");
  return table(
    [
      { title: "Dataset", cell: name },
      numeric("Records", (row) => format.count(row.total?.records)),
      { title: `By ${view.span.granularity}`, kind: "spark", cell: (row) => spark(row, "records", 0) },
      numeric("Incorrect", (row) => format.percent(row.total?.incorrect_share)),
      {
        title: `By ${view.span.granularity}`,
        kind: "spark",
        cell: (row) => spark(row, "incorrect_share", null, { color: RED, least: 0.05 }),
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
