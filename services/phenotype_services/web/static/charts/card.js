// A definition's chart reviews in the browser, and the way to plan and start one.

import { isPhenotype } from "../library/kinds.js";
import { cohortPicker } from "../library/on-cohort.js";
import { get, may, me, path, post } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { count, counted, percent } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { card, later, table } from "../parts/widgets.js";

export function chartsCard(entry, cohorts) {
  if (!me.patient_level || !isPhenotype(entry.kind)) return null;
  const line = ({ review, charts, judged_charts, finished_at }) =>
    h(
      "p",
      h("a", { href: path`/charts/${review}` }, `Review ${review}`),
      `: ${count(judged_charts)} of ${counted(charts, "chart")} judged`,
      finished_at && ", finished",
    );
  const content = ({ reviews }) => {
    const onclick = () => planDialog(entry, cohorts, reviews.length);
    return [
      reviews.length ? reviews.map(line) : h("p.muted", "No review has been started."),
      may("curator") && cohorts.length > 0 && h(".row", h("button", { onclick }, "Plan a review")),
    ];
  };
  return card("Read charts", later(get(path`library/${entry.ref}/chart-reviews`).then(content)));
}

function planDialog(entry, cohorts, seed) {
  const address = path`library/${entry.ref}`;
  const design = ({ cohort, margin, sensitivity }) => ({
    cohort,
    seed,
    margin: margin / 100,
    expect_sensitivity: sensitivity / 100,
  });
  const submit = async (values) => {
    const asked = { ...design(values), repeat: values.repeat / 100 };
    const { review } = await post(`${address}/chart-reviews`, asked);
    location.assign(path`/charts/${review}`);
  };
  const number = (label, name, value, min, max) =>
    field(label, name, { type: "number", required: true, value, min, max });
  const plan = h("", { "aria-live": "polite" });
  const element = dialog(
    { title: "Plan a chart review", confirm: "Draw the charts", submit },
    h("label", "Cohort", cohortPicker(cohorts, entry.cohort)),
    number("Sensitivity to within ± (percentage points)", "margin", 10, 1, 49),
    number("The sensitivity that you expect (%)", "sensitivity", 70, 1, 99),
    number("Repeated by a second reviewer (%)", "repeat", 20, 0, 100),
    plan,
  );
  const replan = () => {
    const values = Object.fromEntries(new FormData(element.querySelector("form")));
    fill(plan, later(post(`${address}/chart-plan`, design(values)).then(planned)));
  };
  element.addEventListener("change", ({ target }) => target.name !== "repeat" && replan());
  replan();
}

function planned({ charts, margin, strata }) {
  return [
    h("p", h("strong", counted(charts, "chart")), ` should give ±${percent(margin)}.`),
    table(strata, [
      ["Stratum", (row) => row.stratum],
      ["Patients", (row) => count(row.patients), "number"],
      ["Charts", (row) => count(row.drawn_patients), "number"],
    ]),
  ];
}
