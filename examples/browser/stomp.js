// STOMP 1.2 frames for a WebSocket. stompd puts each frame in a message of its own, so there is
// nothing to reassemble.

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const LF = 10;

const escapes = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c" };
const unescapes = Object.fromEntries(Object.entries(escapes).map(([plain, code]) => [code, plain]));
const escape = (text) => text.replace(/[\\\n\r:]/g, (plain) => escapes[plain]);
const unescape = (text) => text.replace(/\\[\\nrc]/g, (code) => unescapes[code]);

// encode gives what to pass to WebSocket.send: text for a string body, binary for a Blob.
export function encode(command, headers, body = "") {
  const isText = typeof body === "string";
  const lines = Object.entries(headers).map(([name, value]) =>
    command === "CONNECT" ? `${name}:${value}` : `${escape(name)}:${escape(value)}`);
  if (command === "SEND") {
    lines.push(`content-length:${isText ? encoder.encode(body).length : body.size}`);
  }
  const head = [command, ...lines, "", ""].join("\n");
  return isText ? `${head}${body}\0` : new Blob([head, body, "\0"]);
}

// decode reads the data of one WebSocket message. It gives null for a heart-beat.
export function decode(data) {
  const bytes = typeof data === "string" ? encoder.encode(data) : new Uint8Array(data);
  const headEnd = bytes.findIndex((byte, i) => byte === LF && bytes[i + 1] === LF);
  if (headEnd <= 0) return null;

  const [command, ...lines] = decoder.decode(bytes.subarray(0, headEnd)).split("\n");
  const headers = new Map();
  for (const line of lines) {
    const colon = line.indexOf(":");
    const name = unescape(line.slice(0, colon));
    if (!headers.has(name)) headers.set(name, unescape(line.slice(colon + 1)));
  }
  return { command, headers, body: bytes.subarray(headEnd + 2, bytes.lastIndexOf(0)) };
}
