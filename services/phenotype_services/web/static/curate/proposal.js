// The question in hand, and the ways to answer it.

import { h } from "../parts/dom.js";
import { change, count, counted, fixed } from "../parts/format.js";
import { keyed } from "../parts/keys.js";
import { figures } from "../parts/widgets.js";
import { give } from "./dialogs.js";

const UNNAMED = "No vocabulary here names this code. Your data team can add one.";
const PAST = { accept: "accepted", reject: "rejected", skip: "skipped" };

/** The optional reason. It outlives redrawing, and goes with the next answer. */
export function reasonField() {
  const leave = ({ key, target }) => ["Enter", "Escape"].includes(key) && target.blur();
  const input = h("input.grow", {
    "aria-label": "Reason",
    placeholder: "Optional. Press Enter, then answer. Reviewers read it.",
    maxlength: 2000,
    onkeydown: leave,
  });
  return {
    element: h(
      ".row",
      keyed("button.quiet.small", "W", "Why?", () => input.focus(), { tabindex: -1 }),
      input,
    ),
    said: () => (input.value.trim() ? { reason: input.value.trim() } : {}),
    clear: () => (input.value = ""),
  };
}

export function answer(session, action, subject, reason, name) {
  return () => {
    // The next question must be in sight, whatever was last scrolled to or clicked.
    if (!document.activeElement.closest(".proposal")) document.activeElement.blur();
    document.querySelector(".proposal").scrollIntoView({ block: "nearest" });
    session.decide({ action, ...subject, ...reason.said() }, `${PAST[action]} ${name}`);
  };
}

export function proposalCard(session, reason, undo) {
  const { proposal } = session.view;
  const isCode = proposal.kind === "code";
  const name = proposal.name ?? proposal.code;
  const reply = (action) => answer(session, action, proposal.subject, reason, name);
  return h(
    "section.card.proposal",
    { "aria-label": "Proposal" },
    h(
      ".question",
      h(
        "p.muted",
        isCode ? "Does this belong to " : "Change the threshold of ",
        h("strong", proposal.concept),
        "?",
      ),
      h("h1", name),
      isCode && (proposal.name ? h("code", proposal.code) : h("p.muted.small", UNNAMED)),
      h("p", proposal.reason),
    ),
    effects(proposal),
    h(
      ".row.answers",
      keyed("button.primary", "A", "Accept", reply("accept")),
      keyed("button", "R", "Reject", reply("reject")),
      isCode && keyed("button", "G", "Give to another", () => give(session, reason)),
      keyed("button", "S", "Skip", reply("skip")),
      undo,
    ),
    reason.element,
  );
}

function effects({ kind, patients, added_patients, lost_patients, effect }) {
  const ratio = (value) => fixed(value, 2);
  const reach =
    kind === "code"
      ? `of ${count(patients)} who have this code`
      : `${counted(patients, "patient")} would meet it`;
  return figures(
    lost_patients === 0
      ? ["Patients it would add", count(added_patients), reach]
      : ["Patients it would drop", count(lost_patients), reach],
    effect && [
      "Odds ratio of the concept",
      change(effect.odds_ratio_before, effect.odds_ratio_after, ratio),
      "above 1 raises the risk",
    ],
    effect && [
      "Validation AUC",
      change(effect.auc_before, effect.auc_after),
      "0.5 is chance, 1 is perfect",
    ],
  );
}
