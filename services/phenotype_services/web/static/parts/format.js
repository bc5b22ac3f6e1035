// Numbers, times and names as the pages write them.

import { me } from "./api.js";
import { h } from "./dom.js";

/** The server sends null for a count that is too small to show. */
export function count(value) {
  return value === null ? `<${me.min_cell}` : value.toLocaleString("en");
}

export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function fixed(value, digits = 3) {
  return value == null ? "–" : value.toFixed(digits).replace("-", "−");
}

/** A measure that the gate cuts to two significant digits is not padded to look exact. */
export function measure(value, digits = 3) {
  return !me.patient_level && me.min_cell > 1 && Math.abs(value) >= 0.1
    ? fixed(value, Math.max(0, 1 - Math.floor(Math.log10(Math.abs(value)))))
    : fixed(value, digits);
}

export function percent(share) {
  return share == null ? "–" : `${(share * 100).toFixed(share && share < 0.1 ? 1 : 0)}%`;
}

export function change(before, after, write = fixed) {
  return write(before) === write(after) ? write(after) : `${write(before)} → ${write(after)}`;
}

/** `in_review` as "In review". */
export function words(key) {
  return key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");
}

export function when(iso) {
  const text = new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: iso }, text);
}

/** A code's name with the code beside it, or the code alone if nothing names it. */
export function named({ name, code }) {
  return name ? [name, " ", h("code", code)] : code;
}
