// Views describe a page with h, and render changes only what differs, so that a refresh leaves focus,
// selection and half-typed text alone. This is the one way into the document: a string is always
// text, and its hidden characters are always marked.

import { plain, split } from "./text.js";

const svgTags = new Set(["svg", "g", "path", "line", "rect", "circle", "text"]);
const drawn = new WeakMap(); // the description that each element was last given

// h describes an element. The tag may carry classes, as in "p.muted". The property key tells
// siblings apart, and functions are event handlers.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return new Description(tag, props, flatten(rest, tag));
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function flatten(children, tag) {
  return children.flat(Infinity).flatMap((child) => {
    if (child instanceof Description) return child;
    if (child == null || child === false) return [];
    if (svgTags.has(tag) || tag === "option") return plain(String(child));
    const mark = (part, i) => (i % 2 ? new Description("span", { class: "hidden-character" }, [part]) : part);
    return split(String(child), tag === "pre").map(mark).filter(Boolean);
  });
}

// render makes these the children of an element.
export function render(parent, ...children) {
  const focused = document.activeElement;
  const around = [];
  for (let e = focused; e; e = e.parentElement) around.push(e);
  patchChildren(parent, flatten(children));
  // Moving an element blurs it. If it is gone, the keyboard carries on from what held it.
  if (document.activeElement !== focused) {
    around.find((e) => e.isConnected && (e === focused || e.hasAttribute("tabindex")))?.focus({ preventScroll: true });
  }
}

const identity = (d) => (d instanceof Description ? `${d.tag} ${d.props.key ?? ""}` : "#text");

function patchChildren(parent, children) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), (node) =>
    node.nodeType === Node.TEXT_NODE ? "#text" : drawn.has(node) && identity(drawn.get(node)));
  const nodes = children.map((child) => patch(spare.get(identity(child))?.pop() ?? create(child), child));
  for (const left of spare.values()) left.forEach((node) => node.remove());
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function create(d) {
  if (typeof d === "string") return document.createTextNode(d);
  return svgTags.has(d.tag) ? document.createElementNS("http://www.w3.org/2000/svg", d.tag) : document.createElement(d.tag);
}

function patch(node, d) {
  if (typeof d === "string") {
    if (node.data !== d) node.data = d;
    return node;
  }
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, d);
  patchChildren(node, d.children);
  for (const name of Object.keys({ ...before, ...d.props })) {
    if (name !== "key" && (name === "checked" || before[name] !== d.props[name])) setProperty(node, name, d.props[name]);
  }
  return node;
}

function setProperty(node, name, value) {
  if (name.startsWith("on") || name === "checked") node[name] = value ?? null;
  else if (name === "value") {
    if (node !== document.activeElement) node.value = value ?? "";
  } else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, plain(String(value)));
}
