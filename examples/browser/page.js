import { decode, encode } from "./stomp.js";

const MESSAGES_KEPT = 100;
const TEXT_SHOWN = 10_000;
const BYTES_SHOWN = 64;

const $ = (id) => document.getElementById(id);
let socket = null;

function connect() {
  showProblem("");
  try {
    socket = new WebSocket($("broker").value, "v12.stomp");
  } catch {
    showProblem("The broker's address should look like ws://127.0.0.1:61613.");
    return;
  }
  showState("opening", "Connecting…");
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    socket.send(encode("CONNECT", { "accept-version": "1.2", host: new URL(socket.url).hostname }));
    socket.send(encode("SUBSCRIBE", {
      id: "page", destination: $("destination").value, ack: "client-individual", receipt: "subscribed",
    }));
  };
  socket.onmessage = (event) => receive(decode(event.data));
  socket.onclose = () => {
    if ($("problem").hidden) showProblem(whyClosed());
    disconnect();
  };
}

function whyClosed() {
  if ($("status").dataset.state === "open") return "The connection was lost. Connect again to carry on.";
  return `Could not connect to ${socket.url}. Is "stompd serve" running there? ` +
    "Unless this page comes from localhost or the broker's host, allowed-origins must list it.";
}

function disconnect() {
  socket.onmessage = socket.onclose = null;
  if (socket.readyState === WebSocket.OPEN) socket.send(encode("DISCONNECT", {}));
  socket.close();
  socket = null;
  showState("closed", "Not connected");
}

function receive(frame) {
  switch (frame?.command) {
    case "RECEIPT":
      showState("open", `Subscribed to ${$("destination").value}`);
      break;
    case "MESSAGE":
      showMessage(frame);
      socket.send(encode("ACK", { id: frame.headers.get("ack") }));
      break;
    case "ERROR":
      showProblem(asText(frame.body)?.trim() || frame.headers.get("message"));
      break;
  }
}

function send(body, contentType) {
  socket?.send(encode("SEND", { destination: $("destination").value, "content-type": contentType }, body));
}

function showState(state, text) {
  $("status").dataset.state = state;
  $("status").textContent = text;
  $("connect").textContent = state === "closed" ? "Connect" : "Disconnect";
  $("target").disabled = state !== "closed";
  $("sending").disabled = state !== "open";
}

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

// Whatever came from the broker goes in through textContent, so it can never become markup.
function showMessage({ headers, body }) {
  const item = $("message").content.firstElementChild.cloneNode(true);
  const fill = (selector, text) => { item.querySelector(selector).textContent = text; };
  const text = headers.get("content-type") === "application/octet-stream" ? null : asText(body);
  const cut = text === null ? body.length > BYTES_SHOWN : text.length > TEXT_SHOWN;

  fill("time", new Date(Number(headers.get("timestamp"))).toLocaleTimeString());
  fill(".kind", `${text === null ? "binary" : "text"}, ${body.length.toLocaleString()} B`);
  fill(".body", (text?.slice(0, TEXT_SHOWN) ?? asHex(body.subarray(0, BYTES_SHOWN))) + (cut ? " …" : ""));
  fill(".headers", [...headers].map(([name, value]) => `${name}: ${value}`).join("\n"));
  if (text === null || cut) {
    const href = URL.createObjectURL(new Blob([body], { type: "application/octet-stream" }));
    Object.assign(item.querySelector("a"), { href, hidden: false });
  }

  $("messages").prepend(item);
  const oldest = $("messages").children[MESSAGES_KEPT];
  if (oldest) {
    URL.revokeObjectURL(oldest.querySelector("a").href);
    oldest.remove();
  }
}

function asText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

function asHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
}

$("connection").onsubmit = (event) => {
  event.preventDefault();
  if (socket) disconnect();
  else connect();
};

$("compose").onsubmit = (event) => {
  event.preventDefault();
  send($("text").value, "text/plain;charset=utf-8");
  $("text").value = "";
};

$("file").onchange = () => {
  for (const file of $("file").files) send(file, "application/octet-stream");
  $("file").value = "";
};
