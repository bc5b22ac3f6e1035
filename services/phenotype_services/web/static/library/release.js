// Free text stays inside the workspace unless an approver ticks that very text.

import { may, path, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { form } from "../parts/forms.js";
import { card } from "../parts/widgets.js";

const FIELD = "release ";

/** The ids of the texts that are ticked in a form's values. */
export function ticked(values) {
  return Object.keys(values)
    .filter((key) => key.startsWith(FIELD))
    .map((key) => key.slice(FIELD.length));
}

export function heldBack({ held_back }) {
  return held_back.map((reason) => h("p.notice.warn", `It is held back from publishing: ${reason}.`));
}

/** Each text with its numbers marked and, with `choose`, a box to release it. */
export function textList({ texts }, choose) {
  if (!texts.length) return null;
  const boxes = [];
  const sync = () => {
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  };
  const tickAll = () => boxes.forEach((box) => (box.checked = all.checked));
  const all = h("input", { type: "checkbox", onchange: tickAll });
  const line = ({ id, parts, fields, released, holds_id }) => {
    const box =
      choose &&
      !holds_id &&
      h("input", { type: "checkbox", name: FIELD + id, checked: released, onchange: sync });
    if (box) boxes.push(box);
    const words = h(
      "span.grow",
      h(
        "span.prose",
        parts.map((part, place) => (place % 2 ? h("mark", part) : part)),
      ),
      h("span.muted.small", fields[0], fields.length > 1 && ` and ${fields.length - 1} more`),
      holds_id && h("span.badge.bad", "Holds a patient’s id: cannot be released"),
      !choose && released && h("span.badge.good", "Released"),
    );
    return h("li", box ? h("label.inline", box, words) : words);
  };
  const list = h("ul.texts.scrolls", texts.map(line));
  sync();
  return h(
    ".stack.tight",
    { role: "group", "aria-label": "Free text" },
    h(
      "p.small",
      choose
        ? "Tick the text that may be published and shown to viewers. It must name no patient and hold no small count. Numbers are marked."
        : "This text stays inside unless an approver releases it.",
    ),
    boxes.length > 1 && h("label.inline", all, `Release all ${boxes.length}`),
    list,
  );
}

/** On a version's page: what is released, and for an approver a way to change that. */
export function releaseCard(entry, preview, refresh) {
  const { texts, held_back } = preview;
  const choose = may("approver") && texts.some(({ holds_id }) => !holds_id);
  const save = async (values) => {
    const release = ticked(values);
    const withhold = texts
      .filter(({ id, released }) => released && !release.includes(id))
      .map(({ id }) => id);
    await post(path`library/${entry.ref}/release`, { release, withhold });
    await refresh();
  };
  const out = texts.filter(({ released }) => released).length;
  const list = textList(preview, choose);
  const button = h(".row", h("button", { "data-key": "release" }, "Save what is released"));
  return (
    may("curator") &&
    texts.length + held_back.length > 0 &&
    card(
      "Publishing",
      heldBack(preview),
      list && h("p", { role: "status" }, `${out} of ${counted(texts.length, "text")} released.`),
      choose ? form(save, list, button) : list,
    )
  );
}
