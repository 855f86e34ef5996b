// Whether the system itself is well: processes, lag, deliveries and the store.

import { request } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, gauge, hint, mark, notices, tiles } from "./parts.js";
import { numeric, sum, table } from "./table.js";

const PARTITIONS_SHOWN = 50;

export async function operationsPage({ now }) {
  const { store, instances, datasets, problems } = await request("operations");
  const consumers = instances.filter((instance) => instance.consumer);
  const lag = datasets.some((dataset) => dataset.lag != null) ? sum(datasets, "lag") : null;
  const sinks = datasets.flatMap(({ name, sinks }) =>
    Object.entries(sinks).map(([sink, figures]) => ({ dataset: name, sink, ...figures })),
  );
  const { used, limit } = store.memory;
  const room = limit ? `of ${format.bytes(limit)}` : "no limit";
  return [
    problems.length ? notices("bad", problems) : notices("good", ["Nothing needs attention."]),
    tiles(
      ["Consumers", format.count(consumers.length), `among ${instances.length} running`],
      ["Lag", format.count(lag), "messages not yet read"],
      [
        "Deliveries waiting",
        format.count(sum(sinks, "waiting")),
        `${format.count(sum(sinks, "in_doubt"))} in doubt`,
      ],
      ["Store", format.bytes(used), `${room}; ${format.bytes(store.forecast_bytes)} in a year`],
    ),
    listing("Processes", instances, "No process has reported in.", processColumns(now)),
    listing("Datasets", datasets, "The store has no data yet.", datasetColumns(now)),
    listing("Deliveries", sinks, "No sink is configured.", deliveryColumns(now)),
    partitionsCard(consumers),
  ];
}

function listing(title, rows, ifNone, columns, extras = null) {
  return card(title, extras, rows.length ? table(columns, rows) : h("p.hint", ifNone));
}

const processName = ({ host, pid }) => `${host}:${pid}`;

function processColumns(now) {
  const state = ({ stalled, not_ready, consumer }) => {
    if (stalled.length) return badge("bad", "stalled");
    if (consumer?.paused) return [badge("partial", "paused"), " ", hint(consumer.paused)];
    return not_ready.length ? badge("partial", "not ready") : badge("good", "ready");
  };
  const checkpoint = ({ consumer }) =>
    consumer?.last_checkpoint ? format.ago(consumer.last_checkpoint, now) : format.NONE;
  return [
    { title: "Roles", cell: ({ roles }) => h("span.name", roles.join(", ")) },
    { title: "Process", cell: (instance) => h("span.path", processName(instance)) },
    { title: "State", cell: state },
    numeric("Up for", ({ started_at }) => format.duration(now - started_at)),
    numeric("Partitions", ({ consumer }) => format.count(consumer?.partitions.length)),
    numeric("Last checkpoint", checkpoint),
  ];
}

function datasetColumns(now) {
  const name = ({ name, namespace, halt }) => [
    h("span.name", name),
    namespace === "uploaded" && mark("uploaded"),
    halt && badge("bad", "halted"),
  ];
  return [
    { title: "Dataset", cell: name },
    numeric("Lag", ({ lag }) => format.count(lag)),
    numeric("Pieces to merge", ({ unmerged }) => format.count(unmerged)),
    numeric("Offsets lost", ({ offsets_lost }) => format.count(offsets_lost)),
    numeric("Last data", ({ last_write }) => format.ago(last_write, now)),
  ];
}

function deliveryColumns(now) {
  const waited = ({ waiting_since }) =>
    waiting_since ? format.duration(now - waiting_since) : format.NONE;
  return [
    { title: "Sink", cell: ({ sink }) => h("span.name", sink) },
    { title: "Dataset", cell: ({ dataset }) => dataset },
    numeric("Delivered", ({ delivered }) => format.count(delivered)),
    numeric("Hours not sealed", ({ pending }) => format.count(pending)),
    numeric("Waiting", ({ waiting }) => format.count(waiting)),
    numeric("Longest wait", waited),
    numeric("Retries", ({ retries }) => format.count(retries)),
    numeric("In doubt", ({ in_doubt }) => (in_doubt ? badge("bad", format.count(in_doubt)) : "0")),
  ];
}

function partitionsCard(consumers) {
  const partitions = consumers
    .flatMap((instance) =>
      instance.consumer.partitions.map((it) => ({ ...it, reader: processName(instance) })),
    )
    .sort((a, b) => b.lag - a.lag || a.topic.localeCompare(b.topic) || a.partition - b.partition);
  const most = Math.max(partitions[0]?.lag ?? 0, 1000);
  const columns = [
    { title: "Topic", cell: ({ topic }) => h("span.name", topic) },
    numeric("Partition", ({ partition }) => String(partition)),
    { title: "Consumer", cell: ({ reader }) => h("span.path", reader) },
    numeric("Stored offset", ({ offset }) => format.count(offset)),
    numeric("End", ({ end }) => format.count(end)),
    numeric("Lag", ({ lag }) => gauge(lag / most, "plain", format.count(lag))),
  ];
  const shown = partitions.slice(0, PARTITIONS_SHOWN);
  const cut = shown.length < partitions.length && hint(`the ${shown.length} furthest behind`);
  return listing("Partitions", shown, "No consumer has any.", columns, cut);
}
