// How a definition did against true labels: overall, on held-out patients, and by age and sex.

import { get, may, me, path, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { count, percent } from "../parts/format.js";
import { dialog, field, uploadName } from "../parts/forms.js";
import { card, select, table } from "../parts/widgets.js";

const MEASURES = { sensitivity: "Sensitivity", specificity: "Specificity", ppv: "PPV", npv: "NPV" };

export function validationCard(entry, cohorts, refresh) {
  const { validations, kind } = entry;
  const mayValidate = me.patient_level && may("curator") && kind !== "model";
  const open = { onclick: () => askForLabels(entry, cohorts, refresh), "data-key": "validate" };
  return (
    (validations.length > 0 || mayValidate) &&
    card(
      "Validation",
      h(".stack", validations.map(result)),
      mayValidate && h(".row", h("button", open, "Validate against true labels…")),
    )
  );
}

async function askForLabels(entry, cohorts, refresh) {
  const { datasets } = await get("datasets");
  const places = [
    ...datasets.map(({ name }) => ["dataset", name, `The dataset ${name}, on all events`]),
    ...cohorts.map(({ name }) => ["cohort", name, `The cohort ${name}, on its feature window`]),
  ];
  const submit = async ({ file, column, place }) => {
    const [key, name] = places[place];
    const query = { filename: uploadName(file), [key]: name, ...(column && { column }) };
    const address = `${path`library/${entry.ref}/validations`}?${new URLSearchParams(query)}`;
    const { notes } = await post(address, file);
    await refresh();
    if (notes.length) dialog({ title: "About your file" }, notes.map((note) => h("p", note)));
  };
  const choices = places.map(([, , label], place) => [place, label]);
  dialog(
    { title: `Validate ${entry.ref}`, confirm: "Validate", submit },
    h(
      "p.muted",
      "A table with the columns patient_id and label: 1 for a case, 0 for a non-case. Only the counts are kept, and not the file.",
    ),
    field("File", "file", { type: "file", required: true }),
    field("The labels’ column, if it has another name", "column", { maxlength: 200 }),
    h("label", "Judge its patients in", select({ name: "place", required: true }, choices)),
  );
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
