// Figures as text. Every time is shown in UTC, like the windows.

export const NONE = "–";

const numbers = (options) => new Intl.NumberFormat("en", options).format;
const whole = numbers({ maximumFractionDigits: 0 });
const significant = numbers({ maximumSignificantDigits: 4 });
const scientific = numbers({ notation: "scientific", maximumSignificantDigits: 4 });
const compact = numbers({ notation: "compact", maximumSignificantDigits: 4 });
const share = numbers({ style: "percent", maximumSignificantDigits: 3 });
const orNone = (format) => (value) => (value == null ? NONE : format(value));

export const count = orNone(whole);

export const number = orNone((value) => {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return scientific(value);
  return size >= 1000 ? whole(value) : significant(value);
});

export const short = orNone((value) =>
  Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? compact(value) : number(value),
);

/** Never rounds a few to none, or nearly all to all. */
export const percent = orNone((value) => {
  if (value > 0 && value < 0.0001) return "<0.01%";
  if (value < 1 && value > 0.999) return ">99.9%";
  return share(value < 0.01 ? Number(value.toFixed(4)) : value);
});

export const bytes = orNone((value) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${Number((value / 1024 ** power).toFixed(1))} ${unit}`;
});

/** Left to itself, JavaScript reads a time with no offset in the browser's zone. */
export const seconds = (isoTime) => Date.parse(isoTime?.replace(/T[\d:.]+$/, "$&Z")) / 1000;
export const iso = (time) => new Date(time * 1000).toISOString().replace(".000", "");
export const clock = (time) => iso(time).slice(11, 16);

const dates = (options) => (time) =>
  new Date(time * 1000).toLocaleDateString("en", { timeZone: "UTC", ...options });
export const day = dates({ month: "short", day: "numeric" });
export const fullDay = dates({ weekday: "short", month: "short", day: "numeric", year: "numeric" });
export const moment = (time) => `${day(time)}, ${clock(time)} UTC`;

export function duration(length) {
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ];
  const [size, unit] = units.find(([size]) => length >= size) ?? [1, "s"];
  return `${Math.floor(Math.max(length, 0) / size)} ${unit}`;
}

export const ago = (time, now) => `${duration(now - time)} ago`;
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const valueLabel = (value) => (value === "" ? "(empty)" : String(value ?? "(null)"));
export const frequentLabel = ({ value, shortened }) => valueLabel(value) + (shortened ? "…" : "");

export function segmentLabel(segment) {
  const pairs = Object.entries(segment).map(([field, value]) => `${field} = ${valueLabel(value)}`);
  return pairs.join(", ");
}
