// What every chart shares: uPlot's set-up, a legend, a tooltip, and the arrow keys.

import { h, setChildren } from "./dom.js";

export const BLUE = "#4c6ef5";
export const RED = "#e8590c";
export const GREY = "#8b93a3";
export const PALETTE = [BLUE, "#f59f00", "#12b886", "#be4bdb", "#15aabf", "#e64980", GREY];

const HEIGHT = 190;
const FONT = "11px Inter, system-ui, sans-serif";
const MOVES = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

export const bars = (color) => ({
  fill: color,
  width: 0,
  paths: uPlot.paths.bars({ size: [0.8, 56] }),
  points: { show: false },
});

/** A value with no neighbour has no line to lie on, so it gets a dot. */
export const line = (color, width = 1.75) => ({
  stroke: color,
  width,
  points: { show: false, size: 5, fill: color, filter: isolated },
});

function isolated(chart, series) {
  const values = chart.data[series];
  return [...values.keys()].filter((at) => values[at - 1] == null && values[at + 1] == null);
}

const swatch = (color) => h("span.swatch", { style: { background: color } });

/**
 * `series` are uPlot's, each with its `values`. `x` is {values, range, axis}, and `y` is
 * {format, range}. `explain(index)` gives a tooltip's {title, rows: [{label, text, color}]}.
 */
export function plot({ name, x, y, series, legend = [], explain, options = {} }) {
  const tooltip = h("div.tooltip", { role: "status", hidden: "" });
  const frame = h("div.plot", {
    id: `plot-${name}`,
    tabindex: 0,
    role: "group",
    "aria-label": `${name}: a chart. The arrow keys read out its values.`,
    style: { height: `${HEIGHT}px` },
    onkeydown: (event) => moveCursor(chart, event),
  });
  const axis = {
    font: FONT,
    stroke: () => getComputedStyle(frame).color,
    ticks: { show: false },
    grid: { stroke: `${GREY}26`, width: 1 },
  };
  const settings = {
    height: HEIGHT,
    padding: [10, 14, 0, 0],
    legend: { show: false },
    scales: { x: { time: x.time ?? false, range: x.range }, y: { range: y.range } },
    axes: [
      { ...axis, size: 26, space: 70, grid: { show: false }, ...x.axis },
      { ...axis, size: 56, space: 34, values: (_, ticks) => ticks.map(y.format) },
    ],
    series: [{}, ...series.map(({ values, ...style }) => style)],
    plugins: [{ hooks: { setCursor: (chart) => showTooltip(chart, tooltip, explain) } }],
    ...options,
    cursor: { y: false, points: { show: false }, drag: { x: false }, ...options.cursor },
  };

  let chart;
  const observer = new ResizeObserver(([{ contentRect }]) => {
    const { width } = contentRect;
    if (!chart && frame.isConnected) {
      const data = [x.values, ...series.map(({ values }) => values)];
      chart = new uPlot({ ...settings, width }, data, frame);
      chart.over.append(tooltip);
    } else if (frame.isConnected) {
      chart.setSize({ width, height: HEIGHT });
    } else if (chart) {
      chart.destroy();
      observer.disconnect();
    }
  });
  observer.observe(frame);

  const keys = legend.map(({ label, color }) => h("li", swatch(color), h("span", label)));
  return [frame, keys.length > 0 && h("ul.legend", keys)];
}

function showTooltip(chart, tooltip, explain) {
  const { idx: index, left } = chart.cursor;
  tooltip.hidden = index == null;
  if (index == null) return;
  const { title, rows } = explain(index);
  const row = ({ label, text, color }) =>
    h("div", color && swatch(color), h("span", label), h("b", text));
  setChildren(tooltip, h("p", title), rows.map(row));
  tooltip.style.left = `${left}px`;
  tooltip.classList.toggle("flipped", left > chart.over.clientWidth / 2);
}

function moveCursor(chart, event) {
  if (!(event.key in MOVES) || event.altKey) return;
  event.preventDefault();
  const [places] = chart.data;
  const wanted = (chart.cursor.idx ?? places.length) + MOVES[event.key];
  const index = Math.min(Math.max(wanted, 0), places.length - 1);
  chart.setCursor({ left: chart.valToPos(places[index], "x"), top: 10 });
}
