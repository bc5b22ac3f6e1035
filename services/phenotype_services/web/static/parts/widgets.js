// Small pieces that many pages are made of.

import { fill, h, setTitle } from "./dom.js";
import { words } from "./format.js";

const TONES = {
  good: ["approved", "accepted", "completed", "added"],
  bad: ["deprecated", "rejected", "failed", "crashed", "removed", "disabled"],
  warn: ["in_review", "running"],
};
const FIRST_ROWS = 100;

export function badge(state) {
  const tone = Object.keys(TONES).find((key) => TONES[key].includes(state));
  return h("span.badge", { class: tone }, words(state));
}

export function heading(title, lead, ...aside) {
  setTitle([title].flat()[0]);
  return h(
    "header.row.apart",
    h(".grow", h("h1", title), lead && h("p.muted", lead)),
    h(".row", aside),
  );
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}

export function empty(title, text, ...actions) {
  return h("section.card.empty", h("h2", title), h("p", text), actions);
}

/** The same, where the page has no other heading. */
export function emptyPage(title, text, ...actions) {
  return h("section.card.empty", h("h1", title), h("p", text), actions);
}

/** Columns are `[title, cell(row), class]`. A long table shows its rest on request. */
export function table(rows, columns) {
  const line = (row) =>
    h(
      "tr",
      columns.map(([title, cell, kind]) =>
        h("td", { class: kind, "data-label": title.textContent ?? title }, cell(row)),
      ),
    );
  const head = columns.map(([title, , kind]) =>
    title ? h("th", { scope: "col", class: kind }, title) : h("td"),
  );
  const body = h("tbody", rows.slice(0, FIRST_ROWS).map(line));
  const showAll = ({ target }) => {
    for (const row of rows.slice(FIRST_ROWS)) body.append(line(row));
    target.remove();
  };
  return h(
    ".scrolls",
    h("table", h("thead", h("tr", head)), body),
    rows.length > FIRST_ROWS && h("button.small", { onclick: showAll }, `Show all ${rows.length}`),
  );
}

/** Large figures, each `[label, value, remark]`. */
export function figures(...items) {
  const figure = ([label, value, remark]) =>
    h("", h("dt", label), h("dd", value, remark && h("small", remark)));
  return h("dl.figures", items.filter(Boolean).map(figure));
}

/** Pairs of label and value; those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value && value.length !== 0);
  return h(
    "dl.facts",
    given.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

export function bar(share) {
  return h(".bar", h("span", { style: { width: `${Math.min(share, 1) * 100}%` } }));
}

export function select(attributes, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, options.map(option));
}

/** A place that says it is working until `content`, a promise, fills it or fails. */
export function later(content, waiting = "Working it out…") {
  const place = h(".stack", h("p.muted", { role: "status" }, waiting));
  content.then(
    (result) => fill(place, result),
    (error) => {
      fill(place, h("p.notice.warn", error.message));
      if (error.status === undefined) throw error;
    },
  );
  return place;
}
