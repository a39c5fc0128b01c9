// Finds the characters that draw nothing, or that change how their neighbours are drawn.

const kinds = String.raw`[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u115f\u1160\u3164\uffa0]`; // the last four are blank Hangul letters
const hidden = new RegExp(`(${kinds}+)`, "v");
const hiddenInLines = new RegExp(String.raw`([${kinds}--[\n\t]]+)`, "v");
const familiar = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0" };

const spell = (character) =>
  familiar[character] ?? `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

// split returns ordinary text at the even places, and the names of hidden characters at the odd ones.
export function split(text, keepLines = false) {
  return text.split(keepLines ? hiddenInLines : hidden).map((part, i) => (i % 2 ? [...part].map(spell).join(" ") : part));
}

// plain is for places that cannot hold a mark, such as the window's title.
export const plain = (text) => split(text).map((part, i) => (i % 2 ? `‹${part}›` : part)).join("");

export const shorten = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
