// The masthead, and each page's title and pickers.

import { address, changed, elsewhere, go, nearby } from "./address.js";
import { recorded, request } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { mark } from "./parts.js";
import { PRESETS } from "./span.js";

const THEME = "streamprofile-theme";
// A report may be shown in a sandboxed frame, where touching the storage throws.
const storage = recorded ? null : localStorage;

const link = (href, text, isCurrent) => h("a", { href, "aria-current": isCurrent && "true" }, text);
const choices = (name, links) => h("nav.choices", { "aria-label": name }, links);

export function masthead(pageName, { isSignedIn, redraw }) {
  const icon = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  const signOut = () => request("session", {}, { method: "DELETE" }).finally(redraw);
  const flipTheme = () => {
    const chosen = document.documentElement.style.colorScheme;
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    applyTheme(isDark ? "light" : "dark");
    storage?.setItem(THEME, isDark ? "light" : "dark");
    redraw();
  };
  return [
    h("a.brand", { href: "#/" }, icon, "streamprofile"),
    !recorded &&
      h("nav.tabs", { "aria-label": "Main" }, [
        link(elsewhere("overview"), "Overview", pageName === "overview"),
        link(elsewhere("operations"), "Operations", pageName === "operations"),
      ]),
    h("span.hint", { id: "freshness" }),
    h("button", { onclick: flipTheme, "aria-label": "Switch between light and dark" }, "◐"),
    isSignedIn && h("button", { onclick: signOut }, "Sign out"),
  ];
}

/** With none chosen, the system's applies. */
export function applyTheme(theme = storage?.getItem(THEME)) {
  document.documentElement.style.colorScheme = theme ?? "";
}

export function heading(view, segments) {
  const { page, pageName, dataset, params, span } = view;
  const column = pageName === "column" && [h("span.hint", "/"), h("span.path", params.column)];
  const title = dataset ? [h("a", { href: nearby("dataset") }, dataset.name), column] : page.title;
  return [
    h("h1", title, dataset?.source === "uploaded" && mark("uploaded")),
    dataset &&
      h("nav.tabs", { "aria-label": "Dataset" }, [
        link(nearby("dataset"), "Columns", pageName !== "quality"),
        link(nearby("quality"), "Quality", pageName === "quality"),
      ]),
    h("div.pickers", [
      segmentPicker(segments, params.segment),
      !recorded && !page.timeless && [spanPicker(span), !page.daily && granularityPicker(span)],
    ]),
  ];
}

/** `options` are [value, label], and the empty value stands for the default. */
export function picker(param, label, options) {
  const chosen = address().params[param] ?? "";
  const onchange = (event) => go({ [param]: event.target.value || null });
  const option = ([value, text]) => h("option", { value, selected: value === chosen && "" }, text);
  return h("select", { id: param, "aria-label": label, onchange }, options.map(option));
}

function segmentPicker(segments, chosen) {
  const options = segments.map((segment) => [
    JSON.stringify(segment),
    format.segmentLabel(segment),
  ]);
  if (chosen && !new Map(options).has(chosen)) options.push([chosen, chosen]);
  return options.length > 0 && picker("segment", "Segment", [["", "All segments"], ...options]);
}

function spanPicker(span) {
  const preset = (name) =>
    link(changed({ span: name, from: null, to: null, by: null }), name, name === span.preset);
  return choices("Span", [Object.keys(PRESETS).map(preset), customSpan(span)]);
}

function customSpan({ from, to, preset }) {
  const field = (name, time) => {
    const value = format.iso(time).slice(0, 16);
    const attributes = {
      name,
      value,
      type: "datetime-local",
      min: "1970-01-01T00:00",
      required: "",
    };
    return h("label", `${name} (UTC)`, h("input", attributes));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const [from, to] = [...new FormData(event.target).values()].map((time) => `${time}Z`).sort();
    event.target.parentElement.open = false;
    go({ from, to, span: null });
  };
  const bound = (time) => `${format.day(time)} ${format.clock(time)}`.replace(" 00:00", "");
  const label = preset
    ? "Custom"
    : `${bound(from)} – ${bound(to)}, ${format.iso(to - 1).slice(0, 4)}`;
  const form = h("form", { onsubmit }, field("from", from), field("to", to), h("button", "Show"));
  return h(
    "details",
    { id: "custom-span" },
    h("summary", { "aria-current": !preset && "true" }, label),
    form,
  );
}

function granularityPicker(span) {
  const choice = (name) =>
    span.choices.includes(name)
      ? link(changed({ by: name }), name, name === span.granularity)
      : h("span", { title: `The span is too long to show by the ${name}` }, name);
  return choices("Window", ["hour", "day", "week"].map(choice));
}

export function signInForm(onSignedIn) {
  const key = h("input", {
    id: "key",
    type: "password",
    required: "",
    autocomplete: "current-password",
  });
  const failure = h("p.notice.bad", { role: "alert", hidden: "" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await request("session", {}, { method: "POST", headers: { "X-API-Key": key.value.trim() } });
      onSignedIn();
    } catch (error) {
      failure.textContent = error.message || "That key is not known here.";
      failure.hidden = false;
    }
  };
  return h("form.card.sign-in", { onsubmit }, [
    h("h1", "Sign in"),
    h("label", { for: "key" }, "API key"),
    key,
    h("p.hint", "One of ", h("code", "serve.api_keys"), ". This browser does not keep it."),
    failure,
    h("button", "Sign in"),
  ]);
}
