// Controls for what a rule asks of an event's numbers and texts.

import { h } from "../parts/dom.js";
import { input, isKeys, listed, mustFit, numeric, picker, row, tick, truth } from "./controls.js";

const SIGNS = { ">=": "at_least", "≥": "at_least", "<=": "at_most", "≤": "at_most" };
const BOUND = /^(>=|<=|[<>≥≤]|at least|at most|above|below)\s*(-?\d*\.?\d+)(?![\d.,]|e-?\d)\s*(.*)$/;
const SIDES = { lower: ["at_least", "above"], upper: ["at_most", "below"] };
const KEYS = [...SIDES.lower, ...SIDES.upper, "unit", "outside", "is"];
let made = 0;

function longForm(value) {
  if (isKeys(value)) return value;
  if (Array.isArray(value)) {
    mustFit(value.length === 2);
    return { at_least: value[0], at_most: value[1] };
  }
  const [, sign, bound, unit] = BOUND.exec(String(value).trim()) ?? [];
  const key = { ...SIGNS, ">": "above", "<": "below" }[sign] ?? sign?.replace(" ", "_");
  if (key) return { [key]: bound, unit: unit || undefined };
  const exactly = numeric(value);
  return typeof exactly === "number"
    ? { at_least: exactly, at_most: exactly }
    : { is: exactly?.toLowerCase() };
}

/** `words` stand for ranges, such as "above normal". */
export const range =
  ({ words = [], hasUnit = false } = {}) =>
  (value, set, label) => {
    const given = longForm(value);
    mustFit(Object.keys(given).every((key) => KEYS.includes(key)) && (hasUnit || !given.unit));
    const bounds = Object.entries(SIDES).map(([side, keys]) => {
      const [key = keys[0], second] = keys.filter((each) => given[each] != null);
      mustFit(!second);
      const options = keys.map((each) => [each, each.replace("_", " ")]);
      return [
        picker(`${label}, kind of ${side} bound`, options, key),
        input(`${label}, ${side} bound`, given[key], { class: "short", placeholder: "any" }),
      ];
    });
    const unit = input(`${label}, unit`, given.unit, { class: "unit", placeholder: "unit" });
    const [outside, outsideLabel] = tick("outside this range", truth(given.outside));
    const kinds = [["", "a number"], ...words.map((word) => [word, word])];
    const kind = picker(label, kinds, given.is ?? "");
    const numbers = h(
      "span.row",
      bounds.map((each) => h("span.row", each)),
      hasUnit && unit,
      outsideLabel,
    );
    const read = () => {
      numbers.hidden = Boolean(kind.value);
      return (
        kind.value || {
          ...Object.fromEntries(bounds.map(([key, box]) => [key.value, numeric(box.value)])),
          unit: unit.value.trim() || undefined,
          outside: outside.checked || undefined,
        }
      );
    };
    return row(set, read, words.length > 0 && kind, numbers);
  };

/** With `known` words, any other text must be marked as the source's own. */
export const texts = (known) => (value, set, label) => {
  const only = (keys, key) => isKeys(keys) && Object.keys(keys).join() === key;
  const negated = only(value, "not");
  const test = negated ? value.not : value;
  const literal = only(test, "text");
  const given = listed(literal ? test.text : only(test, "is") ? test.is : test);
  mustFit(given.every((each) => typeof each !== "object" && !String(each).includes(";")));
  const senses = ["is", "is not"].map((each) => [each, each]);
  const sense = picker(`${label}, is or is not`, senses, negated ? "is not" : "is");
  const list = known && `known-texts-${++made}`;
  const placeholder = "one, or several with ; between";
  const box = input(label, given.join("; "), { class: "grow", placeholder, list });
  const [own, ownLabel] = tick("in the source's own words", literal);
  const read = () => {
    const typed = box.value.split(";").flatMap((each) => each.trim() || []);
    const said = own.checked ? { text: typed } : typed;
    return sense.value === "is" ? said : { not: said };
  };
  const options = known?.map((each) => h("option", { value: each }));
  return row(set, read, sense, box, known && [h("datalist", { id: list }, options), ownLabel]);
};
