// The list of clients.

import { closeConnection } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { href } from "../route.js";
import { amount, pager, pageSize, table } from "../table.js";
import { button, empty, heading, name, searchBox } from "../widgets.js";

export const section = "connections";
export const title = () => "Connections";
export const load = ({ params: { search, offset } }, signal) => get("connections", { search, offset, limit: pageSize }, signal);

const optional = (text) => (text ? name(text) : h("span.faint", "–"));

const columns = (reload) => [
  { label: "Client", cell: (c) => [name(c.remote), h("small.muted", c.id)] },
  { label: "User", kind: "wide", cell: (c) => optional(c.user) },
  { label: "Client id", kind: "wide", cell: (c) => optional(c.client_id) },
  { label: "Protocol", kind: "wide", cell: (c) => `${c.version ? `${(c.protocol ?? "stomp").toUpperCase()} ${c.version}` : "connecting"}, ${c.transport === "tcp" ? "TCP" : "WebSocket"}` },
  { label: "Subscriptions", kind: "number wide", cell: (c) => amount(c.subscriptions) },
  { label: "Transactions", kind: "number wide", cell: (c) => amount(c.transactions) },
  { label: "Age", kind: "number wide", cell: (c) => duration(c.age_seconds) },
  {
    label: "Actions",
    kind: "number",
    cell: (c) => [
      h("a.button.small", { href: href("trace", { id: c.id }), "aria-label": `Trace ${c.remote}` }, "Trace"), " ",
      button("Close…", () => closeConnection(c.id).then(reload), { class: "small risky", "aria-label": `Close ${c.remote}` }),
    ],
  },
];

export function view({ data, params, reload }) {
  const none = params.search
    ? empty("Nothing matches", "The search looks at ids, addresses, users and client ids. The connection may have ended.")
    : empty("No clients are connected", "STOMP and AMQP clients show here, over TCP or WebSocket, whichever node they reach.");
  return [
    heading("Connections"),
    h("section.card", { tabindex: -1 },
      h("div.toolbar", searchBox("Search connections", params.search)),
      data.total > 0 ? table(columns(reload), data.items, (c) => c.id) : none,
      pager(data, params)),
  ];
}
