// What a draft or version changes, and what that does to a cohort.

import { get, path } from "../parts/api.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { change, count, counted, measure, words } from "../parts/format.js";
import { badge, card, figures } from "../parts/widgets.js";
import { cohortCountsCard } from "./cohort-counts.js";
import { codeTable } from "./definition.js";
import { onCohort } from "./on-cohort.js";

const METRICS = { auroc: "Validation AUC", r2: "Validation R²", concordance: "Concordance" };

export function changesCard({ before, same_meaning, added, removed, kept, changed }, title) {
  const rows = [
    ...added.map((row) => ({ ...row, how: "added" })),
    ...removed.map((row) => ({ ...row, how: "removed" })),
  ];
  if (!before)
    return (
      rows.length > 0 &&
      card(["Its codes ", h("span.muted.small", `${rows.length}, all new`)], codeTable(rows))
    );
  return card(
    title ?? `What changed since ${before}`,
    h(
      "p.muted",
      same_meaning
        ? "It selects the same patients."
        : rows.length + kept > 0 &&
            `${counted(added.length, "code")} added, ${removed.length} removed, ${kept} kept.`,
    ),
    rows.length > 0 && codeTable(rows, ["Change", ({ how }) => badge(how)]),
    changed.map(difference),
  );
}

/** Both sides of one setting. A line that the other side lacks is marked. */
function difference({ what, before, after }) {
  const [old, now] = [before, after].map((value) => String(value ?? "").split("\n").filter(Boolean));
  const named = ["cohort", "rule"].includes(what) ? learnNames([...old, ...now]) : null;
  const side = (label, lines, others, mark) => {
    const unmatched = [...others];
    const line = (text) => {
      const twin = unmatched.indexOf(text);
      if (twin >= 0) unmatched.splice(twin, 1);
      const element = h(twin < 0 ? mark : "div", text);
      named?.then(() => fill(element, inWords(text)));
      return element;
    };
    const content = lines.length ? lines.map(line) : h("div.muted", "–");
    return h("", h("p.muted.small", label), h(".prose", content));
  };
  return h(
    ".stack.tight.changed",
    h("h3", words(what)),
    h(".sides", side("Before", old, now, "del"), side("After", now, old, "ins")),
  );
}

/** `since` is what it is compared with, if anything. */
export async function impactCard(entry, cohorts, since) {
  if (entry.kind === "cohort") return cohortCountsCard(entry, since);
  return onCohort("Its impact", cohorts, entry.cohort, async (cohort) =>
    impact(await get(path`library/${entry.ref}/impact`, { cohort, since }), entry.kind, since),
  );
}

function impact(
  { patients, before_patients, after_patients, gained_patients, lost_patients, models },
  kind,
  since,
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
  const counts = since
    ? [
        ["Patients", count(after_patients), `${count(before_patients)} before, ${whole}`],
        ["Gained", count(gained_patients)],
        ["Lost", count(lost_patients)],
      ]
    : [["Patients", count(after_patients), whole]];
  return figures(...(kind === "model" ? models.flatMap(moved) : counts), ...models.map(line));
}
