// Single-key answers. A key presses the button that shows it, so the two cannot disagree.

import { h } from "./dom.js";

const TYPING = "input:not([type=checkbox]), textarea, dialog";

export function keyed(selector, key, label, onclick, attributes = {}) {
  const all = { "aria-keyshortcuts": key, "data-key": `key ${key}`, onclick, ...attributes };
  return h(selector, all, label, h("kbd", { "aria-hidden": true }, key));
}

export function isPlainKey(event) {
  // A dialog that has just closed keeps the focus until the next frame.
  const typing = event.target.closest(TYPING) && !event.target.closest("dialog:not([open])");
  return !(event.ctrlKey || event.metaKey || event.altKey || typing);
}

document.addEventListener("keydown", (event) => {
  if (!isPlainKey(event) || event.repeat || event.key.length !== 1) return;
  const shortcut = `[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`;
  const button = document.querySelector(shortcut);
  if (button && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    button.click();
  }
});
