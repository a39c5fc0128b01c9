// The producer and the worker of docs/guide.md, with @stomp/stompjs on Node.js.
//
//   node orders.js produce    sends each line of standard input as an order
//   node orders.js work       turns each order into an invoice, until it is stopped
//
// STOMP_ADDRESS lists the data nodes as HOST:PORT,HOST:PORT.

import process from "node:process";
import { createInterface } from "node:readline";

import { Client } from "@stomp/stompjs";
import { WebSocket } from "ws";

const nodes = (process.env.STOMP_ADDRESS ?? "127.0.0.1:61613,127.0.0.1:61614").split(",");
/** This makes a message a TextMessage to a JMS consumer. */
const plainText = { "content-type": "text/plain" };

/**
 * Returns a client that, once activated, tries the nodes in turn whenever it has no connection.
 * @returns {Client}
 */
function newClient() {
  let attempts = 0;
  return new Client({
    webSocketFactory: () => new WebSocket(`ws://${nodes[attempts++ % nodes.length]}/`),
    reconnectDelay: 200,
    // These three make it give up a node that has gone silent.
    connectionTimeout: 5000,
    heartbeatIncoming: 1000,
    discardWebsocketOnCommFailure: true,
    onWebSocketError: (event) => console.error(event.message),
    onStompError: (frame) => {
      console.error(`the broker refused: ${frame.body}`);
      process.exit(1);
    },
  });
}

/**
 * Resolves once the broker has stored the order.
 * @param {Client} client
 * @param {string} order
 * @returns {Promise<void>}
 */
function place(client, order) {
  const id = `order-${order}`;
  const headers = { ...plainText, _AMQ_DUPL_ID: id, receipt: id };
  return new Promise((resolve) => {
    const send = () => {
      client.watchForReceipt(id, () => {
        client.onConnect = () => {};
        resolve();
      });
      client.publish({ destination: "/queue/orders", headers, body: order });
    };
    client.onConnect = send; // until the receipt comes, each new connection sends it again
    if (client.connected) {
      send();
    }
  });
}

/** @returns {Promise<void>} */
async function produce() {
  const client = newClient();
  client.activate();
  for await (const order of createInterface({ input: process.stdin })) {
    await place(client, order);
  }
  await client.deactivate({ force: true });
}

/** @returns {void} */
function work() {
  const client = newClient();
  /** @param {import("@stomp/stompjs").IMessage} order */
  const handle = (order) => {
    console.log(`working on ${order.body}`);
    const tx = client.begin();
    const headers = { ...plainText, transaction: tx.id };
    client.publish({ destination: "/queue/invoices", headers, body: `invoice for ${order.body}` });
    order.ack({ transaction: tx.id });
    tx.commit();
  };
  // After a takeover either the invoice is stored or the order comes again, so just subscribe again.
  client.onConnect = () => client.subscribe("/queue/orders", handle, { ack: "client-individual", "prefetch-count": "10" });
  client.activate();
}

switch (process.argv.slice(2).join(" ")) {
  case "produce":
    await produce();
    break;
  case "work":
    work();
    break;
  default:
    console.error("usage: node orders.js produce | work");
    process.exit(2);
}
