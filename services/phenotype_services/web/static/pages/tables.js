// Tables: a cohort's Table 1 and its incidence, to read here or to download.

import { get, me, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { card, empty, heading, later, select, table } from "../parts/widgets.js";

const CROSSINGS = [
  ["", "Year, age and sex, each alone"],
  ["age,sex", "Age and sex together"],
  ["year,sex", "Year and sex together"],
  ["year,age", "Year and age together"],
  ["year,age,sex", "All three together"],
];

export default async function show(main) {
  const { cohorts } = await get("cohorts");
  const title = heading("Tables", "Who is in a cohort, and how often its outcome happens.");
  if (cohorts.length === 0) {
    fill(main, title, empty("There is no cohort yet", "Your data team builds the first one."));
    return;
  }
  const names = cohorts.map(({ name }) => [name, name]);
  const asked = new URLSearchParams(location.search);
  const choice = (name, options) => select({ name }, options, asked.get(name));
  const cohort = choice("cohort", names);
  const against = choice("against", [["", "By outcome"], ...names]);
  const by = choice("by", CROSSINGS);
  const exact = h("input", { type: "checkbox" });
  const [baseline, rates] = [h(""), h("")];

  function load(place, name, query) {
    const search = new URLSearchParams([...query, ["exact", exact.checked]]);
    const answer = get(`${path`cohorts/${cohort.value}/${name}`}?${search}`);
    const file = `${cohort.value}-${name}${exact.checked ? "-exact" : ""}`;
    fill(place, later(answer.then((printed) => sheet(printed, file))));
  }

  function update({ target }) {
    if (against.value === cohort.value) against.value = "";
    for (const option of against.options) option.disabled = option.value === cohort.value;
    if (target !== by) load(baseline, "table1", against.value ? [["against", against.value]] : []);
    const strata = by.value.split(",").filter(Boolean);
    if (target !== against) load(rates, "incidence", strata.map((name) => ["by", name]));
    const chosen = [cohort, against, by].filter(({ value }) => value);
    const search = new URLSearchParams(chosen.map(({ name, value }) => [name, value]));
    history.replaceState(null, "", `?${search}`);
  }

  for (const control of [cohort, against, by, exact]) control.addEventListener("change", update);
  fill(
    main,
    title,
    h(
      ".row",
      h("label", "Cohort", cohort),
      me.patient_level && h("label.inline", exact, "Exact counts, which must not be passed on"),
    ),
    card("Table 1", h(".row", h("label", "Compare", against)), baseline),
    card("Incidence", h(".row", h("label", "Break down by", by)), rates),
  );
  update({});
}

function sheet({ sheet: { title, header, rows, notes }, markdown, csv }, file) {
  const columns = header.map((name, n) => [name, (row) => row[n], n > 1 ? "number" : null]);
  const download = (label, text, ending) =>
    h(
      "button.small",
      { "aria-label": `Download ${label} of ${title}`, onclick: () => save(text, file + ending) },
      `Download ${label}`,
    );
  return [
    table(rows, columns),
    h("p.muted.small", notes.join(" ")),
    h(".row", download("Markdown", markdown, ".md"), download("CSV", csv, ".csv")),
  ];
}

function save(text, download) {
  h("a", { href: URL.createObjectURL(new Blob([text])), download }).click();
}
