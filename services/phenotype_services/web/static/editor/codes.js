// Controls that pick codes, or a concept of the library.

import { get, path } from "../parts/api.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { finder } from "../parts/finder.js";
import { isPhenotype } from "../library/kinds.js";
import { listed, mustFit } from "./controls.js";
import { counting } from "./dataset.js";
import { announce, focusIn, removeButton } from "./structure.js";

const FIRST_CHIPS = 8;
const MATCHES = 8;
const LONGEST_SEARCH = 200;
const NO_CODES = "none";
const HAS_FAMILIES = /^ICD(9|10)/;
const WRITTEN = /^[A-Za-z]\w*:\S/;

let library; // read again for each new search, since another tab may have added a concept
addEventListener("focus", () => (library = null));

async function conceptsLike(typed) {
  const { entries } = await (library ??= get("library")).catch((error) => {
    library = null;
    throw error;
  });
  const isUsable = ({ kind, state, version }) =>
    version ? state === "approved" && isPhenotype(kind) : kind === "concept";
  return entries
    .filter((entry) => isUsable(entry) && entry.name.toLowerCase().includes(typed.toLowerCase()))
    .slice(0, MATCHES)
    .map(({ name, kind, version }) =>
      version
        ? { name, code: `library ${kind}, version ${version}`, concept: `${name}@${version}` }
        : { name, code: "not yet approved: copy its codes", draft: `${name}@draft` },
    );
}

async function codesLike(typed) {
  if (WRITTEN.test(typed)) {
    const codes = typed.split(/[\s,;]+(?=[A-Za-z]\w*:)/).map((each) => each.replace(/[,;]$/, ""));
    return [{ name: "As written:", code: codes.join(", "), codes }];
  }
  const text = typed.slice(0, LONGEST_SEARCH);
  if (!counting.name) {
    const { matches } = await get("vocabulary/search", { text, limit: MATCHES });
    return matches.map(({ name, code }) => option({ name, code: HAS_FAMILIES.test(code) ? `${code}*` : code }));
  }
  const { matches } = await get(path`datasets/${counting.name}/codes`, { text });
  return matches.map(option);
}

function option({ data_codes, ...found }) {
  const remark = data_codes ? `${data_codes} codes in the data` : found.patients === 0 && "not in the data";
  return { ...found, remark, codes: [found.code] };
}

function chip(content, what, remove) {
  return h("li.chip", h("span", content), removeButton(what, remove));
}

function onDataset({ currentTarget: link }) {
  if (counting.name) link.href = path`/?dataset=${counting.name}`;
}

/** With a `holder`, the rule may have a `concept` in place of its codes. */
function codePicker(value, set, label, holder) {
  const rule = holder?.object ?? {};
  let codes = value === NO_CODES ? [] : listed(value);
  let [isEmptyOnPurpose, showsAll] = [value === NO_CODES, false];
  mustFit(codes.every((code) => typeof code === "string"));
  const takesConcept = () => holder && !codes.length;
  const chips = h("ul.row.chips");
  const search = finder({
    label: h("span.unseen", label),
    nothing: "Nothing has that name. Try another word, or write SYSTEM:code.",
    longest: 100_000,
    search: async (typed) =>
      (await Promise.all([takesConcept() ? conceptsLike(typed) : [], codesLike(typed)])).flat(),
    choose,
  }).element;
  search.addEventListener("beforeinput", ({ target }) => {
    if (!target.value || target.selectionEnd - target.selectionStart === target.value.length) library = null;
  });
  const curate = h(
    "p.muted.small",
    h("a", { href: "/", target: "_blank", onclick: onDataset }, "Curate a new concept"),
    " in another tab, then search for its name here.",
  );
  const element = h(".stack.tight", chips, search, holder && curate);

  async function choose(found) {
    if (found.draft) {
      const { definition } = await get(path`definitions/${found.draft}`);
      for (const key of ["name", "without", "min_count", "unit"])
        if (key in holder.fields) rule[key] ??= definition[key];
      holder.drawNew();
      return change(() => (codes = definition.codes === NO_CODES ? [] : definition.codes));
    }
    change(() => {
      if (found.concept) rule.concept = found.concept;
      else codes = [...new Set([...codes, ...found.codes])];
    });
  }

  /** A pick may arrive when the user has gone on to another field, which then keeps the focus. */
  function change(make) {
    const isHere = element.contains(document.activeElement);
    make();
    isEmptyOnPurpose = false;
    draw();
    // Not on its button, which a second Enter would press
    if (isHere && rule.concept) chips.querySelector("a").focus();
    else if (isHere) focusIn(element);
    announce(element);
  }

  function codeChip(code) {
    const name = h("span");
    const drop = () => change(() => (codes = codes.filter((each) => each !== code)));
    return { code, name, element: chip([name, " ", h("code", code)], code, drop) };
  }

  function draw() {
    set(isEmptyOnPurpose ? NO_CODES : codes);
    const some = (showsAll ? codes : codes.slice(0, FIRST_CHIPS)).map(codeChip);
    const showAll = () => {
      showsAll = true;
      draw();
      focusIn(chips.children[FIRST_CHIPS]);
    };
    const rest = h("button.small", { type: "button", onclick: showAll }, `Show all ${codes.length}`);
    const { concept } = rule;
    const link = concept && h("a", { href: path`/library/${concept}`, target: "_blank" }, concept);
    fill(
      chips,
      concept && chip(link, concept, () => change(() => delete rule.concept)),
      isEmptyOnPurpose && h("li.chip", "No code"),
      some.map((each) => each.element),
      some.length < codes.length && h("li", rest),
    ).hidden = !chips.children.length;
    search.hidden = Boolean(concept);
    search.querySelector("input").placeholder = takesConcept()
      ? "Search for a concept or a code"
      : `Search for ${codes.length ? "another" : "a"} code`;
    curate.hidden = Boolean(concept) || codes.length > 0;
    learnNames(some.map(({ code }) => code)).then(() => {
      for (const { code, name } of some) fill(name, inWords(code).find((part) => part.title));
    });
  }

  draw();
  return element;
}

export const codes = (value, set, label) => codePicker(value, set, label);
export const conceptOrCodes = codePicker;
