// What the answers have done to the model, and the answers themselves.

import { interval, lineChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { change, counted, fixed } from "../parts/format.js";
import { isPlainKey } from "../parts/keys.js";
import { card, select } from "../parts/widgets.js";
import { ANSWERS, STRENGTHS, featureName } from "./round.js";

const METRICS = { auc: "Validation AUC", r2: "Validation R²" };

export function modelCards(round, showWeights) {
  const { validation, history, weights, answered, cautions } = round.session.view;
  const reach = Math.max(...weights.flatMap(({ low, high }) => [-low, high]));
  const weight = (item) =>
    h(
      "li",
      h("span.grow", featureName(item)),
      h("span.number", fixed(item.weight, 2)),
      interval(item.weight, item.low, item.high, reach),
    );
  return [
    card(
      "How well it predicts",
      cautions.map((text) => h("p.notice.warn", { role: "status" }, text)),
      lineChart({
        title: METRICS[validation.metric],
        now: change(validation.before, validation.now),
        points: history.map(({ answers, value }) => [answers, value]),
        write: (value) => fixed(value, 2),
        across: "answers given",
        span: 0.02,
      }),
      h(
        "p.muted.small",
        `Measured after each round, on ${counted(validation.patients, "patient")} whom the model has not seen.`,
      ),
    ),
    answered.length > 0 &&
      card(
        "Your answers",
        h(
          "ul.lines.decided.scrolls",
          answered.map((item) => pastAnswer(round, item)),
        ),
      ),
    h(
      "details.card",
      { open: showWeights },
      h(
        "summary",
        h("strong", "What moves its predictions most"),
        h("p.muted.small", "Folded away, so that the data does not lead your answers."),
      ),
      h("ul.lines.decided.scrolls", weights.map(weight)),
    ),
  ];
}

function pastAnswer(round, item) {
  const graded = ([answer, label]) =>
    STRENGTHS.map(([strength, how]) => [`${answer} ${strength}`, `${label} ${how}`]);
  const options = [...ANSWERS.slice(0, 2).flatMap(graded), ...ANSWERS.slice(2)];
  const now = options.find(
    ([value]) => value === item.answer || value === `${item.answer} ${item.strength}`,
  )?.[0];
  let clicked = false;
  const onkeydown = (event) => {
    clicked = false;
    // A letter answers the marked question. It must not also pick the option that it begins.
    if (/^\S$/u.test(event.key) && isPlainKey(event)) event.preventDefault();
  };
  const onchange = ({ target }) => {
    const [answer, strength] = target.value.split(" ");
    if (clicked) target.blur(); // so that the arrows move the mark again
    round.save(item, answer, Number(strength));
  };
  const attributes = {
    class: "small",
    "aria-label": item.name,
    "data-key": item.feature,
    onchange,
    onkeydown,
    onpointerdown: () => (clicked = true),
  };
  return h("li", h("span.grow", featureName(item)), select(attributes, options, now));
}
