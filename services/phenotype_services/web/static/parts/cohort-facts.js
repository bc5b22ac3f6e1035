// A built cohort in short: its size, its outcome and who is in it.

import { path } from "./api.js";
import { attrition } from "./attrition.js";
import { inWords, learnNames, withoutKeys } from "./code-names.js";
import { h } from "./dom.js";
import { count, percent, when } from "./format.js";
import { figures } from "./widgets.js";

/** Call it before `cohortFacts`, so that codes show by name. */
export function learnCohortNames(cohorts) {
  return learnNames(
    cohorts.flatMap((each) => [each.outcome?.text, ...each.attrition.map(({ step }) => step)]),
  );
}

export function cohortFacts({ patients, outcome, attrition: steps, built_at, dataset, notes }) {
  const cases = outcome?.positive_patients;
  return [
    figures(
      ["Patients", count(patients)],
      cases !== undefined && [
        "With the outcome",
        count(cases),
        cases &&
          outcome.labelled_patients &&
          `${percent(cases / outcome.labelled_patients)} of those followed up`,
      ],
    ),
    h(
      "p",
      h("span.muted", "Outcome: "),
      inWords(outcome?.text ?? "none, so proposals go by meaning and coverage alone"),
    ),
    notes.map((note) => h("p.notice.warn.small", withoutKeys(note))),
    h(".stack.tight", h("h3.eyebrow", "Who is in it"), attrition(steps)),
    h("p.muted.small", "Built from ", h("a", { href: path`/data?dataset=${dataset}` }, dataset), " on ", when(built_at)),
  ];
}
