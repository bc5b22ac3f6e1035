// Search as you type: a combobox whose options are codes or features.

import { fill, h } from "./dom.js";
import { counted, named } from "./format.js";

const PAUSE_MS = 120;
let made = 0;

/** `search(text)` gives a promise of `{name, code, patients, remark}`; `choose` receives one of them. */
export function finder({
  label,
  search,
  choose,
  placeholder = "Type a word or a code",
  nothing = "Nothing in this cohort matches. Try another word.",
  longest = 200,
}) {
  const id = `options-${++made}`;
  let [found, active, timer, latest, shownFor] = [[], 0, null, null, ""];
  let picks = Promise.resolve(); // those that wait for their search, in the order they were typed
  let waiting = 0;
  let suggested = ""; // searched for while the box is empty, so that typing starts afresh
  const list = h("ul.options", { id, role: "listbox", "aria-label": "Matches", tabindex: -1 });
  const hint = h("p.muted.small", { role: "status" });
  const input = h("input", {
    role: "combobox",
    "aria-controls": id,
    autocomplete: "off",
    maxlength: longest,
    placeholder,
    oninput: () => {
      clearTimeout(timer);
      latest = null;
      timer = setTimeout(look, PAUSE_MS);
    },
    onkeydown,
  });

  const typed = () => input.value.trim() || suggested;

  function look() {
    clearTimeout(timer);
    const text = typed();
    const mine = (text ? search(text) : Promise.resolve([])).then(
      (items) =>
        mine === latest &&
        show(
          items,
          text && (items.length ? "Pick one with a click, or with ↓ and Enter." : nothing),
        ),
      (error) => mine === latest && show([], error.message),
    );
    return (latest = mine);
  }

  function show(items, remark) {
    [found, active, hint.textContent, shownFor] = [items, 0, remark, typed()];
    draw();
  }

  function draw() {
    const option = (item, index) =>
      h(
        "li",
        {
          id: `${id}-${index}`,
          role: "option",
          "aria-selected": index === active,
          onclick: () => take(item),
        },
        h("span.grow", named(item)),
        (item.remark || item.patients !== undefined) &&
          h("span.number", item.remark || counted(item.patients, "patient")),
      );
    fill(list, found.map(option)).hidden = !found.length;
    input.ariaExpanded = found.length > 0;
    input.setAttribute("aria-activedescendant", found.length ? `${id}-${active}` : "");
  }

  function clear() {
    clearTimeout(timer);
    input.value = suggested = "";
    latest = null;
    show([], "");
  }

  function take(item) {
    clear();
    input.focus();
    choose(item);
  }

  /** Enter came before the matches. The box is free at once, and what is typed next stays. */
  function takeWhenFound(text) {
    const matches = search(text).catch((error) => error);
    clear();
    waiting++;
    picks = picks.then(async () => {
      const items = await matches;
      waiting--;
      if (items.length) choose(items[0]);
      else [input.value, hint.textContent] = [input.value || text, items.message ?? nothing];
    });
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      active = (active + step + found.length) % found.length;
      draw();
      list.children[active].scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && (typed() || waiting)) {
      event.preventDefault();
      if (typed() === shownFor && found.length) take(found[active]);
      else if (typed()) takeWhenFound(typed());
    }
  }

  draw();
  return {
    element: h(".stack.tight", h("label", label, input), list, hint),
    suggest(text) {
      suggested = text.trim();
      look();
    },
  };
}
