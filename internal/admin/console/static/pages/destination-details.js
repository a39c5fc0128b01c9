// The tabs of a destination's consumers, subscriptions and settings.

import { storeSetting } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { href } from "../route.js";
import { amount, table } from "../table.js";
import { button, destinationLink, empty, name, peer, problem } from "../widgets.js";
import { marks } from "./destinations.js";
import { isStored, removeButton, settingsTable } from "./settings.js";

export const consumers = {
  label: "Consumers",
  view({ data: { details: { subscribers } } }) {
    if (!subscribers?.length) return empty("No consumers", "Messages wait here until a client subscribes.");
    return table([
      { label: "Client", cell: peer },
      { label: "Subscription", kind: "wide", cell: (s) => name(s.subscription) },
      { label: "Ack mode", kind: "wide", cell: (s) => s.ack },
      { label: "Selector", kind: "wide", cell: (s) => name(s.selector ?? "") },
      { label: "In flight", kind: "number", cell: (s) => amount(s.in_flight) },
      { label: "Prefetch", kind: "number", cell: (s) => (s.prefetch ? number(s.prefetch) : "no limit") },
    ], subscribers, (s) => `${s.connection} ${s.subscription}`);
  },
};

const listensTo = { label: "Listens to", kind: "wide", cell: (s) => [name(s.topic), s.selector && h("small.muted.name", s.selector)] };

export const subscriptions = {
  label: "Subscriptions",
  view({ data: { details: { subscriptions: durable = [], subscribers: plain, consumers: all } } }) {
    if (all === 0) return empty("No subscriptions", "Nobody gets a message that is sent here now.");
    const unlisted = all - durable.length - plain.length;
    return [
      durable.length > 0 && h("div", { key: "durable" }, table([
        { label: "Durable subscription", cell: (d) => [destinationLink(d.destination), marks(d)] },
        listensTo,
        { label: "Consumers", kind: "number wide", cell: (d) => amount(d.consumers) },
        { label: "Ready", kind: "number", cell: (d) => amount(d.ready) },
      ], durable, (d) => d.destination)),
      plain.length > 0 && h("div", { key: "plain" }, table([
        { label: "Plain subscriber", cell: peer },
        listensTo,
        { label: "Ack mode", kind: "wide", cell: (s) => s.ack },
        { label: "In flight", kind: "number", cell: (s) => amount(s.in_flight) },
      ], plain, (s) => `${s.connection} ${s.subscription}`)),
      unlisted > 0 && h("p.muted", `Not listed: ${count(unlisted, "subscription")} that you may not see, or past the first 1,000.`),
    ];
  },
};

// A durable subscription cannot have these for itself.
const decidedByTopic = new Set(["id-cache-size", "id-cache-min-age", "persist-id-cache", "last-value", "when-unrouted"]);

export const settings = {
  label: "Settings",
  load: ({ destination }, signal) => get("settings", { destination }, signal),
  view({ data: { details }, reload }, content) {
    if (content.failure) return problem(content.failure);
    const setButton = (s) => button("Set…", () => storeSetting(details.destination, s).then(reload), { class: "small", "aria-label": `Set ${s.name}` });
    const isTopics = (s) => details.topic && decidedByTopic.has(s.name);
    const buttons = (s) => [
      isTopics(s) ? h("small.muted", "Set for the whole topic, in ", h("a", { href: href("settings") }, "Settings")) : setButton(s),
      isStored(s) && removeButton(s, reload),
    ];
    return settingsTable(content.settings, details.administers && details.kind !== "reply-queue" ? buttons : null);
  },
};
