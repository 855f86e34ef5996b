// Draws the page that the address names, and keeps it fresh.

import { address } from "./address.js";
import { SignInNeeded, recorded, replay, request, url } from "./api.js";
import { columnPage } from "./column.js";
import { applyTheme, heading, masthead, signInForm } from "./controls.js";
import { datasetPage } from "./dataset.js";
import { h, keepingFocus, setChildren } from "./dom.js";
import * as format from "./format.js";
import { operationsPage } from "./operations.js";
import { overviewPage } from "./overview.js";
import { empty } from "./parts.js";
import { qualityPage } from "./quality.js";
import { chooseSpan, spanParams } from "./span.js";

const REFRESH_MS = 15_000;
/** A slow page rests this many times as long as it took, so that an open tab is no burden. */
const REST = 10;
const DATASET_PAGES = {
  dataset: { draw: datasetPage },
  column: { draw: columnPage },
  quality: { draw: qualityPage, daily: true },
};
const SERVER_PAGES = {
  overview: { draw: overviewPage, title: "Overview" },
  operations: { draw: operationsPage, title: "Operations", timeless: true },
};
const PAGES = recorded ? DATASET_PAGES : { ...SERVER_PAGES, ...DATASET_PAGES };

const byId = (id) => document.getElementById(id);
const shown = { turn: 0, subject: null, timer: null };

async function liveView(view) {
  const { datasets, now: clock, needs_key } = await request("datasets");
  const now = format.seconds(clock);
  const { params, page } = view;
  const dataset = page.title ? null : find(datasets, params);
  const lastDay = format.seconds(dataset?.last_day);
  const span = chooseSpan(params, now, { lastDay, daily: page.daily });
  const route = (name, about) => `datasets/${encodeURIComponent(about.name)}/${name}`;
  const scope = (about) => ({ source: about.source, segment: params.segment, ...spanParams(span) });
  return {
    ...view,
    datasets,
    dataset,
    span: { ...span, now },
    now,
    isSignedIn: needs_key,
    ask: (name, more, about = dataset) => request(route(name, about), { ...scope(about), ...more }),
    download: dataset && url(route("whylogs", dataset), scope(dataset)),
  };
}

function recordedView(view) {
  return {
    ...view,
    dataset: { name: recorded.title },
    span: { granularity: recorded.granularity },
    ask: (name, more) => replay(name, { segment: view.params.segment, ...more }),
  };
}

function find(datasets, { dataset: name, source }) {
  const found = datasets.find((it) => it.name === name && (!source || it.source === source));
  if (!found) throw new Error(`There is no dataset named “${name ?? ""}”`);
  return found;
}

/** Everything on the screen. A page that fails keeps its pickers, which may be the way out. */
async function compose(isRefresh) {
  const { page: named, params } = address();
  const pageName = Object.hasOwn(PAGES, named) ? named : Object.keys(PAGES)[0];
  let view = { pageName, page: PAGES[pageName], params, isRefresh };
  try {
    view = recorded ? recordedView(view) : await liveView(view);
    const listing = view.dataset ? view.ask("segments", { segment: undefined }) : [];
    const [segments, content] = await Promise.all([listing, view.page.draw(view)]);
    return { view, segments, content };
  } catch (error) {
    return { view, segments: [], error };
  }
}

async function draw({ isRefresh = false } = {}) {
  const turn = ++shown.turn;
  clearTimeout(shown.timer);
  if (!isRefresh) byId("content").setAttribute("aria-busy", true);
  const began = performance.now();
  const screen = await compose(isRefresh);
  const pause = Math.max(REFRESH_MS, REST * (performance.now() - began));
  if (turn !== shown.turn) return;
  byId("content").removeAttribute("aria-busy");

  const needsSignIn = screen.error instanceof SignInNeeded;
  if (isRefresh && screen.error && !needsSignIn) {
    setChildren(byId("freshness"), h("span.badge.bad", `Not up to date: ${screen.error.message}`));
  } else if (!isRefresh || !isInUse()) {
    keepingFocus(() => show(screen, needsSignIn));
  }
  if (needsSignIn) byId("key")?.focus();
  else if (!recorded) shown.timer = setTimeout(refresh, pause);
}

function show({ view, segments, content, error }, needsSignIn) {
  const redraw = () => draw();
  const subject = [view.params.column, view.dataset?.name ?? view.page.title];
  document.title = [...subject, "streamprofile"].filter((part) => part != null).join(" · ");
  setChildren(byId("masthead"), masthead(view.pageName, { isSignedIn: view.isSignedIn, redraw }));
  setChildren(byId("heading"), view.span && !needsSignIn && heading(view, segments));
  if (needsSignIn) setChildren(byId("content"), signInForm(redraw));
  else setChildren(byId("content"), error ? failure(error) : content);
  if (!recorded && !error) setChildren(byId("freshness"), `Updated ${format.clock(view.now)} UTC`);

  if (shown.subject !== view.pageName + document.title) scrollTo(0, 0);
  shown.subject = view.pageName + document.title;
}

function failure(error) {
  const home = h("a", { href: "#/" }, "Back to the start");
  return empty("This cannot be shown", h("p", { role: "alert" }, error.message), h("p", home));
}

/** A redraw would close an open picker, or drop a selection. */
function isInUse() {
  const picking = document.querySelector("details[open] form, .plot:focus-visible, .plot:active");
  return picking !== null || isOpen(document.activeElement) || !getSelection().isCollapsed;
}

function isOpen(element) {
  return CSS.supports("selector(:open)") && element.matches("select:open");
}

function refresh() {
  if (!document.hidden && !byId("key")) draw({ isRefresh: true });
}

applyTheme();
addEventListener("hashchange", () => draw());
if (!recorded) document.addEventListener("visibilitychange", refresh);
draw();
