// Controls for single values. Each is `(value, set, label) => element`: it calls `set` with the
// value in its long form at once, and again at each change. Text that is no number is passed on
// as it is, so that the server names the mistake.

import { h } from "../parts/dom.js";
import { select } from "../parts/widgets.js";

/** A value from YAML that its control cannot show. */
export class Misfit extends Error {}

export function mustFit(fits) {
  if (!fits) throw new Misfit();
}

export const isKeys = (value) => value?.constructor === Object;
export const listed = (value) => (value == null ? [] : Array.isArray(value) ? value : [value]);
const isScalar = (value) => value == null || typeof value !== "object";

export function numeric(given) {
  const text = String(given ?? "").trim();
  return /^-?\d*\.?\d+$/.test(text) ? Number(text) : text || undefined;
}

export function input(label, value, attributes = {}) {
  mustFit(isScalar(value));
  return h("input", { "aria-label": label, autocomplete: "off", value, ...attributes });
}

export function picker(label, options, value) {
  mustFit(options.some(([each]) => each === value));
  return select({ "aria-label": label }, options, value);
}

export function tick(label, checked) {
  const box = h("input", { type: "checkbox", checked });
  return [box, h("label.inline", box, label)];
}

/** A row of inputs, whose value `read` gives. */
export function row(set, read, ...content) {
  const update = () => set(read());
  update();
  return h(".row", { oninput: update }, content);
}

export const number =
  (after, placeholder) =>
  (value, set, label) => {
    const box = input(label, value, { class: "short", placeholder });
    return row(set, () => numeric(box.value), box, after);
  };

export const text = (attributes) => (value, set, label) => {
  const box = input(label, value, { class: "grow", ...attributes });
  return row(set, () => box.value.trim() || undefined, box);
};

export function prose(value, set, label) {
  mustFit(isScalar(value));
  const box = h("textarea.grow", { "aria-label": label, rows: 3, maxlength: 10_000 }, value);
  return row(set, () => box.value || undefined, box);
}

export function lines(value, set, label) {
  mustFit(listed(value).every(isScalar));
  const keep = (typed = "") => set(typed.split("\n").filter((line) => line.trim()));
  return prose(listed(value).join("\n"), keep, label);
}

export const choice = (options) => (value, set, label) => {
  const given = String(value).toLowerCase();
  const found = options.find((words) => words.some((word) => word.toLowerCase() === given));
  const box = picker(label, options, found?.[0]);
  return row(set, () => box.value, box);
};

export const several = (options) => (value, set) => {
  mustFit(listed(value).every((each) => options.includes(each)));
  const boxes = options.map((each) => tick(each, listed(value).includes(each)));
  const read = () => options.filter((_, place) => boxes[place][0].checked);
  return row(set, read, ...boxes.map(([, label]) => label));
};

export function truth(value) {
  mustFit(/^(true|yes|on|1|false|no|off|0)$/i.test(value ?? false));
  return /^(true|yes|on|1)$/i.test(value);
}

export const flag = (meaning) => (value, set) => {
  const [box, label] = tick(meaning, truth(value));
  return row(set, () => box.checked, label);
};

function dateInput(label, value) {
  mustFit(value == null || /^\d{4}-\d\d-\d\d$/.test(value));
  return input(label, value, { type: "date" });
}

export function day(value, set, label) {
  const box = dateInput(label, value);
  return row(set, () => box.value || undefined, box);
}

/** `end(label, value)` gives an element and what reads it. An open end is null. */
const pair = (end, after) => (value, set, label) => {
  mustFit(Array.isArray(value) && value.length === 2);
  const ends = ["from", "to"].map((word, place) => [
    word,
    ...end(`${label}, ${word}`, value[place]),
  ]);
  const read = () => ends.map(([, , get]) => get() ?? null);
  return row(
    set,
    read,
    ends.map(([word, element]) => h("span.row", word, element)),
    after,
  );
};

export const years = pair((label, value) => {
  const box = input(label, value, { class: "short", placeholder: "any" });
  return [box, () => numeric(box.value)];
}, "years");

export const calendar = pair((label, value) => {
  const box = dateInput(label, value);
  return [box, () => box.value || null];
});

const SIDES = [
  ["open", "any time"],
  ["before", "days before"],
  ["same", "the day itself"],
  ["after", "days after"],
];

export const days = pair((label, value) => {
  const offset = numeric(value);
  mustFit(typeof offset !== "string");
  const start = offset == null ? "open" : ["before", "same", "after"][Math.sign(offset) + 1];
  const side = picker(label, SIDES, start);
  const box = input(`${label}, days`, Math.abs(offset) || 365, { class: "short" });
  const read = () => {
    box.hidden = side.value === "open" || side.value === "same";
    if (box.hidden) return side.value === "same" ? 0 : null;
    const typed = numeric(box.value) ?? ""; // a blank is a mistake, and no open end
    return side.value === "before" && typeof typed === "number" ? -typed : typed;
  };
  return [[box, side], read];
});
