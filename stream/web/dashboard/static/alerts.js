// What the monitors have found. They watch consumed datasets.

import { elsewhere } from "./address.js";
import { recorded, request } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, hint, later } from "./parts.js";
import { DAY } from "./span.js";
import { numeric, table } from "./table.js";

const RESOLVED_SHOWN = 10;

export function alertsCard(alerts, now, { withDataset = true } = {}) {
  const rows = [...alerts.firing, ...alerts.recent.slice(0, RESOLVED_SHOWN)];
  if (!rows.length) return card("Alerts", null, h("p.hint", "No monitor has found anything."));
  const state = ({ until, accepted }) =>
    until ? badge("plain", accepted ? "now normal" : "resolved") : badge("bad", "firing");
  const what = (alert) => [
    h("a", { href: scene(alert, now) }, alert.summary),
    " ",
    hint(format.segmentLabel(alert.segment)),
  ];
  const length = ({ since, until }) =>
    (until ? format.seconds(until) : now) - format.seconds(since);
  const columns = [
    { title: "State", cell: state },
    withDataset && { title: "Dataset", cell: ({ dataset }) => h("span.name", dataset) },
    { title: "What", cell: what },
    numeric("Since", ({ since }) => format.moment(format.seconds(since))),
    numeric("For", (alert) => format.duration(length(alert))),
  ];
  return card("Alerts", null, table(columns, rows));
}

/** The alerts that touch the span, segment and column on screen. Left out if there are none. */
export function datasetAlerts({ dataset, params, span, now, isRefresh }, column) {
  if (recorded || dataset.source !== "consumed") return null;
  const applies = (alert) =>
    (column === undefined || alert.column === column) &&
    (!params.segment || ["{}", params.segment].includes(JSON.stringify(alert.segment))) &&
    format.seconds(alert.since) < span.to &&
    (!alert.until || format.seconds(alert.until) > span.from);
  const draw = (all) => {
    const alerts = { firing: all.firing.filter(applies), recent: all.recent.filter(applies) };
    const any = alerts.firing.length + alerts.recent.length > 0;
    return any && alertsCard(alerts, now, { withDataset: false });
  };
  return later("Alerts", request("alerts", { dataset: dataset.name }).then(draw), isRefresh);
}

/** The page on which an alert can be seen, with a day on either side. */
function scene({ dataset, column, segment, since, until }, now) {
  const from = format.iso(format.seconds(since) - DAY);
  const to = format.iso(until ? Math.min(format.seconds(until) + DAY, now) : now);
  const isRecent = format.seconds(since) > now - 2 * DAY;
  const span = isRecent ? { from: null, to: null } : { from, to };
  const page = column === null ? "dataset" : "column";
  const only = Object.keys(segment).length ? JSON.stringify(segment) : null;
  return elsewhere(page, { dataset, column, segment: only, span: null, by: null, ...span });
}
