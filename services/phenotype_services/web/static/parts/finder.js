// Search as you type: a combobox whose options are codes or features.

import { fill, h } from "./dom.js";
import { counted, named } from "./format.js";

const PAUSE_MS = 120;
let made = 0;

/** `search(text)` gives a promise of `{name, code, patients}`; `choose` receives one of them. */
export function finder({
  label,
  search,
  choose,
  placeholder = "Type a word or a code",
  nothing = "Nothing in this cohort matches. Try another word.",
  longest = 200,
}) {
  const id = `options-${++made}`;
  let [found, active, timer, latest] = [[], 0, null, null];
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

  function look() {
    clearTimeout(timer);
    const text = input.value.trim() || suggested;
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
    [found, active, hint.textContent] = [items, 0, remark];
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
        item.patients !== undefined && h("span.number", counted(item.patients, "patient")),
      );
    fill(list, found.map(option)).hidden = !found.length;
    input.ariaExpanded = found.length > 0;
    input.setAttribute("aria-activedescendant", found.length ? `${id}-${active}` : "");
  }

  function take(item) {
    input.value = suggested = "";
    latest = null;
    show([], "");
    input.focus();
    choose(item);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      active = (active + step + found.length) % found.length;
      draw();
      list.children[active].scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && (input.value.trim() || suggested)) {
      event.preventDefault();
      await (latest ?? look()); // never take a match of what was typed before
      if (found.length) take(found[active]);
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
