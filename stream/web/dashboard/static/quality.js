// Incorrect records, day by day and rule by rule.

import { COUNTS, SHARES, inColors, lineChart, sparkline, stackedBars } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, card, grid, hint, notices, tiles } from "./parts.js";
import { RED } from "./plot.js";
import { nothingInSpan } from "./shared.js";
import { Timeline } from "./span.js";
import { numeric, sum, table } from "./table.js";

const DAYS_LISTED = 31;
const WEEK = 7;
const NO_RULES =
  "No rule has judged these records, so only messages that cannot be decoded count as incorrect. " +
  "The suggest command writes a first set of rules.";

const judged = (rows) => sum(rows, "records") + sum(rows, "undecodable");
const shareOf = (rows) => (judged(rows) ? sum(rows, "incorrect") / judged(rows) : null);

export async function qualityPage(view) {
  const { rows, time_zone } = await view.ask("quality");
  const days = rows.filter((row) => row.rule === null);
  if (!judged(days)) return nothingInSpan(view);
  const timeline = new Timeline({ granularity: "day" }, days);
  const causes = causesOf(rows, days);
  const worst = days.reduce((a, b) => (b.share > a.share ? b : a));
  const shares = [{ label: "incorrect", color: RED, values: timeline.of("share") }];
  return [
    notices("plain", rows.length === days.length ? [NO_RULES] : []),
    tiles(
      ["Incorrect", format.count(sum(days, "incorrect")), `of ${format.count(judged(days))}`],
      ["Share", format.percent(shareOf(days)), "of all in this span"],
      days.length > 1 && [
        "Worst day",
        format.percent(worst.share),
        format.fullDay(format.seconds(worst.day)),
      ],
      days.length > 1 && [
        "Trend",
        trend(days, timeline),
        `last ${period(timeline)} against those before`,
      ],
    ),
    days.length > 1 &&
      grid(
        card("Incorrect by rule", hint(`days in ${time_zone}`), byRule(timeline, causes)),
        card("Incorrect share", null, lineChart("Incorrect share", timeline, SHARES, shares)),
      ),
    causes.length > 0 &&
      card("Rules", hint("a record may break several"), ruleTable(timeline, causes)),
    days.length > 1 &&
      card("Days", days.length > DAYS_LISTED && hint(`the latest ${DAYS_LISTED}`), dayTable(days)),
  ];
}

/** Each version of each rule, and failure to decode, worst first. */
function causesOf(rows, days) {
  const ruled = rows.filter((row) => row.rule !== null);
  const versions = [...Map.groupBy(ruled, (row) => `${row.rule}@${row.rule_version}`)];
  const isEdited = (name) => versions.filter(([, [row]]) => row.rule === name).length > 1;
  const causes = versions.map(([id, rows]) => ({
    label: isEdited(rows[0].rule) ? id : rows[0].rule,
    rows,
  }));
  if (sum(days, "undecodable")) {
    const undecoded = (day) => ({
      ...day,
      incorrect: day.undecodable,
      share: day.undecodable / judged([day]) || 0,
    });
    causes.push({ label: "cannot be decoded", rows: days.map(undecoded) });
  }
  return causes.sort((a, b) => sum(b.rows, "incorrect") - sum(a.rows, "incorrect"));
}

const daily = (timeline, rows, figure) => new Timeline(timeline, rows).of(figure);

function byRule(timeline, causes) {
  const layers = causes.map(({ label, rows }) => ({
    label,
    values: daily(timeline, rows, "incorrect"),
  }));
  return stackedBars("Incorrect by rule", timeline, COUNTS, inColors(layers));
}

const periodDays = (timeline) => Math.min(WEEK, Math.floor(timeline.length / 2));
const period = (timeline) => format.plural(periodDays(timeline), "day");

/** A change within three standard errors is what chance alone would give. */
function trend(rows, timeline) {
  const during = (periodsAgo) => {
    const end = timeline.start(timeline.length - periodsAgo * periodDays(timeline));
    const start = end - periodDays(timeline) * timeline.step;
    return rows.filter((row) => format.seconds(row.day) >= start && format.seconds(row.day) < end);
  };
  const [recent, before] = [during(0), during(1)];
  if (!judged(recent) || !judged(before)) return format.NONE;
  const change = shareOf(recent) - shareOf(before);
  const pooled = shareOf([...recent, ...before]);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / judged(recent) + 1 / judged(before)));
  if (Math.abs(change) <= 3 * error) return "steady";
  const figures = `${format.percent(shareOf(before))} → ${format.percent(shareOf(recent))}`;
  return h(
    change > 0 ? "span.worse" : "span.better",
    { title: figures },
    change > 0 ? "▲ worse" : "▼ better",
  );
}

function ruleTable(timeline, causes) {
  const spark = ({ rows }) =>
    sparkline(daily(timeline, rows, "share"), { color: RED, least: 0.01 });
  const overTime = timeline.length > 1;
  return table(
    [
      { title: "Rule", cell: ({ label }) => h("span.name", label) },
      numeric("Judged", ({ rows }) => format.count(judged(rows))),
      numeric("Incorrect", ({ rows }) => format.count(sum(rows, "incorrect"))),
      numeric("Share", ({ rows }) => format.percent(shareOf(rows))),
      overTime && { title: "Share by day", kind: "spark", cell: spark },
      overTime && { title: "Trend", cell: ({ rows }) => trend(rows, timeline) },
    ],
    causes,
  );
}

function dayTable(days) {
  const snapshot = ({ revision, asof_timestamp }) =>
    revision === null
      ? hint("not taken yet")
      : [
          hint(format.moment(format.seconds(asof_timestamp))),
          revision > 1 && badge("partial", `revision ${revision}`),
        ];
  return table(
    [
      { title: "Day", cell: (row) => format.fullDay(format.seconds(row.day)) },
      numeric("Records", (row) => format.count(row.records)),
      numeric("Incorrect", (row) => format.count(row.incorrect)),
      numeric("Share", (row) => format.percent(row.share)),
      days.some((row) => row.revision) && numeric("Snapshot", snapshot),
    ],
    days.slice(-DAYS_LISTED).reverse(),
  );
}
