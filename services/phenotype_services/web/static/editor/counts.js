// The live counts beside the form.

import { post } from "../parts/api.js";
import { attrition } from "../parts/attrition.js";
import { inWords, withoutKeys } from "../parts/code-names.js";
import { h } from "../parts/dom.js";
import { count } from "../parts/format.js";
import { figures, table } from "../parts/widgets.js";

/** A rule is counted as a cohort's only one. Its windows count from the data's last day. */
export function preview(kind, definition, dataset, needsIndex) {
  const keys = { ...definition, name: undefined, notes: undefined, references: undefined };
  const onLastDay = { index: { date: dataset.data_end }, prior_observation: 0, allow_future: true };
  const asked =
    kind === "cohort"
      ? keys
      : { include: [{ ...keys, name: "this rule" }], ...(needsIndex && dataset.dated && onLastDay) };
  return post("previews", { definition: { ...asked, dataset: dataset.name } });
}

export function counts({ patients, episodes, outcome, attrition: steps, criteria, notes }, kind) {
  const columns = [
    ["Rule", ({ key, text }) => [key.startsWith("exclude") && "Exclude: ", inWords(text)], "sentence"],
    ["Removes alone", (rule) => count(rule.removed_patients), "number"],
    ["Gained without it", (rule) => count(rule.only_patients), "number"],
  ];
  return [
    figures(
      ["Patients", count(patients)],
      episodes != null && ["Episodes", count(episodes)],
      outcome?.positive_patients !== undefined && ["With the outcome", count(outcome.positive_patients)],
    ),
    notes.map((note) => h("p.notice.warn.small", withoutKeys(note))),
    h(".stack.tight", h("h3.eyebrow", "Step by step"), attrition(steps)),
    kind === "cohort" &&
      criteria.length > 0 &&
      h(".stack.tight.small", h("h3.eyebrow", "Each rule by itself"), table(criteria, columns)),
  ];
}
