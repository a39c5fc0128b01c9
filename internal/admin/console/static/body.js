// Shows a message's body as text, JSON or hex.

const deepestIndent = 32;

export function bytesOf({ body = "", body_base64 }) {
  return body_base64 ? Uint8Array.from(atob(body_base64), (c) => c.charCodeAt(0)) : new TextEncoder().encode(body);
}

export const asText = (message) => message.body ?? new TextDecoder().decode(bytesOf(message));

export function isJSON({ body = "", truncated }) {
  try {
    JSON.parse(body);
    return !truncated;
  } catch {
    return false;
  }
}

// asJSON only changes the space between tokens. Parsing would round long numbers and drop repeated keys.
export function asJSON({ body }) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, deepestIndent))}`;
  return body.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    switch (token) {
      case "{": case "[": depth++; return token + newLine();
      case "}": case "]": depth--; return newLine() + token;
      case ",": return token + newLine();
      case ":": return ": ";
      default: return token.startsWith('"') ? token : token.replace(/\s/g, "");
    }
  });
}

export function asHex(message) {
  const bytes = bytesOf(message);
  const hex = (n, digits) => n.toString(16).padStart(digits, "0");
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = row.map((b) => (b >= 0x20 && b < 0x7f ? String.fromCharCode(b) : "·")).join("");
    lines.push(`${hex(at, 6)}  ${row.map((b) => hex(b, 2)).join(" ").padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}

// save hands the browser a file that it will not try to show.
export function save(message) {
  const href = URL.createObjectURL(new Blob([bytesOf(message)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `${message.message_id}.bin` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
