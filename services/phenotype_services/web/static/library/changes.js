// What a draft or version changes, and what that does to a cohort.

import { get, path } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { change, count, counted, fixed, words } from "../parts/format.js";
import { badge, card, figures, table } from "../parts/widgets.js";
import { codeTable } from "./definition.js";
import { onCohort } from "./on-cohort.js";

const METRICS = { auroc: "validation AUC", r2: "validation R²" };

export function changesCard({ before, same_meaning, added, removed, kept, changed }) {
  const rows = [...added.map((row) => ({ ...row, how: "added" })), ...removed.map((row) => ({ ...row, how: "removed" }))];
  if (!before) return rows.length > 0 && card(["Its codes ", h("span.muted.small", `${rows.length}, all new`)], codeTable(rows));
  const text = (key) => (row) => h("span.prose", String(row[key] ?? "") || "–");
  return card(
    `What changed since ${before}`,
    h("p.muted", same_meaning ? "It selects the same patients." : rows.length + kept > 0 && `${counted(added.length, "code")} added, ${removed.length} removed, ${kept} kept.`),
    rows.length > 0 && codeTable(rows, ["Change", ({ how }) => badge(how)]),
    changed.length > 0 && table(changed, [["Setting", ({ what }) => words(what)], ["Before", text("before"), "muted"], ["Now", text("after")]]),
  );
}

export function impactCard(entry, cohorts) {
  return onCohort("Its impact", cohorts, entry.origin.cohort, async (cohort) => impact(await get(path`library/${entry.ref}/impact`, { cohort })));
}

function impact({ patients, before_patients, after_patients, gained_patients, lost_patients, models }) {
  const model = ({ ref, metric, before, after }) => [`${ref}: ${METRICS[metric]}`, before == null ? fixed(after) : change(before, after)];
  return figures(
    after_patients !== undefined && ["Patients", before_patients === 0 ? count(after_patients) : change(before_patients, after_patients, count), `of ${count(patients)} in the cohort`],
    before_patients && ["Gained", count(gained_patients)],
    before_patients && ["Lost", count(lost_patients)],
    ...models.map(model),
  );
}
