// What an operator can do. Each resolves to whether it was done.

import { post } from "./api.js";
import { confirm } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { toast } from "./notices.js";
import { name } from "./widgets.js";

const messages = (n) => count(n, "message");

// edit works on a selection, {destination, keys, selector}.
function edit(route, selection, { fate, done, ...plan }) {
  const request = (to, more) => ({ ...selection, ...(to && { to }), ...more });
  return confirm({
    ...plan,
    dryRun: (to, signal) => post(route, request(to, { dry_run: true }), signal),
    possible: (found) => found.messages > 0,
    describe: (found) => [
      h("p", h("strong", messages(found.messages)), " in ", name(selection.destination),
        selection.selector && [" matching ", name(selection.selector)], ` will ${fate}.`),
      found.skipped > 0 && h("p", `${messages(found.skipped)} will stay, having nowhere to go that you administer.`),
      h("p.muted", "Messages in flight are left alone."),
    ],
    // The limit keeps to the number that was agreed to, however many have arrived since.
    run: async (found, to) => `${done} ${messages((await post(route, request(to, { limit: found.messages }))).messages)}.`,
  });
}

export const purge = (selection) => edit("messages/purge", selection, {
  title: "Purge messages?", verb: "Purge", danger: true, fate: "be removed for good", done: "Purged",
});

export const retry = (selection) => edit("messages/retry", selection, {
  title: "Retry dead letters?", verb: "Retry", fate: "go back to the original destination", done: "Retried",
});

export const move = (selection) => edit("messages/move", selection, {
  title: "Move messages?", verb: "Move", fate: "move there", done: "Moved",
  ask: { label: "To", hint: "Name a queue, such as /queue/parked. It is made if need be." },
});

// removal is an action whose route takes dry_run and nothing that depends on it.
const removal = (route, request, { report, ...plan }) => confirm({
  ...plan,
  danger: true,
  dryRun: (_, signal) => post(route, { ...request, dry_run: true }, signal),
  run: async () => report(await post(route, request)),
});

export const deleteDestination = (destination) => removal("destinations/delete", { destination }, {
  title: "Delete this destination?", verb: "Delete",
  describe: (found) => h("p", name(destination), " will be removed for good, with ", h("strong", messages(found.messages)), ".",
    found.consumers > 0 && ` ${count(found.consumers, "consumer")} will be disconnected.`),
  report: (found) => ["Deleted ", name(destination), ` with ${messages(found.messages)}.`],
});

export const clearIDs = (destination) => removal("duplicates/clear", { destination }, {
  title: "Clear the duplicate cache?", verb: "Clear",
  possible: (found) => found.ids > 0,
  describe: (found) => h("p", name(destination), " will forget ", h("strong", count(found.ids, "id")), ". A message that is resent with one will be stored again."),
  report: (found) => `Forgot ${count(found.ids, "id")}.`,
});

export const closeConnection = (id) => removal("connections/close", { id }, {
  title: "Close this connection?", verb: "Close connection",
  describe: (found) => [
    h("p", "The client at ", name(found.remote), " has ", h("strong", count(found.subscriptions, "subscription")),
      ` and ${count(found.transactions, "open transaction")}.`),
    h("p.muted", "Its unacked messages will return and its transactions roll back. It may connect again."),
  ],
  report: (found) => ["Closed ", name(found.remote), "."],
});

// setPaused loses nothing and is easily undone, so it does not ask.
export async function setPaused(destination, paused) {
  try {
    await post(paused ? "destinations/pause" : "destinations/resume", { destination });
    toast(paused ? "Paused " : "Resumed ", name(destination), ".");
    return true;
  } catch (failure) {
    toast(failure.message);
    return false;
  }
}
