// What follows the typing: the definition in words, its counts, and its first mistake.

import { post } from "../parts/api.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { card } from "../parts/widgets.js";
import { counts, preview } from "./counts.js";
import { counting, datasetPicker } from "./dataset.js";
import { fieldAt, focusIn } from "./structure.js";

const UNFINISHED = [
  [/^needs at least one code/, "Choose a concept, or some codes."],
  [/^needs at least one rule/, "Add a rule here."],
  [/^is not a range/, "Give a lower or an upper bound."],
  [/^needs its unit/, "Give the unit, such as mg/dL or %. With “any”, units are ignored."],
];

/** Its words at its field, where the key needs no naming. A gap is told more gently than a fault. */
function atField({ key, text }) {
  if (!key || !text.startsWith(`${key} `)) return { words: text, isGap: false };
  const rest = text.slice(key.length + 1);
  const gap = UNFINISHED.find(([start]) => start.test(rest))?.[1];
  return { words: gap ?? `This ${rest}`, isGap: Boolean(gap) };
}

function outlineLine(line) {
  const depth = line.search(/\S/) / 2;
  const style = { marginLeft: `${depth}rem` };
  return h(depth ? "li.inner" : "li", { style }, inWords(line.trim()));
}

/** `form` holds the fields at which mistakes show, unless it is hidden. */
export function feedback(kind, datasets, form, onDataset) {
  const [words, numbers] = [h("ul.outline"), h(".stack")];
  const status = h("p.grow", { role: "status" });
  const awaited = () => h("p.muted", "They follow each change, once the definition is complete.");
  const dataset = datasetPicker(datasets, () => {
    fill(numbers, awaited()); // they are another dataset's
    onDataset();
  });
  const goTo = h("button.small", { type: "button", hidden: true, onclick: showMistake }, "Show me");
  const note = h("p", { id: "mistake" });
  let marked = null;

  function showMistake() {
    focusIn(marked ?? form);
  }

  function mark(mistake) {
    for (const control of form.querySelectorAll("[aria-describedby=mistake]"))
      control.removeAttribute("aria-describedby");
    marked?.classList.remove("wrong");
    marked = mistake && !form.hidden ? fieldAt(form, mistake.key ?? "") : null;
    goTo.hidden = !marked;
    for (const part of [words, numbers]) part.classList.toggle("stale", Boolean(mistake));
    const told = mistake && atField(mistake);
    status.className = `grow ${told ? (told.isGap ? "unfinished" : "wrong") : ""}`;
    if (mistake) status.textContent = marked ? told.words : mistake.text;
    if (!marked) return note.remove();
    marked.classList.toggle("wrong", !told.isGap);
    note.className = `notice small ${told.isGap ? "warn" : "bad"}`;
    fill(note, told.words);
    const control = marked.querySelector(":scope > .control");
    if (note.parentElement !== control) control.append(note);
    for (const each of control.querySelectorAll("input, select"))
      each.setAttribute("aria-describedby", note.id);
  }

  async function count(definition, checked, isLatest) {
    const on = datasets.find(({ name }) => name === counting.name);
    if (!on) return fill(status, "There is no dataset to count in yet. You can still save.");
    fill(status, "Counting…");
    const ask = () => preview(kind, definition, on, checked.needs_index);
    // An older request that arrives late takes the place of this one.
    const found = await ask().catch((error) =>
      error.status === 409 && isLatest() ? ask() : Promise.reject(error),
    );
    await learnNames(found.attrition.map(({ step }) => step));
    if (!isLatest()) return;
    fill(numbers, counts(found, kind));
    const day = checked.needs_index ? `, counting days from ${on.data_end}` : "";
    fill(status, h("strong", counted(found.patients, "patient")), ` in ${on.name}${day}`);
  }

  /** Nothing is drawn once `isLatest()` is false. */
  async function show(definition, isLatest) {
    const checked = await post("definition-checks", { kind, definition });
    await learnNames(checked.outline);
    if (!isLatest()) return;
    mark(checked.mistake);
    if (checked.mistake) return;
    fill(words, checked.outline.map(outlineLine));
    await count(definition, checked, isLatest);
  }

  fill(words, h("li.muted", "It appears here once the first parts are filled in."));
  fill(numbers, awaited());
  return {
    cards: [card("In plain English", words), card("Counts", numbers)],
    dataset,
    line: [status, goTo],
    show,
    mark,
    showMistake,
    fail: ({ key, message }) => mark({ key: kind === "cohort" ? key : "", text: message }),
  };
}
