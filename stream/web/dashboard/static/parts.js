// The pieces of which pages are made.

import { h, keepingFocus, setChildren } from "./dom.js";
import * as format from "./format.js";

const MARKS = {
  partial: "Some records are counted elsewhere: in the overflow segment, or only in their day.",
  redacted: "Only counts were kept of this field, and none of its values.",
  approximate: "Estimated from a sketch.",
  uploaded: "Profiled elsewhere, and sent to this server.",
};

export const mark = (kind) => h(`span.badge.${kind}`, { title: MARKS[kind] }, kind);
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

/** Marks the text if a column's summary lists that figure as approximate. */
export function estimate(text, summary, figure) {
  if (!summary.approximate.includes(figure) || text === format.NONE) return text;
  return [h("abbr", { title: MARKS.approximate }, "≈"), text];
}

export function card(title, extras, ...body) {
  return h("section.card", h("header", h("h2", title), extras), body);
}

export const grid = (...cards) => h("div.grid", cards);
export const hint = (...text) => h("span.hint", text);
export const empty = (title, ...help) => h("div.empty", h("h2", title), help);
export const notices = (tone, texts) => texts.map((text) => h(`p.notice.${tone}`, text));

/** Each tile is [label, figure, remark]. */
export function tiles(...entries) {
  const tile = ([label, figure, remark]) =>
    h("div", h("dt", label), h("dd.figure", figure), h("dd.hint", remark));
  return h("dl.tiles", entries.filter(Boolean).map(tile));
}

export function gauge(share, tone = "plain", text = format.percent(share)) {
  const bar = h("span", { style: { width: `${100 * (share ?? 0)}%` } });
  return h("span.gauge", h(`span.meter.${tone}`, bar), text);
}

/** A part that neither holds up its page nor fails it. A refresh shows the old one meanwhile. */
export function later(name, promise, isRefresh) {
  const id = `later-${name}`;
  const before = isRefresh ? document.getElementById(id) : null;
  const copies = [...(before?.children ?? [])].map((child) => child.cloneNode(true));
  const slot = h("div.later", { id, "aria-busy": true }, copies);
  promise
    .catch((error) => card(name, null, notices("bad", [error.message])))
    .then((content) => {
      keepingFocus(() => setChildren(slot, content));
      slot.removeAttribute("aria-busy");
    });
  return slot;
}
