// Runs: each pipeline's state, and the report that it left.

import { get } from "../parts/api.js";
import { attrition } from "../parts/attrition.js";
import { learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { change, count, fixed, percent, when } from "../parts/format.js";
import { badge, empty, figures, heading, table } from "../parts/widgets.js";

const REFRESH_MS = 5000;
const NO_REPORT = {
  running: "It is still running. This page updates by itself.",
  crashed:
    "Its process ended before it finished. The last good outputs stand, and the next run finishes the job.",
  failed:
    "It failed, and the last good outputs stand. Your data team can read the cause with “phenoloop runs”.",
};

export default async function show(main) {
  const list = h(".stack.tight");
  let shown;

  async function draw({ runs }) {
    if (JSON.stringify(runs) === shown) return;
    await learnNames(
      runs.flatMap(({ report }) => report?.cohort?.attrition.map(({ step }) => step) ?? []),
    );
    const open = shown
      ? [...list.querySelectorAll("details[open]")].map(({ id }) => id)
      : [`run-${runs[0]?.id}`];
    shown = JSON.stringify(runs);
    const how =
      "Your data team starts one with “phenoloop run”, or each night with “phenoloop schedule”.";
    fill(
      list,
      runs.length
        ? runs.map((run) => runCard(run, open.includes(`run-${run.id}`)))
        : empty("No pipeline has run yet", how),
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

function runCard({ id, pipeline, state, as_of, started_at, finished_at, report, error }, open) {
  const seconds = finished_at && (new Date(finished_at) - new Date(started_at)) / 1000;
  const took =
    finished_at && ` · took ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`}`;
  return h(
    "details.card.run",
    { id: `run-${id}`, open },
    h(
      "summary",
      { "data-key": id },
      badge(state),
      " ",
      h("strong", { title: pipeline }, pipeline.split("/").slice(-2).join("/")),
      h("span.muted", as_of && ` as of ${as_of}`, " · ", when(started_at), took),
    ),
    report
      ? reportOf(report)
      : h("p.notice.prose", { class: state !== "running" && "bad" }, error ?? NO_REPORT[state]),
  );
}

function reportOf({ loads, cohort, model, concepts, scores, warnings }) {
  const moved = (before, after, write) =>
    before == null ? write(after) : change(before, after, write);
  const rejected = ({ rejected_events }) =>
    Object.entries(rejected_events).map(([reason, events]) =>
      h("p", `${reason}: ${count(events)}`),
    );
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
        h(".stack.tight", h("h3.eyebrow", "Who is in the cohort"), attrition(cohort.attrition)),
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
    loads.length > 0 &&
      table(loads, [
        ["Dataset", ({ name }) => name],
        ["Events", ({ events }) => count(events), "number"],
        ["Added", ({ added_events }) => count(added_events), "number"],
        ["Replaced", ({ replaced_events }) => count(replaced_events), "number"],
        ["Rejected", rejected],
      ]),
  );
}
