// How a definition did against true labels: overall, on held-out patients, and by age and sex.

import { h } from "../parts/dom.js";
import { count, percent } from "../parts/format.js";
import { card, table } from "../parts/widgets.js";

const MEASURES = { sensitivity: "Sensitivity", specificity: "Specificity", ppv: "PPV", npv: "NPV" };

export function validationCard({ validations }) {
  return validations.length > 0 && card("Validation", h(".stack", validations.map(result)));
}

function result(found) {
  const cells = [
    ["Found", found.true_positives, found.false_positives],
    ["Not found", found.false_negatives, found.true_negatives],
  ];
  const rows = [
    { ...found, title: "All" },
    { ...found.held_out, title: "Held out" },
    ...found.groups.map((group) => ({ ...group, title: `${group.by} ${group.group}` })),
  ];
  return [
    h(
      "p.muted",
      `Against true labels ${found.population ? `in the ${found.population}` : "at another site"}, `,
      `${found.date}, with 95% intervals. No session learns from the held-out patients.`,
    ),
    table(cells, [
      ["Patients", (row) => row[0]],
      ["Cases", (row) => count(row[1]), "number"],
      ["Non-cases", (row) => count(row[2]), "number"],
    ]),
    table(rows, [
      ["Group", (row) => row.title],
      ...Object.entries(MEASURES).map(([key, title]) => [
        title,
        (row) => interval(row[key]),
        "number",
      ]),
    ]),
  ];
}

function interval({ estimate, lower, upper }) {
  if (lower == null) return "–";
  const ends = h("div.muted.small", `${percent(lower)} to ${percent(upper)}`);
  return [estimate != null && percent(estimate), ends];
}
