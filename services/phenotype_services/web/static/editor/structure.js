// Keys and lists of a definition as a form. Typing changes the definition in place and redraws
// nothing. Every change reaches the form's root as an `input` event.

import { fill, h } from "../parts/dom.js";
import { isKeys, listed, Misfit, mustFit } from "./controls.js";

const CONTROLS = "input:not([hidden]), select, textarea, summary, button";

export function announce(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

export function focusIn(element) {
  const controls = [...element.querySelectorAll(CONTROLS)].filter((each) => each.offsetParent);
  (controls.find((each) => !each.matches("button")) ?? controls[0])?.focus();
}

function smallButton(label, onclick, attributes) {
  return h("button.small", { type: "button", onclick, ...attributes }, label);
}

export function removeButton(what, onclick) {
  const label = `Remove ${what}`;
  return smallButton("✕", onclick, { class: "quiet remove", "aria-label": label, title: label });
}

/** A button that unfolds others. `groups()` gives `[title, [[label, act]]]` as it opens. */
function menu(label, groups) {
  const body = h(".choices");
  const summary = h("summary.button.small", { onclick: draw }, label);
  const element = h("details.menu", { onkeydown }, summary, body);

  function draw() {
    const option = ([text, act]) =>
      smallButton(text, () => {
        element.open = false;
        act();
      });
    const group = ([title, options]) =>
      h(".stack.tight", title && h("span.eyebrow", title), h(".row", options.map(option)));
    fill(body, groups().map(group));
  }

  function onkeydown(event) {
    if (event.key !== "Escape") return;
    element.open = false;
    summary.focus();
  }

  return element;
}

function shown(control, value, ...rest) {
  try {
    return control(value, ...rest);
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    return h("p.small", h("code", JSON.stringify(value)), " Change this in the YAML, or remove it.");
  }
}

const UNKNOWN = { control: () => mustFit(false) };

/**
 * A field for each key that `object` has, and buttons that add the others. `fields` gives each
 * key's `label`, `control` and `initial` value. One with a `group` is added from the menu, and
 * one that is `fixed` is always there. `elsewhere` lists the keys that another form shows.
 */
export function keys(object, fields, { elsewhere = [], more = "More…" } = {}) {
  mustFit(isKeys(object));
  const drawn = new Map();
  const [rows, quick] = [h(".stack.tight"), h("span.quick")];
  const element = h(".keyed", rows);
  const absent = () => Object.entries(fields).filter(([key]) => !drawn.has(key));

  function draw(key) {
    const { label = key, control, fixed, wide, hint } = fields[key] ?? UNKNOWN;
    const set = (value) => (object[key] = value);
    const remove = () => {
      delete object[key];
      drawn.get(key).remove();
      drawn.delete(key);
      offer();
      focusIn(element.lastChild);
      announce(element);
    };
    const holder = { object, fields, drawNew };
    const field = h(
      wide ? ".key.wide" : ".key",
      { "data-step": key, role: "group", "aria-label": label },
      h("span.name", label),
      h(
        ".control",
        shown(control, object[key], set, label, holder),
        hint && h("p.muted.small", hint),
      ),
      !fixed && removeButton(label, remove),
    );
    drawn.set(key, field);
    rows.append(field);
    return field;
  }

  function drawNew() {
    const isThere = (key) => fields[key]?.fixed || object[key] != null;
    for (const key of new Set([...Object.keys(fields), ...Object.keys(object)]))
      if (isThere(key) && !drawn.has(key) && !elsewhere.includes(key)) draw(key);
    offer();
  }

  const adding = ([key, { label, initial }]) => [
    label,
    () => {
      object[key] = structuredClone(initial);
      focusIn(draw(key));
      offer();
      announce(element);
    },
  ];

  function offer() {
    const usual = absent().filter(([, { group }]) => !group);
    fill(
      quick,
      usual.map(adding).map(([label, act]) => smallButton(`+ ${label}`, act, { class: "quiet" })),
    );
  }

  function groups() {
    const grouped = Map.groupBy(absent(), ([, { group }]) => group);
    grouped.delete(undefined);
    return [...grouped].map(([title, each]) => [title, each.map(adding)]);
  }

  const hasMenu = Object.values(fields).some(({ group }) => group);
  element.append(h(".row", quick, hasMenu && menu(more, groups)));
  drawNew();
  return element;
}

/** A control for a list. `starts` gives the first value of each kind of new item, by its label. */
export const list =
  (control, noun, starts) =>
  (value, set, label) => {
    const cells = [];
    const update = () => set(cells.map((cell) => cell.value));
    const items = h("ol.items");

    function append(given) {
      const cell = { value: given };
      const keep = (changed) => {
        cell.value = changed;
        update();
      };
      const remove = () => {
        cells.splice(cells.indexOf(cell), 1);
        item.remove();
        update();
        focusIn(adder);
        announce(items);
      };
      cells.push(cell);
      const item = h(
        "li.item",
        { "data-step": "" },
        h(".control", shown(control, given, keep, label)),
        removeButton(`this ${noun}`, remove),
      );
      items.append(item);
      return item;
    }

    const options = Object.entries(starts).map(([text, start]) => [
      text,
      () => {
        focusIn(append(structuredClone(start)));
        update();
        announce(items);
      },
    ]);
    const adder = h(
      ".row",
      options.length > 1 ? menu(`Add a ${noun}…`, () => [["", options]]) : smallButton(...options[0]),
    );
    listed(value).forEach(append);
    update();
    return h(".stack.tight", items, adder);
  };

/** A control for keys that stand under another key. */
export const nested =
  (fields, longForm = (value) => value) =>
  (value, set) => {
    const object = longForm(value);
    const element = keys(object, fields);
    set(object);
    return element;
  };

/** The field of a key such as `include[2].days`, or the nearest one around it. */
export function fieldAt(root, key) {
  let place = root;
  for (const [, name, number] of key.matchAll(/([a-z_]+)|\[(\d+)\]/g)) {
    const outer = place;
    const inner = [...outer.querySelectorAll("[data-step]")].filter(
      (each) => (each.parentElement.closest("[data-step]") ?? root) === outer,
    );
    const next = name
      ? inner.find((each) => each.dataset.step === name)
      : inner.filter((each) => each.matches(".item"))[number - 1];
    if (!next) break;
    place = next;
  }
  return place === root ? null : place;
}
