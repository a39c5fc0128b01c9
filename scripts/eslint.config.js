// For the JavaScript of the console and the examples.
const js = require("@eslint/js");

const browser = [
  "AbortController", "AbortSignal", "Blob", "FormData", "Node", "TextDecoder", "TextDecoderStream", "TextEncoder", "URL", "URLSearchParams",
  "WebSocket", "addEventListener", "atob", "clearTimeout", "document", "fetch", "history", "location", "performance", "removeEventListener",
  "scrollTo", "scrollY", "sessionStorage", "setInterval", "setTimeout",
];

module.exports = [
  js.configs.recommended,
  {
    // Only these are listed, so that a missing import of a name such as "name" or "confirm" is not taken for the window's.
    languageOptions: { sourceType: "module", globals: Object.fromEntries(browser.map((name) => [name, "readonly"])) },
    rules: { eqeqeq: ["error", "always", { null: "ignore" }], "prefer-const": "error" },
  },
  // This one runs on Node.js.
  { files: ["examples/javascript/*.js"], languageOptions: { globals: { console: "readonly" } } },
];
