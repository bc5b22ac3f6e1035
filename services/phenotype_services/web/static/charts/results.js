// A chart review's figures, with their 95% intervals.

import { h } from "../parts/dom.js";
import { counted, fixed, percent } from "../parts/format.js";

/** Each `[label, estimate, interval]` that the review has, as text. */
export function measures({ ppv, interval, ppv_at_least, sensitivity, specificity, npv, kappa }) {
  const [lower, upper] = interval ?? [];
  const all = [
    sensitivity && measure("Sensitivity", sensitivity),
    specificity && measure("Specificity", specificity),
    ppv_at_least == null
      ? measure("PPV", { estimate: ppv, lower, upper })
      : ["PPV", `at least ${percent(ppv_at_least)}`],
    npv && measure("NPV", npv),
    kappa && measure("Kappa", kappa, (value) => fixed(value, 2)),
  ];
  return all.filter(Boolean);
}

function measure(label, { estimate, lower, upper }, write = percent) {
  if (lower == null) return [label, "–", "too few charts"];
  const range = `${write(lower)} to ${write(upper)}`;
  return estimate == null ? [label, range] : [label, write(estimate), range];
}

export function chartReview(published) {
  const text = ([label, value, range]) => `${label} ${value}${range ? ` (${range})` : ""}`;
  const line = (review) =>
    h(
      "p",
      measures(review).map(text).join(", "),
      h("span.muted", `, ${counted(review.judged_patients, "chart")}, ${review.date}`),
    );
  return published?.reviews.map(line);
}
