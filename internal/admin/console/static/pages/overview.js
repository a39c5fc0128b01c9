// The whole broker at a glance.

import { get, orRefusal } from "../api.js";
import { charts } from "../chart.js";
import { clusterCard } from "../cluster.js";
import { h } from "../dom.js";
import { age, bytes, count, number } from "../format.js";
import { broker } from "../monitor.js";
import { href } from "../route.js";
import { amount, table } from "../table.js";
import { card, destinationLink, empty, figures, heading, problem } from "../widgets.js";
import { marks, noDestinations } from "./destinations.js";

export const section = "";
export const title = () => "Overview";

// The cluster's picture matters most when no node is live, so this load cannot fail, and is not waited for.
export const initial = {};
export const load = (visit, signal) =>
  orRefusal(get("destinations", { sort: "ready", limit: 6 }, signal)).catch(() => visit.data ?? {});

export function view({ data }) {
  const { overview, status, failure } = broker;
  return [
    heading("Overview"),
    overview && h("div.stack", { key: "numbers", class: failure && "stale" }, totals(overview), charts(broker.history)),
    status && h("div.columns", clusterCard(broker), overview && card("Longest queues", longest(data))),
  ];
}

const totals = (o) => figures(
  ["Ready", number(o.ready), `${bytes(o.bytes)} stored`],
  ["In flight", number(o.in_flight), `${number(o.delayed)} delayed`],
  ["Sent", number(o.counters.sent), count(o.counters.duplicates, "duplicate")],
  ["Dead-lettered", number(o.counters.dead_lettered), `${number(o.counters.redelivered)} redelivered`],
  ["Queues", number(o.queues), count(o.topics, "topic")],
  ["Consumers", number(o.consumers), o.administers_all ? count(o.connections, "connection") : "of what you administer"],
);

function longest({ items, failure }) {
  if (failure) return problem(failure);
  if (!items) return empty("Waiting for the broker");
  if (items.length === 0) return noDestinations();
  return [
    table([
      { label: "Destination", cell: (d) => [destinationLink(d.destination), marks(d)] },
      { label: "Ready", kind: "number", cell: (d) => amount(d.ready) },
      { label: "Oldest", kind: "number wide", cell: (d) => amount(d.oldest_ready_seconds, age) },
    ], items, (d) => d.destination),
    h("p.footnote", h("a", { href: href("destinations", { sort: "ready" }) }, "All destinations")),
  ];
}
