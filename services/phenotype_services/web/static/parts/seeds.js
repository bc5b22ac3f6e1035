// Choosing codes by hand, and naming a concept with its first codes.

import { entryLink } from "../library/links.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { finder } from "./finder.js";
import { counted, named } from "./format.js";
import { later } from "./widgets.js";

/** `address` is the session's, or a promise of it. */
export function codePicker(address, label) {
  const chosen = new Map();
  const chips = h(".row");
  const search = async (text) => (await get(`${await address}/search`, { text })).matches;
  const { element, suggest } = finder({ label, search, choose });

  function choose(item) {
    chosen.set(item.code, item);
    draw();
  }

  function draw() {
    const chip = (item) => {
      const onclick = () => {
        chosen.delete(item.code);
        draw();
        element.querySelector("input").focus();
      };
      const attributes = {
        type: "button",
        "aria-label": `Remove ${item.name ?? item.code}`,
        onclick,
      };
      return h("button.chip.small", attributes, h("span", named(item)), "×");
    };
    fill(chips, [...chosen.values()].map(chip)).hidden = !chosen.size;
  }

  draw();
  return {
    element: h(".stack.tight", element, chips),
    suggest: (text) => chosen.size || suggest(text),
    only(item) {
      chosen.clear();
      suggest("");
      choose(item);
    },
    codes() {
      if (!chosen.size)
        throw new Error("Choose at least one code: type a word, then pick a match.");
      return [...chosen.keys()];
    },
  };
}

/** The fields of a new concept, its suggestions, and `start()` for the decision that begins it. */
export function newConcept(address) {
  const picker = codePicker(address, "Find a code that belongs to it");
  const name = h("input", {
    required: true,
    "data-first": true,
    autocomplete: "off",
    maxlength: 200,
    placeholder: "For example: Insomnia",
    onchange: () => picker.suggest(name.value),
    oninput: checkName,
  });
  const [library, taken] = [
    get("library").catch(() => ({ entries: [] })),
    h("p.notice.small", { role: "status" }),
  ];

  async function checkName() {
    const entry = (await library).entries.find(
      (each) => each.name.toLowerCase() === name.value.trim().toLowerCase(),
    );
    fill(
      taken,
      entry && [
        "The library already has ",
        entryLink(entry),
        ". To build on its codes, open it and choose Revise.",
      ],
    );
  }

  function suggestion(seed) {
    const onclick = () => {
      name.value = seed.concept;
      picker.only(seed);
      name.focus();
      checkName();
    };
    const detail = `${seed.code} · ${counted(seed.patients, "patient")}`;
    const lines = [detail, seed.reason].map((text) => h("span.muted.small", text));
    return h("button", { type: "button", onclick }, seed.concept, lines);
  }

  const suggested = Promise.resolve(address)
    .then((session) => get(`${session}/seeds`, { limit: 4 }))
    .then(
      ({ seeds }) =>
        seeds.length > 0 && [
          h("h3.eyebrow", "Or take a suggestion"),
          h(".suggestions", seeds.map(suggestion)),
        ],
    );
  return {
    fields: [h("label", "Name the concept", name), taken, picker.element],
    suggestions: later(suggested, "Looking for suggestions…"),
    start: () => ({ action: "start", concept: name.value, codes: picker.codes() }),
  };
}
