// What the answers have made so far: the rule, its progress, and each decision.

import { lineChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { count, counted, fixed, named } from "../parts/format.js";
import { badge } from "../parts/widgets.js";
import { dropConcept, explain, renameConcept } from "./dialogs.js";

const UNITS = { days: "days with a code", events: "coded events" };

export function ruleCard(session, concept) {
  const features = concept.codes.filter(({ verdict }) => verdict === "accepted");
  const feature = ({ name, code }) => h("li", h("span", name ?? code), name && h("code", code));
  const opens = (label, open) =>
    h("button.quiet.small", { "data-key": label, onclick: () => open(session, concept) }, label);
  const carry = () =>
    session.decide(
      { action: "carry_over", concept: concept.name },
      "asked for the other ICD version",
    );
  return h(
    "section.card",
    h(
      ".row.apart",
      h("h2", "The rule", concept.based_on && h("span.muted.small", ` from ${concept.based_on}`)),
      h(".row", opens("Rename", renameConcept), opens("Remove concept", dropConcept)),
    ),
    h(
      ".rule",
      h("strong", concept.rule),
      h("ul.scrolls", { "aria-label": "Features" }, features.map(feature)),
    ),
    thresholdControl(session, concept),
    session.view.can_carry_over &&
      h("button.small.quiet", { onclick: carry }, "Propose its codes in the other ICD version"),
  );
}

function thresholdControl(session, { name, threshold, unit, pinned }) {
  const input = h("input.small", {
    type: "number",
    min: 1,
    max: 1_000_000,
    required: true,
    value: threshold,
    name: "threshold",
    "aria-label": "Threshold",
    "data-key": `threshold ${name}`,
  });
  const pin = (value) =>
    session.decide(
      { action: "pin", concept: name, threshold: value },
      value ? `pinned the threshold at ${value}` : "freed the threshold",
    );
  const onsubmit = (event) => {
    event.preventDefault();
    pin(event.target.elements.threshold.valueAsNumber);
  };
  return h(
    "form.row.small",
    { onsubmit },
    "At least",
    input,
    h("span.grow", UNITS[unit], " ", pinned && badge("pinned")),
    h("button.small", { "data-key": "pin" }, "Pin"),
    pinned &&
      h("button.small", { type: "button", "data-key": "pin", onclick: () => pin(null) }, "Unpin"),
  );
}

export function progressCard(view, concept) {
  const own = view.history.filter((point) => point.concept === concept.name);
  return h(
    "section.card",
    { "aria-label": "Progress" },
    h(
      ".halves",
      lineChart({
        title: "Patients covered",
        now: count(concept.patients),
        points: own.map((point, index) => [index, point.patients]),
        write: (value) =>
          value.toLocaleString("en", { notation: value > 9999 ? "compact" : "standard" }),
        across: "decisions on this concept",
        floor: 0,
        span: 10,
      }),
      view.outcome &&
        lineChart({
          title: "Validation AUC",
          now: fixed(view.auc),
          points: view.history.map((point) => [point.decision, point.auc]),
          write: (value) => fixed(value, 2),
          across: "all decisions",
          span: 0.02,
        }),
    ),
  );
}

export function decisionsCard(session, concept, add) {
  function line(item) {
    const name = item.name ?? item.code;
    const button = (label, onclick, key = label) =>
      h(
        "button.quiet.small",
        { "aria-label": `${label} ${name}`, "data-key": `${key} ${item.code}`, onclick },
        label,
      );
    const turn = (action, label) =>
      button(
        label,
        () =>
          session.decide({ action, concept: concept.name, code: item.code }, `${action}ed ${name}`),
        "change",
      );
    return h(
      "li",
      badge(item.verdict),
      h("span.grow", named(item), item.reason && h("p.muted.small", `“${item.reason}”`)),
      item.verdict !== "skipped" && button("Why", () => explain(session, concept, item)),
      item.verdict !== "accepted" && turn("accept", "Accept"),
      item.verdict !== "rejected" && turn("reject", "Reject"),
    );
  }

  const shown = concept.codes.toReversed();
  return h(
    "section.card",
    h(
      ".row.apart",
      h("h2", "Decisions ", h("span.muted.small", counted(shown.length, "code"))),
      add,
    ),
    h("ul.lines.decided.scrolls", { "aria-label": "Decisions" }, shown.map(line)),
  );
}
