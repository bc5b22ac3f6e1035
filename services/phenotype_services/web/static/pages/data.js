// Data: what each dataset holds, how fresh it is, and how well its loads went.

import { LOAD_COLUMNS } from "../data/loads.js";
import { monthName, monthsCard } from "../data/months.js";
import { get, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { count, counted, percent, when, words } from "../parts/format.js";
import { card, empty, facts, figures, heading, later, select, table } from "../parts/widgets.js";

const DAY_MS = 86_400_000;

export default async function show(main) {
  const { datasets } = await get("datasets");
  const lead = "What each dataset holds, and how fresh it is.";
  if (!datasets.length) {
    const how = "Your data team loads the first one, with “phenoloop ingest”.";
    return fill(main, heading("Data", lead), empty("There is no dataset yet", how));
  }
  const body = h("");
  const draw = () => {
    const report = datasets.find(({ name }) => name === picker.value);
    history.replaceState(null, "", path`?dataset=${report.name}`);
    const parts = ["overview", "months"].map((part) => get(path`datasets/${report.name}/${part}`));
    fill(body, later(Promise.all(parts).then((found) => cards(report, ...found)), "Reading it…"));
  };
  const picker = select(
    { onchange: draw },
    datasets.map(({ name }) => [name, name]),
    new URLSearchParams(location.search).get("dataset"),
  );
  draw();
  return fill(main, heading("Data", lead, h("label.inline", "Dataset", picker)), body);
}

function ago(iso) {
  const days = Math.trunc((Date.parse(iso) - Date.now()) / DAY_MS);
  const [size, unit] = [[365.25, "year"], [30.44, "month"]].find(([n]) => Math.abs(days) >= 2 * n) ?? [1, "day"];
  if (!days) return "within the last day";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(days / size), unit);
}

function cards(report, overview, monthly) {
  const { patients, events, dated, data_start, data_end, created_at, revision } = report;
  return [
    card(
      report.name,
      figures(
        ["Patients", count(patients)],
        ["Events", count(events)],
        dated && ["Covers from", data_start],
        dated && ["Covers up to", data_end, ago(data_end)],
        ["Last loaded", created_at.slice(0, 10), `${ago(created_at)}; revision ${revision}`],
      ),
      holds(report, overview),
    ),
    monthsCard(report, monthly),
    systemsCard(report, monthly),
    h(".columns", loadsCard(overview), cohortsCard(overview)),
  ];
}

function holds({ patients }, { known, details, states_observation }) {
  const some = (value) =>
    value === 0 ? "None" : `${counted(value, "patient")}${value && patients ? ` (${percent(value / patients)})` : ""}`;
  return facts([
    ["Birth dates", some(known.birth_date)],
    ["Sex", some(known.sex)],
    ["Deaths", some(known.death_date)],
    ["Observation", states_observation ? "In stated periods" : "From each patient’s first event"],
    ["Events also have", details.map((key) => words(key).toLowerCase()).join(", ")],
  ]);
}

function systemsCard({ systems, dated }, monthly) {
  const rows = Object.entries(systems).map(([system, figures]) => ({ system, ...figures }));
  const part = (key) => (row) =>
    row[key] && row.events ? `${count(row[key])} (${percent(row[key] / row.events)})` : count(row[key]);
  const latest = (row) => {
    const last = monthly.systems.find(({ system }) => system === row.system)?.months.at(-1);
    return last ? monthName(last.month) : "–";
  };
  const unknown = rows.flatMap((row) => (row.unknown_codes < row.codes ? row.commonest_unknown : []));
  const columns = [
    ["System", (row) => row.system],
    ["Events", (row) => count(row.events), "number"],
    ["Codes", (row) => count(row.codes), "number"],
    ["Codes with no name", (row) => count(row.unknown_codes), "number"],
    ["Their events", part("unknown_events"), "number"],
    rows.some((row) => row.unmapped_events !== 0) && ["Drugs with no ingredient", part("unmapped_events"), "number"],
    dated && ["Latest event", latest, "number"],
  ];
  return card(
    "Code systems",
    table(rows, columns.filter(Boolean)),
    unknown.length > 0 && h("p.small", "The commonest codes with no name: ", h("code", unknown.join(", "))),
    rows.some((row) => row.unknown_codes) &&
      h("p.muted.small", "A code with no name still counts, but a search by words will not find it."),
  );
}

function loadsCard({ loads }) {
  return card("Latest loads", table(loads, [["Loaded", (load) => when(load.loaded_at)], ...LOAD_COLUMNS]));
}

function cohortsCard({ cohorts }) {
  const line = ({ cohort, patients, built_at, current }) =>
    h(
      "li",
      h(
        ".grow",
        h("a", { href: path`/?cohort=${cohort}` }, cohort),
        h("p.muted.small", `${counted(patients, "patient")}, built `, when(built_at)),
      ),
      !current && h("span.badge.warn", "Before the last load"),
    );
  return card(
    "Cohorts built on it",
    cohorts.length ? h("ul.lines", cohorts.map(line)) : h("p.muted", "None yet."),
  );
}
