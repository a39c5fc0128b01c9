// Says what is wrong with the broker, and what an action did.

import { h, render } from "./dom.js";
import { clock, sentence } from "./format.js";
import { broker } from "./monitor.js";

const takeoverMs = 60_000;

function condition() {
  const { status, cluster, failure, takeover } = broker;
  if (failure?.code === "away") return ["bad", "The broker is not answering.", "What you see is old. This page keeps trying, and carries on by itself."];
  if (failure && !failure.passing) return ["bad", "The broker refuses this page.", sentence(failure.message)];
  if (status?.role === "witness") return ["info", "This node is the witness.", "It holds no messages. Open the console of a data node to see them."];
  if (status?.role === "standby") return ["info", "This node is a standby.", "It waits for the data directory. This page carries on when it takes over."];
  if (cluster && !cluster.live) return ["warn", "No node is live.", "A takeover needs most of the members. This page carries on when one is done."];
  if (failure?.code === "not-live") return ["warn", "Waiting for the live node.", "It is starting or changing. This page carries on by itself."];
  if (failure) return ["warn", "The broker is busy.", sentence(failure.message)];
  if (takeover && Date.now() - takeover < takeoverMs) {
    const what = cluster ? `Node ${cluster.live} took over` : "The broker restarted or was taken over";
    return ["info", `${what} at ${clock(takeover)}.`, "Unacked messages have returned to their queues, and counters start again from zero."];
  }
  return null;
}

export function drawBanner() {
  const [tone, title, detail] = condition() ?? [];
  render(document.getElementById("banner"), tone && h("p.notice", { class: tone }, h("strong", title), " ", detail));
}

let toasts = 0;

// toast shows a text for a while. Each has an element of its own, whose animation starts afresh.
export const toast = (...text) => render(document.getElementById("toast"), h("p", { key: ++toasts }, text));
