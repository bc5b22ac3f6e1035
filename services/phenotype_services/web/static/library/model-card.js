// A model's card: what it predicts, from which rules, and how well.

import { interval, lineChart } from "../parts/charts.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { h } from "../parts/dom.js";
import { count, counted, fixed, measure, named, percent, words } from "../parts/format.js";
import { card, facts, figures, table } from "../parts/widgets.js";
import { pageOf } from "./links.js";
import { survivalCard } from "./survival-curves.js";

const PARTS = { test: "test", valid: "validation" };
const KINDS = {
  binary: { of: "the odds", effect: ["odds_ratio", "Odds ratio"], metric: ["auroc", "AUROC"] },
  numeric: { of: "it", effect: ["weight", "Weight"], metric: ["r2", "R²"] },
  time_to_event: {
    of: "the hazard",
    effect: ["hazard_ratio", "Hazard ratio"],
    metric: ["concordance", "Concordance"],
  },
};

export async function modelCards(model) {
  await learnNames([model.predicts, model.index]);
  const censored = model.horizon ? ` before day ${model.horizon}` : ", who have no label";
  return [
    card(
      "What it predicts",
      model.cautions.map((text) => h("p.notice.warn", text)),
      facts([
        ["Outcome", inWords(model.predicts)],
        ["Day 0", inWords(model.index)],
        ["Codes count", model.feature_window],
        ["Trained on", model.training && counted(model.training.patients, "patient")],
        [
          "Censored",
          model.censored_share != null &&
            `${percent(model.censored_share)} of the cohort${censored}`,
        ],
        ["Test part looked at", looks(model.test_looks)],
      ]),
    ),
    card(
      `What raises and lowers ${KINDS[model.outcome].of}`,
      weights(model),
      !model.horizon &&
        model.intercept != null &&
        h("p.muted.small", `Its intercept, before any input, is ${fixed(model.intercept, 2)}.`),
    ),
    model.performance && performance(model),
    model.performance?.curves && survivalCard(model),
    rules(model.inputs.filter(({ rule }) => rule)),
  ];
}

function looks({ total, earlier }) {
  return [
    total != null && `${counted(total, "time")} for this outcome`,
    earlier != null && `${counted(earlier, "time")} before this model was made`,
  ]
    .filter(Boolean)
    .join(", ");
}

function weights({ inputs, outcome }) {
  const [effect, effectName] = KINDS[outcome].effect;
  const ofDeath = ["For death", (input) => fixed(input.death_hazard_ratio, 2), "number muted"];
  const sorted = inputs.toSorted((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const ends = (input) => (input.interval ?? []).map(outcome === "numeric" ? Number : Math.log);
  const reach =
    1.1 *
    Math.max(
      ...sorted
        .flatMap((input) => [input.weight, ...ends(input)].map(Math.abs))
        .filter(Number.isFinite),
    );
  const label = (input) => [
    input.version ? h("a", { href: pageOf(input) }, input.label) : input.label,
    input.note && h("p.muted.small", input.note),
  ];
  return table(sorted, [
    ["Input", label],
    ["Patients", (input) => (input.kind === "covariate" ? "" : count(input.patients)), "number"],
    [effectName, (input) => h("strong", fixed(input[effect], 2)), "number"],
    [
      "95% interval",
      (input) => input.interval?.map((end) => measure(end, 2)).join(" to ") ?? "–",
      "number muted",
    ],
    ["", (input) => interval(input.weight, ends(input)[0], ends(input)[1], reach)],
    ...(inputs.some((input) => "death_hazard_ratio" in input) ? [ofDeath] : []),
  ]);
}

function performance(model) {
  const { outcome, horizon, evaluated_on, out_of_time, all_codes } = model;
  const { overall, calibration, groups, without_answers } = model.performance;
  const [binary, numeric] = [outcome === "binary", outcome === "numeric"];
  const two = (value) => measure(value, 2);
  const [metric, name] = KINDS[outcome].metric;
  const [low, high] = [overall[`${metric}_low`], overall[`${metric}_high`]];
  const mean = numeric ? two : percent;
  return card(
    "How well it predicts",
    h(
      "p.muted",
      `On ${counted(overall.patients, `${PARTS[evaluated_on]} patient`)}, whom it was not trained on.`,
      evaluated_on === "valid" && " Test figures appear once it is approved.",
    ),
    figures(
      [name, two(overall[metric]), low != null && `${two(low)} to ${two(high)}`],
      binary && ["AUPRC", two(overall.auprc), `chance is ${two(overall.mean_observed)}`],
      numeric && ["Typical error", two(overall.rmse), "root mean square"],
      horizon && [
        `Risk by day ${horizon}`,
        percent(overall.mean_observed),
        `${percent(overall.mean_predicted)} predicted`,
      ],
      binary && ["Calibration slope", two(overall.calibration_slope), "1 is ideal"],
      without_answers && [
        `${name} with no answers`,
        two(without_answers[metric]),
        "the same patients, without the expert",
      ],
      all_codes && [
        `${name} on all codes`,
        two(all_codes.all_codes),
        `a linear model with ${counted(all_codes.codes, "code")}`,
      ],
      out_of_time && [
        `${name} from ${out_of_time.from_year}`,
        two(out_of_time[metric]),
        "fitted on earlier years",
      ],
    ),
    h(
      ".halves.broad",
      lineChart({
        title: "Observed against predicted",
        points: calibration
          .filter((bin) => bin.mean_predicted != null)
          .map((bin) => [bin.mean_predicted, bin.mean_observed]),
        write: mean,
        across: "predicted",
        floor: numeric ? undefined : 0,
        span: 0.05,
        diagonal: true,
        height: 200,
      }),
      groups.length > 0 &&
        table(groups, [
          ["Group", ({ by, group }) => `${words(by)} ${group}`],
          ["Patients", ({ patients }) => count(patients), "number"],
          [name, (group) => two(group[metric]), "number"],
          ["Predicted", (group) => mean(group.mean_predicted), "number"],
          ["Observed", (group) => mean(group.mean_observed), "number"],
        ]),
    ),
  );
}

function rules(concepts) {
  const part = ([role, codes]) =>
    h(
      "ul.lines.small",
      role && h("li", h("strong", role)),
      codes.map((code) => h("li", h("span", named(code)))),
    );
  const rule = ({ name, rule, codes }) =>
    h(
      "details",
      h(
        "summary",
        `If ${rule} → `,
        h("strong", name),
        h("span.muted.small", ` ${counted(codes.length, "code")}`),
      ),
      [...Map.groupBy(codes, ({ role }) => role)].map(part),
    );
  return concepts.length > 0 && card("Its rules", concepts.map(rule));
}
