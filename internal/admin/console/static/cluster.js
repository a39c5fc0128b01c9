// The cluster's picture: each member's role, the links between them, and whether a failover would work.

import { h } from "./dom.js";
import { number, sentence } from "./format.js";
import { shorten } from "./text.js";
import { card, empty } from "./widgets.js";

const box = { width: 116, height: 48 };

// Members stand on an ellipse, the first at the top left, and keep their places through a takeover.
function places(members) {
  const [rx, ry] = [140, members.length > 3 ? 110 : 64];
  const at = members.map((_, i) => {
    const angle = (2 * Math.PI * (i - 0.5)) / members.length;
    return { x: Math.round(rx * Math.sin(angle)), y: Math.round(-ry * Math.cos(angle)) };
  });
  const ys = at.map(({ y }) => y);
  const top = Math.min(...ys) - box.height / 2 - 2;
  const half = Math.max(...at.map(({ x }) => Math.abs(x))) + box.width / 2 + 2;
  return { at, viewBox: `${-half} ${top} ${2 * half} ${Math.max(...ys) + box.height / 2 + 2 - top}` };
}

// A pair of members is as well linked as its worse direction.
function linkState(links, a, b) {
  const states = links.filter(({ from, to }) => (from === a && to === b) || (from === b && to === a)).map(({ state }) => state);
  return ["down", "unknown"].find((state) => states.includes(state)) ?? "up";
}

function member({ name, role, state, lag }, { x, y }) {
  let note = role;
  if (state !== "ok") note = state;
  else if (role === "backup") note = `backup · lag ${lag > 999 ? "999+" : number(lag)}`;
  return h("g.member", { key: name, class: `${role} ${state}`, transform: `translate(${x} ${y})` },
    h("rect", { x: -box.width / 2, y: -box.height / 2, ...box, rx: 8 }),
    h("text.who", { y: -3 }, shorten(name, 12)),
    h("text.role", { y: 14 }, note));
}

function picture({ members, links }) {
  const { at, viewBox } = places(members);
  const label = members.map((m) => `${m.name}: ${m.role}, ${m.state}`).join("; ");
  return h("svg.cluster", { viewBox, role: "img", "aria-label": label },
    members.map((a, i) => members.slice(0, i).map((b, j) =>
      h("line.link", { class: linkState(links, a.name, b.name), x1: at[i].x, y1: at[i].y, x2: at[j].x, y2: at[j].y }))),
    members.map((m, i) => member(m, at[i])));
}

export const healthTones = { ready: "good", degraded: "warn", "one-copy": "warn", down: "bad" };

// A cluster's words are the broker's, as `stompd cluster status` prints them.
function verdict(status, cluster, clusterHidden) {
  if (cluster) {
    const [first, ...rest] = cluster.summary;
    return h("p.notice", { class: healthTones[cluster.health] }, h("strong", first), ` ${rest.join(" ")}`);
  }
  if (status.failover_ready) return h("p.notice.good", h("strong", "A failover would work now:"), " any one member can be lost.");
  if (clusterHidden) return h("p.notice.warn", h("strong", "Not ready for a failover."));
  return h("p.notice", h("strong", "Not ready for a failover."), " A standby, or a backup and a witness, can take over when a node is lost.");
}

export function clusterCard({ status, cluster, clusterHidden, failure }) {
  if (failure?.code === "away") return card("Cluster", h("p.notice", "Not known while this node does not answer. Try the console of another."));
  const faults = (cluster?.links ?? []).filter((link) => link.error).map(({ to, error }) => `the link to ${to} is down: ${error}`);
  const alone = { members: [{ name: "this node", role: status.role, state: "ok", lag: 0 }], links: [] };
  return card("Cluster",
    verdict(status, cluster, clusterHidden),
    clusterHidden
      ? empty("Members are not shown", "That needs the admin right on everything.")
      : h("div.picture", { class: !cluster && "alone" }, picture(cluster?.members ? cluster : alone)),
    [...faults, ...(cluster?.warnings ?? [])].map((text) => h("p.fault", sentence(text))),
    h("p.muted.footnote", [`Epoch ${status.epoch}`, cluster?.mode, `stompd ${status.version}`].filter(Boolean).join(" · ")));
}
