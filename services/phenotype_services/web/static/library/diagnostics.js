// Whom a definition finds in a cohort: by year, age and sex, by code, and beside other concepts.

import { get, path } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { count, counted, named, percent } from "../parts/format.js";
import { bar, table } from "../parts/widgets.js";
import { onCohort } from "./on-cohort.js";
import { roleColumn } from "./roles.js";

const OVERLAPS = 5;

export function diagnosticsCard(entry, cohorts) {
  return onCohort("Whom it finds", cohorts, entry.cohort, async (cohort) => {
    const { definitions } = await get(path`library/${entry.ref}/diagnostics`, { cohort });
    return diagnostics(definitions[0]);
  });
}

function diagnostics({ patients, found_patients, prevalence, groups, codes, overlaps }) {
  const most = Math.max(...groups.map((group) => group.prevalence), 0.001);
  const line = ({ group, prevalence }) =>
    h("li", h("span.grow", group), h("span.number", percent(prevalence)), bar(prevalence / most));
  const by = ([key, some]) =>
    h(".stack.tight", h("h3.eyebrow", `By ${key}`), h("ul.bars", some.map(line)));
  const fold = (title, rows, columns) =>
    rows.length > 0 && h("details", h("summary", title), table(rows, columns));
  return [
    h(
      "p",
      h("strong", counted(found_patients, "patient")),
      ` of ${count(patients)}`,
      prevalence != null && `, or ${percent(prevalence)}`,
    ),
    h(".halves", [...Map.groupBy(groups, (group) => group.by)].map(by)),
    fold("What each code adds", codes, [
      ...roleColumn(codes),
      ["Code", named],
      ["Patients", (code) => count(code.patients), "number"],
      ["Lost without it", (code) => count(code.lost_patients), "number"],
      ...(codes.some((code) => code.gained_patients !== 0)
        ? [["Gained without it", (code) => count(code.gained_patients), "number"]]
        : []),
    ]),
    fold("Who also has another concept", overlaps.slice(0, OVERLAPS), [
      ["Concept", ({ ref }) => h("a", { href: path`/library/${ref}` }, ref)],
      ["Patients", (overlap) => count(overlap.patients), "number"],
      ["Share", ({ share }) => percent(share), "number"],
    ]),
  ];
}
