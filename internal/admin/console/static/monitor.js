// Keeps what every page shows of the broker, and the recent history that the charts draw.

import { get } from "./api.js";

export const historyMs = 5 * 60_000;

export const broker = {
  status: null,
  cluster: null, // null for a node that is in no cluster, or does not tell this user of it
  clusterHidden: false, // it is the latter
  overview: null,
  failure: null, // why the above are not up to date
  takeover: null, // when the epoch was last seen to rise
  history: [],
};

// remember adds a sample of a destination, or of them all, to a history.
export function remember(history, { rates, ready, in_flight }) {
  const time = Date.now();
  history.push({ time, ...rates, ready, in_flight, epoch: broker.overview?.epoch });
  while (history[0].time < time - historyMs) history.shift();
}

let inCluster = true;

async function askCluster() {
  try {
    if (inCluster) Object.assign(broker, { cluster: await get("cluster"), clusterHidden: false });
  } catch (failure) {
    if (failure.passing) throw failure;
    inCluster = false;
    Object.assign(broker, { cluster: null, clusterHidden: failure.code === "forbidden" });
  }
}

async function askOverview() {
  const overview = await get("overview");
  if (broker.overview && overview.epoch !== broker.overview.epoch) broker.takeover = Date.now();
  broker.overview = overview;
  remember(broker.history, overview);
}

// observe calls draw as answers come: during a takeover the node's own come long before the live node's.
export async function observe(draw) {
  try {
    broker.status = await get("status");
    await askCluster();
    if (broker.cluster && !broker.cluster.live) draw();
    await askOverview();
    broker.failure = null;
  } catch (failure) {
    broker.failure = failure;
    inCluster ||= failure.code === "away"; // it may come back with other flags
  }
  draw();
}
