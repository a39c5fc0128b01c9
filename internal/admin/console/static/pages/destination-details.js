// The tabs of a destination's consumers and settings.

import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { amount, table } from "../table.js";
import { badge, empty, name, peer, problem } from "../widgets.js";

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

const sources = { flag: "flag", variable: "variable", file: "config file", "file-pattern": "config file", "stored-pattern": "stored" };

function source({ source: from, pattern }) {
  if (from === "default") return h("span.muted", "default");
  return [badge(sources[from] ?? from, "info"), pattern && [" for ", name(pattern)]];
}

export const settings = {
  label: "Settings",
  load: ({ destination }, signal) => get("settings", { destination }, signal),
  view: (_, content) => (content.failure ? problem(content.failure) : [
    table([
      { label: "Setting", cell: (s) => [name(s.name), h("small.muted.wide", s.help)] },
      { label: "Value", kind: "roomy", cell: (s) => (s.value ? name(s.value) : h("span.faint", "none")) },
      { label: "From", kind: "roomy", cell: source },
    ], content.settings, (s) => s.name),
    h("p.muted.footnote", "Change them with ", name("stompd settings set"), "."),
  ]),
};
