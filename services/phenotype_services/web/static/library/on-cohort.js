// A card whose content is worked out on a cohort or a dataset that the reader chooses.

import { fill, h } from "../parts/dom.js";
import { later, select } from "../parts/widgets.js";

export const onCohort = (...rest) => onChosen("cohort", ...rest);

/** `content(name)` gives a promise of what to show. */
export function onChosen(noun, title, choices, preferred, content) {
  if (!choices.length) return null;
  const body = h("");
  const choose = (name) => fill(body, later(content(name)));
  const picker = cohortPicker(choices, preferred, {
    class: "small",
    "aria-label": `${title}: ${noun}`,
    onchange: () => choose(picker.value),
  });
  choose(picker.value);
  return h(
    "section.card",
    h(".row.apart", h("h2", title), h(".row.small.muted", `in the ${noun}`, picker)),
    body,
  );
}

export function cohortPicker(cohorts, preferred, attributes = { name: "cohort" }) {
  return select(
    attributes,
    cohorts.map(({ name }) => [name, name]),
    preferred,
  );
}
