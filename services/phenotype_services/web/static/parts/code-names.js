// The data team's rules name codes. A clinician would rather read what they mean.

import { get } from "./api.js";
import { h } from "./dom.js";

const CODE = /(\b[A-Za-z]\w+:[\w?-]+(?:\.[\w?]+)?\.?\*|\b[A-Za-z]\w+:[\w?-]+(?:\.[\w?]+)?)/;
const MOST = 200;
const known = new Map();

export async function learnNames(texts) {
  const codes = texts.flatMap((text) => text?.split(CODE).filter((_, index) => index % 2) ?? []);
  const fresh = [...new Set(codes)].filter((code) => !known.has(code)).slice(0, MOST);
  if (!fresh.length) return;
  const { names } = await get(
    `vocabulary/names?${new URLSearchParams(fresh.map((code) => ["code", code]))}`,
  );
  for (const { code, name } of names) known.set(code, name);
}

const KEYS = { in: "inclusion", ex: "exclusion" };

/** `include[2]` is how a file's key is named, and no page shows the file. */
export function withoutKeys(text) {
  return text.replaceAll(/\b(in|ex)clude\[(\d+)\]/g, (_, key, number) => `${KEYS[key]} ${number}`);
}

/** The text, with each code that `learnNames` could name replaced by that name. */
export function inWords(text) {
  return withoutKeys(text)
    .split(CODE)
    .map((part) => (known.get(part) ? h("abbr", { title: part }, known.get(part)) : part));
}
