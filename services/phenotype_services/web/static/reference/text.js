// The little Markdown that the OpenAPI document holds: paragraphs, lists and code.

import { h } from "../parts/dom.js";

export function prose(text = "") {
  const item = (line) => h("li", marked(line.slice(2)));
  const block = (lines) =>
    lines.startsWith("- ") ? h("ul", lines.split("\n").map(item)) : h("p", marked(lines));
  return text.trim().split("\n\n").filter(Boolean).map(block);
}

export function marked(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}
