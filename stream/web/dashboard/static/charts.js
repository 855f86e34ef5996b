// Charts over time, histograms and sparklines.

import { go } from "./address.js";
import { recorded } from "./api.js";
import { svg } from "./dom.js";
import * as format from "./format.js";
import { BLUE, GREY, PALETTE, bars, line, plot } from "./plot.js";
import { DAY, ceiling, floor } from "./span.js";

const fromZero =
  (least, most = Infinity) =>
  (_, __, high) => [0, Math.min(Math.max((high ?? 0) * 1.08, least), most)];
const padded = (_, low, high) => (low == null ? [0, 1] : uPlot.rangeNum(low, high, 0.1, true));

export const COUNTS = { format: format.short, exact: format.count, range: fromZero(4) };
export const SHARES = { format: format.percent, exact: format.percent, range: fromZero(0.01, 1) };
const NUMBERS = { format: format.short, exact: format.number, range: padded };

/** Each of `lines` is {label, color, values}, with a value for each window of the timeline. */
export function lineChart(name, timeline, y, lines, legend) {
  const area = lines.length === 1 ? { fill: `${lines[0].color}1f` } : {};
  // A count so far stands apart as a dot. On the line, every new hour would look like a collapse.
  const isApart = (at) => y === COUNTS && at === timeline.open;
  const series = lines.flatMap(({ color, values }) => [
    { ...line(color), ...area, values: values.map((value, at) => (isApart(at) ? null : value)) },
    { ...line(color), values: values.map((value, at) => (isApart(at) ? value : null)) },
  ]);
  return timeChart({ name, timeline, y, series, shown: lines, legend });
}

/** Gives each layer a colour. Those beyond the palette are added up into one. */
export function inColors(layers) {
  const kept = layers.length > PALETTE.length ? layers.slice(0, PALETTE.length - 1) : layers;
  const rest = layers.slice(kept.length);
  const added = (_, at) => rest.reduce((total, layer) => total + layer.values[at], 0);
  const others = rest.length
    ? [{ label: `${rest.length} others`, values: rest[0].values.map(added) }]
    : [];
  return [...kept, ...others].map((layer, at) => ({ ...layer, color: PALETTE[at] }));
}

export function stackedBars(name, timeline, y, layers) {
  let top = Array(timeline.length).fill(0);
  const series = layers.map(({ color, values }) => {
    top = top.map((height, at) => height + values[at]);
    return { ...bars(color), values: top };
  });
  return timeChart({ name, timeline, y, series: series.reverse(), shown: layers });
}

export function quantileBands(name, timeline, quantiles) {
  const values = (rank) => timeline.spread(quantiles[rank]);
  const edges = [0.95, 0.05, 0.75, 0.25].map((rank) => ({
    ...line("#0000"),
    values: values(rank),
  }));
  const [outer, inner] = [`${BLUE}26`, `${BLUE}47`];
  return timeChart({
    name,
    timeline,
    y: NUMBERS,
    series: [...edges, { ...line(BLUE, 2), values: values(0.5) }],
    bands: [
      { series: [1, 2], fill: outer },
      { series: [3, 4], fill: inner },
    ],
    shown: [0.99, 0.95, 0.75, 0.5, 0.25, 0.05, 0.01].map((rank) => ({
      label: rank === 0.5 ? "median" : format.percent(rank),
      values: values(rank),
    })),
    legend: [
      { label: "median", color: BLUE },
      { label: "25% to 75%", color: `${BLUE}66` },
      { label: "5% to 95%", color: outer },
    ],
  });
}

function timeChart({ name, timeline, y, series, shown, bands, legend }) {
  const { from, to, step } = timeline;
  const explain = (at) => ({
    title: [
      windowLabel(timeline, at),
      at === timeline.open && "so far",
      timeline.partial[at] && "partial",
    ]
      .filter(Boolean)
      .join(" · "),
    rows: shown.map(({ values, ...key }) => ({ ...key, text: y.exact(values[at]) })),
  });
  const tick = (time) => {
    if (time % DAY === 0) return format.day(time);
    return step < DAY ? format.clock(time) : "";
  };
  const hovering = (type) => type === "mousemove" || type === "mouseleave";
  return plot({
    name,
    y,
    series,
    explain,
    legend: legend ?? (shown.length > 1 ? shown : []),
    x: {
      time: true,
      range: [from - step / 2, to - step / 2],
      values: Array.from({ length: timeline.length }, (_, at) => timeline.start(at)),
      axis: { values: (_, ticks) => ticks.map(tick) },
    },
    options: {
      bands,
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
      hooks: {
        setSelect: [(chart) => zoom(chart, step)],
        drawClear: [(chart) => shadePartial(chart, timeline)],
      },
      cursor: {
        drag: { x: !recorded, setScale: false, dist: 6 },
        sync: { key: "time", filters: { pub: hovering } },
      },
    },
  });
}

