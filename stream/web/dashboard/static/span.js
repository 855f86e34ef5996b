// The stretch of time that a page covers, and the windows into which it is cut.

import { iso, seconds } from "./format.js";

const HOUR = 3600;
export const DAY = 24 * HOUR;
const FIRST_MONDAY = 4 * DAY;

export const STEPS = { hour: HOUR, day: DAY, week: 7 * DAY };
export const PRESETS = { "24h": 1, "3d": 3, "7d": 7, "30d": 30, "90d": 90, "1y": 365 };
const LONGEST = { hour: 8 * DAY, day: 400 * DAY, week: Infinity };

export function floor(time, step) {
  return Math.floor((time - FIRST_MONDAY) / step) * step + FIRST_MONDAY;
}

export const ceiling = (time, step) => floor(time - 1, step) + step;

/** With no span in the address, a dataset that has gone quiet shows its last month. */
export function chooseSpan(params, now, { lastDay, daily }) {
  const [from, to] = [seconds(params.from), seconds(params.to)];
  if (from < to) return cut({ from, to }, params.by, daily);

  const chosen = Object.hasOwn(PRESETS, params.span) ? params.span : null;
  const preset = chosen ?? (daily ? "30d" : "3d");
  const length = PRESETS[preset] * DAY;
  if (!chosen && lastDay + DAY < now - length) {
    return cut({ from: lastDay - 29 * DAY, to: lastDay + DAY }, params.by, daily);
  }
  const span = cut({ from: now - length, to: now + 1 }, params.by, daily);
  return { ...span, preset, from: floor(span.to - length, STEPS[span.granularity]) };
}

/** Widens a span to whole windows of the wanted size, or else of the finest that suits it. */
function cut({ from, to }, wanted, daily) {
  const suits = (name) => (daily ? name === "day" : to - from <= LONGEST[name]);
  const choices = Object.keys(STEPS).filter(suits);
  const granularity = choices.includes(wanted) ? wanted : choices[0];
  const step = STEPS[granularity];
  return { from: floor(from, step), to: ceiling(to, step), granularity, choices };
}

export const spanParams = ({ from, to, granularity }) => ({
  from: iso(from),
  to: iso(to),
  granularity,
});

/** Every window of a span, with or without data. A report's span is that of its data. */
export class Timeline {
  constructor({ from, to, granularity, now }, windows = []) {
    const starts = windows.map((window) => seconds(window.start ?? window.day));
    this.windows = windows;
    this.granularity = granularity;
    this.step = STEPS[granularity];
    this.from = from ?? starts[0];
    this.to = to ?? starts.at(-1) + this.step;
    this.length = Math.round((this.to - this.from) / this.step) || 0;
    /** The place of the window that has not ended, which may lie outside. */
    this.open = Math.floor((now - this.from) / this.step);
    this.places = starts.map((start) => (start - this.from) / this.step);
    this.partial = this.of("partial");
  }

  start(place) {
    return this.from + place * this.step;
  }

  /** One figure of each window. */
  of(figure, gap) {
    const values = this.windows.map((window) => window[figure]);
    return this.spread(values, gap);
  }

  /** From a value for each window with data, to one for each window. */
  spread(values, gap = null) {
    const all = Array(this.length).fill(gap);
    this.places.forEach((place, index) => {
      if (place >= 0 && place < this.length) all[place] = values[index];
    });
    return all;
  }
}
