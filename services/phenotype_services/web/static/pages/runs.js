// Runs: each pipeline's state, and the report that it left.

import { LOAD_COLUMNS } from "../data/loads.js";
import { get, me } from "../parts/api.js";
import { attrition } from "../parts/attrition.js";
import { learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { change, count, counted, fixed, percent, when, words } from "../parts/format.js";
import { badge, empty, figures, heading, table } from "../parts/widgets.js";

const REFRESH_MS = 5000;
const OUTPUTS_IN_SIGHT = 4;
const UNFINISHED = {
  running: "It is still running. This page updates by itself.",
  crashed: "Its process ended before it finished. The next run finishes the job.",
  failed: "It failed. Your data team can read the cause with “phenoloop runs”.",
};
const OUTPUTS = {
  dataset: "the dataset",
  cohort: "the cohort",
  members: "the generated cohorts in",
  scores: "the scores in",
  site: "the site in",
};

export default async function show(main) {
  const list = h(".stack.tight");
  let shown;

  async function draw({ runs, schedules }) {
    if (JSON.stringify([runs, schedules]) === shown) return;
    await learnNames(
      runs
        .flatMap(({ report }) => report?.cohorts ?? [report])
        .flatMap((part) => part?.cohort?.attrition.map(({ step }) => step) ?? []),
    );
    const open = shown
      ? [...list.querySelectorAll("details[open]")].map(({ id }) => id)
      : [`run-${runs[0]?.id}`];
    shown = JSON.stringify([runs, schedules]);
    const how =
      "Your data team starts one with “phenoloop run”, or each night with “phenoloop schedule”.";
    const cards = h(".stack.tight", runs.map(runCard));
    for (const part of cards.querySelectorAll("details")) part.open = open.includes(part.id);
    fill(
      list,
      schedules.map(scheduleLine),
      runs.length ? cards : empty("No pipeline has run yet", how),
    );
  }

  await draw(await get("runs"));
  fill(
    main,
    heading(
      "Runs",
      "Pipelines load new data, rebuild a cohort and score it with an approved model.",
    ),
    list,
  );
  const lost = h("p.notice.warn", { role: "status" });
  list.before(lost);
  setInterval(async () => {
    if (!document.hidden)
      lost.textContent = await get("runs")
        .then(draw)
        .then(
          () => "",
          (error) => error.message,
        );
  }, REFRESH_MS);
}

function pipelineName(path) {
  return h("strong", { title: path }, path.split("/").slice(-2).join("/"));
}

function scheduleLine({ pipeline, due_at, overdue }) {
  if (!overdue) return h("p.muted", pipelineName(pipeline), " is due on ", when(due_at), ".");
  return h(
    "p.notice.bad",
    { role: "alert" },
    pipelineName(pipeline),
    " is overdue: the run of ",
    when(due_at),
    " has not started. Ask your data team to check “phenoloop worker”.",
  );
}

function outputsOf({ id, state, outputs }) {
  if (!outputs) return null;
  const sentence = (lead, changed) => {
    const those = outputs.filter((each) => each.changed === changed);
    const named = those.map(({ kind, name }) => `${OUTPUTS[kind]} ${name}`);
    return named.length ? `${lead}: ${named.join(", ")}. ` : "";
  };
  const unsure = state === "running" ? "Working on" : "May have changed";
  const said = sentence("Changed", true) + sentence(unsure, null);
  const all = h("p", said, `No ${said && "other "}output changed.`);
  const touched = outputs.filter(({ changed }) => changed !== false).length;
  if (touched <= OUTPUTS_IN_SIGHT) return all;
  const key = `run-${id}-outputs`;
  return h("details", { id: key }, h("summary", { "data-key": key }, `Its ${touched} outputs`), all);
}

function notesOf({ id, notes }) {
  if (!notes.length) return null;
  if (notes[0].text === null)
    return h(
      "p.notice",
      `It left ${notes.length === 1 ? "a note" : `${notes.length} notes`}, which may hold exact counts. `,
      `Your data team can read ${notes.length === 1 ? "it" : "them"} with “phenoloop runs ${id}”.`,
    );
  const line = ({ step, text }) => h("p.prose", h("strong", words(step), ": "), text);
  return h(".notice.stack.tight", notes.map(line));
}

function runCard(run) {
  const { id, pipeline, state, as_of, started_at, finished_at, report, error, user } = run;
  const who = user && ` · by ${run.scheduled ? "the schedule of " : ""}${user}`;
  const seconds = finished_at && (new Date(finished_at) - new Date(started_at)) / 1000;
  const took =
    finished_at && ` · took ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`}`;
  return h(
    "details.card.run",
    { id: `run-${id}` },
    h(
      "summary",
      { "data-key": id },
      badge(state),
      " ",
      pipelineName(pipeline),
      h("span.muted", as_of && ` as of ${as_of}`, " · ", when(started_at), who, took),
    ),
    h(
      ".stack",
      state !== "completed" &&
        h("p.notice.prose", { class: state !== "running" && "bad" }, error ?? UNFINISHED[state]),
      outputsOf(run),
      notesOf(run),
      report && reportOf(report, id),
    ),
  );
}

/** One of the many cohorts of a pipeline: a line, which unfolds. */
function listed(part, id) {
  const { out, cohort, model, warnings } = part;
  const about = [counted(cohort.patients, "patient"), model?.ref, out].filter(Boolean);
  return h(
    "details.listed",
    { id },
    h(
      "summary",
      { "data-key": id },
      h("strong", cohort.name),
      h("span.muted", ` · ${about.join(" · ")} `),
      warnings.length > 0 && h("span.badge.warn", counted(warnings.length, "warning")),
    ),
    figuresOf(part),
  );
}

function figuresOf({ cohort, model, concepts, scores, warnings }) {
  const moved = (before, after, write) =>
    before == null ? write(after) : change(before, after, write);
  return h(
    ".stack",
    warnings.map((text) => h("p.notice.warn", text)),
    figures(
      cohort && [`Patients in ${cohort.name}`, count(cohort.patients)],
      model && ["Model", model.ref],
      scores && [
        "Mean score",
        moved(scores.previous_mean, scores.mean, (mean) => mean?.toPrecision(2) ?? "–"),
      ],
      scores?.stability_index != null && [
        "Shift in scores",
        fixed(scores.stability_index),
        "population stability index",
      ],
    ),
    h(
      ".halves",
      cohort &&
        h(".stack.tight", h("h2.eyebrow", "Who is in the cohort"), attrition(cohort.attrition)),
      concepts.length > 0 &&
        table(concepts, [
          ["Concept", ({ name }) => name],
          ["Patients", ({ patients }) => count(patients), "number"],
          [
            "Prevalence",
            (row) => moved(row.previous_prevalence, row.prevalence, percent),
            "number",
          ],
        ]),
    ),
  );
}

function reportOf(report, run) {
  const { loads, cohorts } = report;
  return h(
    ".stack",
    me.patient_level &&
      me.min_cell > 1 &&
      h("p.muted.small", `A report rounds counts to tens, and hides those under ${me.min_cell}.`),
    cohorts
      ? h("", cohorts.map((part, place) => listed(part, `run-${run}-${place}`)))
      : figuresOf(report),
    loads.length > 0 &&
      table(loads, [
        ["Dataset", ({ name }) => name],
        ["Events", ({ events }) => count(events), "number"],
        ...LOAD_COLUMNS,
      ]),
  );
}