function windowLabel(timeline, at) {
  const start = timeline.start(at);
  if (timeline.granularity === "hour") return format.moment(start);
  return (timeline.granularity === "week" ? "Week of " : "") + format.fullDay(start);
}

function zoom(chart, step) {
  const { left, width } = chart.select;
  const [from, to] = [left, left + width].map(
    (position) => chart.posToVal(position, "x") + step / 2,
  );
  const span = { from: format.iso(floor(from, step)), to: format.iso(ceiling(to, step)) };
  if (width > 0) go({ ...span, span: null, by: null });
}

function shadePartial(chart, timeline) {
  const { top, width, height, left } = chart.bbox;
  const windowWidth = width / timeline.length;
  chart.ctx.save();
  chart.ctx.fillStyle = "#f59f0026";
  timeline.partial.forEach((partial, at) => {
    if (partial) chart.ctx.fillRect(left + at * windowWidth, top, windowWidth, height);
  });
  chart.ctx.restore();
}

export function histogram(name, allBins, baselineLabel) {
  const isUsed = (bin) =>
    (bin.above != null && bin.up_to != null) || bin.share || bin.baseline_share;
  const bins = allBins.filter(isUsed);
  const shown = [{ label: "shown here", color: BLUE, values: bins.map((bin) => bin.share) }];
  const series = [{ ...bars(`${BLUE}b3`), values: shown[0].values }];
  if (bins[0].baseline_share != null) {
    const values = bins.map((bin) => bin.baseline_share);
    shown.push({ label: baselineLabel, color: GREY, values });
    series.push({ ...line(GREY, 2), paths: outlineOfBins, values });
  }
  const tick = (at) => {
    const edge = bins[at]?.above ?? bins[at - 1]?.up_to;
    return edge == null ? "" : format.short(edge);
  };
  return plot({
    name,
    series,
    y: SHARES,
    legend: shown,
    x: {
      values: bins.map((_, at) => at + 0.5),
      range: [0, bins.length],
      axis: { incrs: [1, 2, 5, 10, 20], values: (_, ticks) => ticks.map(tick) },
    },
    explain: (at) => ({
      title: binLabel(bins[at]),
      rows: shown.map(({ values, ...key }) => ({ ...key, text: format.percent(values[at]) })),
    }),
  });
}

function outlineOfBins(chart, series) {
  const stroke = new Path2D();
  chart.data[series].forEach((share, at) => {
    const y = chart.valToPos(share, "y", true);
    for (const edge of [at, at + 1]) stroke.lineTo(chart.valToPos(edge, "x", true), y);
  });
  return { stroke };
}

function binLabel({ above, up_to }) {
  const bounds = [
    above != null && `above ${format.number(above)}`,
    up_to != null && `up to ${format.number(up_to)}`,
  ];
  return bounds.filter(Boolean).join(", ");
}

/** Its scale starts at zero and reaches at least `least`, so that noise looks like noise. */
export function sparkline(values, { color = BLUE, least = 0 } = {}) {
  const known = values.filter((value) => value != null);
  if (values.length < 2 || !known.length) return null;
  const low = known.reduce((a, b) => Math.min(a, b), 0);
  const high = known.reduce((a, b) => Math.max(a, b), least);
  const y = (value) => (22 - (20 * (value / 2 - low / 2)) / (high / 2 - low / 2 || 1)).toFixed(1);
  const steps = values.map((value, at) => {
    if (value == null) return "";
    return values[at - 1] == null ? `M${at} ${y(value)}h0` : `L${at} ${y(value)}`;
  });
  const box = { viewBox: `0 0 ${values.length - 1} 24`, preserveAspectRatio: "none" };
  const path = svg("path", {
    d: steps.join(""),
    stroke: known.some(Boolean) ? color : `${GREY}66`,
  });
  return svg("svg.sparkline", { ...box, "aria-hidden": true }, path);
}
