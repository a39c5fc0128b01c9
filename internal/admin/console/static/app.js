// Shows the page that the URL names, and keeps it fresh.
//
// A page is a module with section, title(params), view(visit) and perhaps load(visit), whose result
// becomes visit.data; until then that is the page's initial, if it has one. A visit lasts while its
// title does, so searching and paging keep its state.

import { h, render } from "./dom.js";
import { drawHeader } from "./header.js";
import { observe } from "./monitor.js";
import { drawBanner } from "./notices.js";
import * as connections from "./pages/connections.js";
import * as destination from "./pages/destination.js";
import * as destinations from "./pages/destinations.js";
import * as message from "./pages/message.js";
import * as overview from "./pages/overview.js";
import * as send from "./pages/send.js";
import * as trace from "./pages/trace.js";
import { here } from "./route.js";
import { plain } from "./text.js";
import { empty, refusal } from "./widgets.js";

const refreshMs = 1000;
const pages = new Map(Object.entries({ "": overview, destinations, destination, message, connections, trace, send }));
const unknown = { title: () => "No such page", view: () => [h("h1", "No such page"), empty("Check the address", "Or pick a page above.")] };
const main = document.getElementById("main");

let visit;
let frozen = false;

function draw() {
  const { page, params, data, failure } = visit;
  drawHeader({ section: page.section, frozen, toggleFrozen });
  drawBanner();
  let content;
  if (failure && !failure.passing) content = [h("h1.name", page.title(params)), page.refused?.(visit) || refusal(failure)];
  else if (data || !page.load) content = page.view(visit);
  else content = [h("h1.name", page.title(params)), empty(failure ? "Waiting for the broker" : "Loading…")];
  render(main, h("div.page", { key: visit.name, class: failure?.passing && "stale" }, content));
}

function toggleFrozen() {
  frozen = !frozen;
  draw();
}

// reload overtakes any load that is under way.
async function reload(v) {
  v.loading?.abort();
  const { signal } = (v.loading = new AbortController());
  const outcome = await v.page.load?.(v, signal).then((data) => ({ data, failure: null }), (failure) => ({ failure }));
  if (signal.aborted) return;
  Object.assign(v, outcome, { loading: null });
  if (v === visit) draw();
}

function navigate() {
  const place = here();
  const page = pages.get(place.page) ?? unknown;
  const name = `${place.page} ${page.title(place.params)} ${place.params.key ?? ""}`;
  const before = visit;
  if (name === before?.name) {
    visit.params = place.params;
  } else {
    before?.loading?.abort();
    before?.end.abort();
    const v = { name, page, params: place.params, data: page.initial, state: {}, end: new AbortController(), draw, reload: () => reload(v) };
    visit = v;
    document.title = `${plain(page.title(place.params))} · stompd`;
    draw();
    if (before) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  reload(visit);
}

// repeat rests for longer after slow work, so that an open tab is never much of a broker's load.
async function repeat(work, longestRestMs) {
  const start = performance.now();
  try {
    if (!frozen && !document.hidden) await work();
  } finally {
    const rest = visit.failure?.passing ? 0 : Math.min(3 * (performance.now() - start), longestRestMs);
    setTimeout(repeat, Math.max(refreshMs, rest), work, longestRestMs);
  }
}

addEventListener("hashchange", navigate);
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input:not([type=checkbox]), textarea, select, dialog *")) {
    event.preventDefault();
    search.focus();
  }
});
navigate();
repeat(() => observe(draw), 2 * refreshMs);
repeat(() => visit.loading || visit.reload(), 60 * refreshMs);
