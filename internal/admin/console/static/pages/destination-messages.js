// The tabs that list a destination's messages, without consuming them.

import { move, purge, retry } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, duration, number } from "../format.js";
import { changed, go, href } from "../route.js";
import { amount, pageSize, table } from "../table.js";
import { button, empty, form, input, name, peer, problem } from "../widgets.js";
import { header, origin, stateBadge } from "./message.js";

const list = ({ destination, after }, more, signal) => get("messages", { destination, after, limit: pageSize, body_bytes: 120, ...more }, signal);

function excerpt(m) {
  if (m.body_json) return name(m.body_json);
  if (header(m, "amqp-body") === "encoded") return h("span.faint", "AMQP value");
  return m.body ? name(m.body) : h("span.faint", m.body_size ? "binary" : "empty");
}

const identity = (destination) => [
  { label: "Message", kind: "fit", cell: (m) => h("a.name", { href: href("message", { destination, key: m.key }) }, m.message_id) },
  { label: "Body", kind: "excerpt", cell: excerpt },
];

function pages({ next }, { after }) {
  const turn = (label, to, off) => button(label, () => go(changed({ after: to })), { off, class: "small" });
  return (next || after) && h("div.pager", turn("First", null, !after), turn("Next", next, !next));
}

export const inFlight = {
  label: "In flight",
  load: (params, signal) => list(params, { in_flight: true }, signal),
  view({ params }, page) {
    if (page.failure) return problem(page.failure);
    const [message, body] = identity(params.destination);
    const columns = [
      message,
      { ...body, kind: "excerpt wide" },
      { label: "Held by", kind: "roomy", cell: ({ holder }) => [peer(holder), holder.in_transaction && " (acked in an open transaction)"] },
      { label: "Subscription", kind: "wide", cell: (m) => name(m.holder.subscription) },
      { label: "For", kind: "number", cell: (m) => duration(m.holder.held_seconds) },
    ];
    const none = empty("Nothing in flight", "A message shows here from its delivery until it is acked.");
    return [page.items.length ? table(columns, page.items, (m) => m.key) : none, pages(page, params)];
  },
};

export const waiting = {
  label: "Waiting",
  load: (params, signal) => list(params, { selector: params.selector }, signal),
  view(visit, page) {
    const { params, state, data } = visit;
    const items = page.items ?? [];
    const place = JSON.stringify([data.selector, params.after]);
    if (state.place !== place) Object.assign(state, { place, picked: new Set() });
    let content = empty(data.selector ? "No waiting message matches" : "No messages are waiting", "Looking never consumes a message.");
    if (page.failure) content = problem(page.failure);
    else if (items.length) content = table(waitingColumns(visit, items), items, (m) => m.key);
    return [h("div.toolbar", filter(params), bulkActions(visit, items)), content, pages(page, params)];
  },
};

const filter = (params) => form({ class: "toolbar grow" }, ({ selector }) => go(changed({ selector, after: null })),
  input({ type: "search", name: "selector", value: params.selector, "aria-label": "Selector", placeholder: "Selector, such as region = 'eu'" }),
  h("button", "Filter"));

function bulkActions({ params: { destination }, data: { selector }, state: { picked }, reload }, items) {
  const selection = picked.size ? { destination, keys: [...picked] } : { destination, selector };
  const scope = picked.size ? number(picked.size) : selector ? "matching" : "all";
  const offer = (verb, action, props) => button(`${verb} ${scope}…`, async () => {
    if (await action(selection)) picked.clear();
    reload();
  }, { key: verb, off: items.length === 0, ...props });
  return h("div.actions", items.some(origin) && offer("Retry", retry), offer("Move", move), offer("Purge", purge, { class: "risky" }));
}

function waitingColumns({ params, state: { picked }, draw }, items) {
  const pick = (label, messages) => h("input", {
    type: "checkbox", "aria-label": label, checked: messages.every((m) => picked.has(m.key)),
    onchange(event) {
      if (messages === items) picked.clear(); // also of those that have left the list
      for (const { key } of messages) picked[event.target.checked ? "add" : "delete"](key);
      draw();
    },
  });
  const deadLetters = [
    { label: "Came from", kind: "wide roomy", cell: (m) => name(origin(m) ?? "") },
    { label: "Reason", kind: "wide fit", cell: (m) => header(m, "dead-letter-reason") },
  ];
  const others = [
    { label: "State", kind: "wide fit", cell: stateBadge },
    { label: "Failures", kind: "number wide", cell: (m) => amount(m.failures) },
  ];
  return [
    { label: pick("Pick all on this page", items), kind: "fit", cell: (m) => pick(`Pick ${m.message_id}`, [m]) },
    ...identity(params.destination),
    ...(items.some(origin) ? deadLetters : others),
    { label: "Size", kind: "number wide", cell: (m) => bytes(m.body_size) },
    { label: "Age", kind: "number", cell: (m) => duration(m.age_seconds) },
  ];
}
