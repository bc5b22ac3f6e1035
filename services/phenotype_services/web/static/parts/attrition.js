// Who left a cohort at which rule.

import { inWords } from "./code-names.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { bar } from "./widgets.js";

export function attrition(steps) {
  const line = ({ step, patients, removed_patients, episodes }) =>
    h(
      "li",
      h(".grow", inWords(step), episodes != null && h("p.muted.small", counted(episodes, "episode"))),
      removed_patients !== 0 &&
        h("span.number.muted", removed_patients ? `−${count(removed_patients)}` : `${count(null)} removed`),
      h("strong.number", count(patients)),
      bar(patients / (steps[0].patients || 1)),
    );
  return h("ol.bars", { "aria-label": "Attrition" }, steps.map(line));
}
