// Line charts of a history. The lines stretch with the window, and the labels are ordinary text.

import { h } from "./dom.js";
import { compact, duration, number, rate } from "./format.js";
import { historyMs } from "./monitor.js";

const width = 600;
const height = 100;
const gapMs = 8000; // samples further apart are not joined

// ceiling rounds up to a number whose half is round too.
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return unit * [2, 4, 6, 8, 10].find((step) => step * unit >= n);
}

function chart(title, history, series, format) {
  const now = history.at(-1)?.time ?? 0;
  const span = [30_000, 60_000, 120_000].find((ms) => now - (history[0]?.time ?? now) <= ms) ?? historyMs;
  const top = ceiling(Math.max(0, ...history.flatMap((sample) => series.map(([key]) => sample[key]))));
  const x = (sample) => (width * (1 - (now - sample.time) / span)).toFixed(1);
  const runs = [];
  history.forEach((sample, i) => (i && sample.time - history[i - 1].time < gapMs ? runs.at(-1).push(sample) : runs.push([sample])));
  const points = (run, key) => run.map((sample) => `${x(sample)},${(height * (1 - sample[key] / top)).toFixed(1)}`).join(" ");
  const takeovers = history.filter((sample, i) => history[i - 1]?.epoch && sample.epoch !== history[i - 1].epoch);

  return h("section.card.chart", { key: title },
    h("div.legend", h("h2", title), series.map(([key, label], i) =>
      h("span", { class: `series-${i}` }, `${label} `, h("strong", history.length ? format(history.at(-1)[key]) : "–"))),
    takeovers.length > 0 && h("span.takeover", "Takeover")),
    h("div.plot", { role: "img", "aria-label": `${title} over the last ${duration(span / 1000)}` },
      h("div.y", [top, top / 2, 0].map((n) => h("span", compact(n)))),
      h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" },
        [0, height / 2, height].map((y) => h("line.grid", { x1: 0, x2: width, y1: y, y2: y })),
        takeovers.map((sample) => h("line.takeover", { x1: x(sample), x2: x(sample), y1: 0, y2: height })),
        series.map(([key], i) => h("g", { class: `series-${i}` },
          h("path.area", { d: runs.map((run) => `M${x(run[0])},${height} ${points(run, key)} V${height}z`).join("") }),
          h("path.line", { d: runs.map((run) => `M${points(run, key)} h0`).join("") })))),
      h("div.x", h("span", `${duration(span / 1000)} ago`), h("span", "now"))));
}

export const charts = (history) => h("div.columns", { key: "charts" },
  chart("Messages a second", history, [["sent", "Sent"], ["settled", "Settled"]], rate),
  chart("Backlog", history, [["ready", "Ready"], ["in_flight", "In flight"]], number));
