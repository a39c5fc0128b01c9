// The bar at the top: where to go, which node this is, and who is asking.

import { healthTones } from "./cluster.js";
import { h, render } from "./dom.js";
import { broker } from "./monitor.js";
import { href } from "./route.js";
import { badge, button } from "./widgets.js";

const sections = { "": "Overview", destinations: "Destinations", connections: "Connections", send: "Send" };

function node() {
  const { status, cluster, failure } = broker;
  if (failure?.code === "away") return badge("no answer", "bad");
  const role = (cluster ?? status)?.role;
  return role && badge([cluster && `${cluster.node} · `, role], role === "live" ? "good" : "info");
}

// Every page shows it when a receipt means less than it should.
function health() {
  const { cluster, failure } = broker;
  const label = { "one-copy": "one copy", down: "cluster down" }[cluster?.health];
  return label && failure?.code !== "away" && badge(label, healthTones[cluster.health]);
}

export function drawHeader({ section, frozen, toggleFrozen }) {
  render(document.getElementById("header"), h("div.bar",
    button("Skip to content", () => document.getElementById("main").focus(), { class: "skip" }),
    h("span.brand", h("img", { src: "console/icon.svg", alt: "", width: 22, height: 22 }), "stompd"),
    h("nav", { "aria-label": "Pages" }, Object.entries(sections).map(([page, label]) =>
      h("a", { href: href(page), "aria-current": page === section && "page" }, label))),
    h("div.who",
      broker.overview?.user && h("span.muted.user", broker.overview.user),
      node(),
      health(),
      button(frozen ? "Unfreeze" : "Freeze", toggleFrozen, { class: frozen ? "small primary" : "small", title: "Stop or start this page's refreshing" }))));
}
