// A card whose content is worked out on a cohort that the reader chooses.

import { fill, h } from "../parts/dom.js";
import { later, select } from "../parts/widgets.js";

/** `content(name)` gives a promise of what to show. */
export function onCohort(title, cohorts, preferred, content) {
  if (!cohorts.length) return null;
  const body = h("");
  const choose = (name) => fill(body, later(content(name)));
  const picker = cohortPicker(cohorts, preferred, {
    class: "small",
    "aria-label": `${title}: cohort`,
    onchange: () => choose(picker.value),
  });
  choose(picker.value);
  return h(
    "section.card",
    h(".row.apart", h("h2", title), h(".row.small.muted", "in the cohort", picker)),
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
