// Rows of figures.

import { h } from "./dom.js";

/** One figure of some rows, added up. */
export const sum = (rows, figure) => rows.reduce((total, row) => total + (row?.[figure] ?? 0), 0);

/** Each column is {title, cell(row), kind, sorted}, where `kind` is a class such as "number". */
export function table(columns, rows) {
  const shown = columns.filter(Boolean);
  const heading = ({ title, kind, sorted }) =>
    h("th", { class: kind, scope: "col", "aria-sort": sorted }, title);
  const cells = (row) => shown.map(({ cell, kind }) => h("td", { class: kind }, cell(row)));
  const lines = rows.map((row) => h("tr", cells(row)));
  return h("div.scroller", h("table", h("thead", h("tr", shown.map(heading))), h("tbody", lines)));
}

export const numeric = (title, cell) => ({ title, cell, kind: "number" });
