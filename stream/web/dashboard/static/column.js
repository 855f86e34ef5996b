// One column: over time, against a baseline, and by segment.

import { datasetAlerts } from "./alerts.js";
import { baseline } from "./baseline.js";
import { COUNTS, SHARES, histogram, lineChart, quantileBands } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, estimate, gauge, grid, hint, mark, notices, tiles } from "./parts.js";
import { BLUE, PALETTE, RED } from "./plot.js";
import { nothingInSpan, segmentsCard } from "./shared.js";
import { Timeline } from "./span.js";
import { numeric, table } from "./table.js";

const REDACTED = "This field is redacted: its values were counted, and not kept.";

export async function columnPage(view) {
  const path = view.params.column ?? "";
  const against = baseline(view);
  const detail = await view.ask("column", { path, ...against.params });
  if (!detail?.summary) {
    const nothing = nothingInSpan(view, "No record in this span has this column");
    return [notices("warn", detail?.notes ?? []), nothing];
  }
  const timeline = new Timeline(view.span, detail.windows);
  const approximate = (figure) =>
    detail.summary.approximate.includes(figure) && mark("approximate");
  return [
    notices("warn", [...detail.notes, ...(detail.summary.redacted ? [REDACTED] : [])]),
    figures(detail),
    datasetAlerts(view, path),
    grid(
      timeline.length > 0 && overTime(timeline, detail.history, approximate),
      distribution(detail, against, approximate),
      bySegment(view, path, detail.summary),
      card("Counts", null, counts(detail.profile)),
    ),
  ];
}

function figures({ summary, profile, total, baseline: before }) {
  const compared = (label, figure, spell, kind) => {
    const text = (side) => estimate(spell(side[figure]), side, kind);
    return [label, text(summary), before && ["baseline ", text(before)]];
  };
  const values = format.count(profile.present - profile.null);
  const marks = [total.partial && mark("partial"), summary.redacted && mark("redacted")];
  const range = `${format.short(summary.min)} to ${format.short(summary.max)}`;
  const hasNumbers = summary.median != null;
  return tiles(
    ["Values", [values, marks], Object.keys(summary.types).join(", ")],
    compared("Null or missing", "null_rate", format.percent),
    compared("Distinct", "distinct", format.count, "distinct"),
    hasNumbers && compared("Median", "median", format.number, "quantiles"),
    hasNumbers && ["Range", range, `mean ${format.number(profile.mean)}`],
  );
}

function overTime(timeline, history, approximate) {
  const one = (label, color, values) => ({ label, color, values: timeline.spread(values) });
  const top = history.top.map((it, at) => one(format.frequentLabel(it), PALETTE[at], it.shares));
  const chart = (title, figure, y, lines, legend) =>
    card(title, approximate(figure), lineChart(title, timeline, y, lines, legend));
  return [
    "0.5" in history.quantiles &&
      card(
        "Quantiles",
        approximate("quantiles"),
        quantileBands("Quantiles", timeline, history.quantiles),
      ),
    top.length > 0 && chart("Top values", "top", SHARES, top, top),
    chart("Null or missing", null, SHARES, [one("null or missing", RED, history.null_rates)]),
    chart("Distinct values", "distinct", COUNTS, [one("distinct", BLUE, history.distinct)]),
  ];
}

function distribution(detail, against, approximate) {
  const { histogram: bins, categories, baseline: before, baseline_partial } = detail;
  const caveat = before
    ? baseline_partial && hint("partial baseline")
    : against.label && hint("no baseline data");
  const comparison = (isFirst) => isFirst && [caveat, against.picker];
  const share = (figure, tone) => (row) => gauge(row[figure], tone);
  const columns = [
    { title: "Value", kind: "clipped", cell: (row) => h("span.path", format.frequentLabel(row)) },
    numeric("Share", share("share")),
    before && numeric(against.label, share("baseline_share", "quiet")),
  ];
  return [
    bins.length > 0 &&
      card(
        "Histogram",
        [approximate("quantiles"), comparison(true)],
        histogram("Histogram", bins, against.label),
      ),
    categories.length > 0 &&
      card(
        "Most frequent",
        [approximate("top"), comparison(!bins.length)],
        table(columns, categories),
      ),
  ];
}

function bySegment(view, path, summary) {
  const columns = [
    numeric("Null or missing", (row) => gauge(row.null_rate, "bad")),
    summary.median != null &&
      numeric("Median", (row) => estimate(format.number(row.median), summary, "quantiles")),
    numeric("Distinct", (row) => estimate(format.count(row.distinct), summary, "distinct")),
  ];
  return segmentsCard(view, { path, rankBy: "null_rate", columns });
}

function counts(profile) {
  const lengths = (found) =>
    found && `${found.min} to ${found.max}, mean ${format.number(found.mean)}`;
  const tallies = {
    ...profile.types,
    null: profile.null,
    missing: profile.missing,
    "empty string": profile.empty,
    NaN: profile.nan,
    infinite: profile.inf,
    unavailable: profile.unavailable,
  };
  const facts = [
    ...Object.entries(tallies).map(([name, amount]) => [name, amount && format.count(amount)]),
    ["standard deviation", profile.stddev != null && format.number(profile.stddev)],
    ["string length", lengths(profile.string_lengths)],
    ["array length", lengths(profile.array_lengths)],
  ];
  const fact = ([name, text]) => h("div", h("dt", name), h("dd", text));
  return h("dl.facts", facts.filter(([, text]) => text).map(fact));
}
