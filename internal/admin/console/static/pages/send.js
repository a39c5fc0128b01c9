// A form to send one message.

import { Failure, post } from "../api.js";
import { h } from "../dom.js";
import { clock } from "../format.js";
import { destinationLink, field, form, heading, input, problem } from "../widgets.js";

export const section = "send";
export const title = () => "Send a message";

function parseHeaders(text) {
  return text.split("\n").flatMap((line, i) => {
    if (!line.trim()) return [];
    const colon = line.indexOf(":");
    if (colon < 1) throw new Failure("invalid", `Line ${i + 1} of the headers is not a header: write it as name:value.`);
    return { name: line.slice(0, colon).trim(), value: line.slice(colon + 1).trim() };
  });
}

async function send({ state, draw }, { destination, headers, body }) {
  if (state.sending) return;
  Object.assign(state, { sending: true, outcome: null });
  draw();
  try {
    const sent = await post("messages/send", { destination, headers: parseHeaders(headers), body });
    const to = destinationLink(sent.destination ?? destination);
    state.outcome = sent.duplicate
      ? h("p.notice.warn", h("strong", "Dropped as a duplicate."), " ", to, " already knows its duplicate id.")
      : h("p.notice.good", h("strong", "Sent"), " to ", to, ` at ${clock(Date.now())}.`);
  } catch (failure) {
    state.outcome = problem(failure);
  }
  state.sending = false;
  draw();
}

const area = (name, rows, placeholder) => h("textarea.code", { name, rows, placeholder, spellcheck: "false", autocapitalize: "off" });

export const view = (visit) => [
  heading(title()),
  form({ class: "card send" }, (fields) => send(visit, fields),
    field("Destination", input({ name: "destination", required: true, value: visit.params.destination, placeholder: "/queue/orders" }),
      "A queue is made if need be. A topic keeps a message only for its durable subscriptions."),
    field("Headers", area("headers", 3, "content-type:application/json"),
      "One name:value a line, as in a SEND frame. With _AMQ_DUPL_ID it is safe to send again."),
    field("Body", area("body", 9)),
    h("div.actions", h("button.primary", { "aria-disabled": Boolean(visit.state.sending) }, "Send")),
    h("div", { role: "status" }, visit.state.outcome)),
];
