// What a draft or version changes, and what that does to a cohort.

import { get, path } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { change, count, counted, measure, words } from "../parts/format.js";
import { badge, card, figures, table } from "../parts/widgets.js";
import { codeTable } from "./definition.js";
import { onCohort } from "./on-cohort.js";

const METRICS = { auroc: "Validation AUC", r2: "Validation R²", concordance: "Concordance" };

export function changesCard({ before, same_meaning, added, removed, kept, changed }) {
  const rows = [
    ...added.map((row) => ({ ...row, how: "added" })),
    ...removed.map((row) => ({ ...row, how: "removed" })),
  ];
  if (!before)
    return (
      rows.length > 0 &&
      card(["Its codes ", h("span.muted.small", `${rows.length}, all new`)], codeTable(rows))
    );
  const text = (key) => (row) => h("span.prose", String(row[key] ?? "") || "–");
  return card(
    `What changed since ${before}`,
    h(
      "p.muted",
      same_meaning
        ? "It selects the same patients."
        : rows.length + kept > 0 &&
            `${counted(added.length, "code")} added, ${removed.length} removed, ${kept} kept.`,
    ),
    rows.length > 0 && codeTable(rows, ["Change", ({ how }) => badge(how)]),
    changed.length > 0 &&
      table(changed, [
        ["Setting", ({ what }) => words(what)],
        ["Before", text("before"), "muted"],
        ["Now", text("after")],
      ]),
  );
}

export function impactCard(entry, cohorts) {
  return onCohort("Its impact", cohorts, entry.cohort, async (cohort) =>
    impact(await get(path`library/${entry.ref}/impact`, { cohort }), entry),
  );
}

function impact(
  { patients, before_patients, after_patients, gained_patients, lost_patients, models },
  { kind, versions },
) {
  const line = ({ ref, metric, before, after }) => [
    METRICS[metric],
    change(before, after, measure),
    ref ? `of ${ref}` : "of a model of all concepts",
  ];
  const moved = ({ raised_patients, lowered_patients }) => [
    ["Score rises for", count(raised_patients), "patients"],
    ["Score falls for", count(lowered_patients), "patients"],
  ];
  const whole = `of ${count(patients)} in the cohort`;
  const counts = versions.length
    ? [
        ["Patients", count(after_patients), `${count(before_patients)} before, ${whole}`],
        ["Gained", count(gained_patients)],
        ["Lost", count(lost_patients)],
      ]
    : [["Patients", count(after_patients), whole]];
  return figures(...(kind === "model" ? models.flatMap(moved) : counts), ...models.map(line));
}
