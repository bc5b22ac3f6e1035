// The question in hand, and the ways to answer it.

import { h } from "../parts/dom.js";
import { change, count, counted, fixed } from "../parts/format.js";
import { keyed } from "../parts/keys.js";
import { figures } from "../parts/widgets.js";
import { give } from "./dialogs.js";

const UNNAMED = "No vocabulary here names this code. Your data team can add one.";

export function proposalCard(session, answering, undo) {
  const { proposal } = session.view;
  const isCode = proposal.kind === "code";
  const name = proposal.name ?? proposal.code;
  const reply = (action) => () => answering.answer(action, proposal.subject, name);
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
      isCode && keyed("button", "G", "Give to another", () => give(session, answering)),
      keyed("button", "S", "Skip", reply("skip")),
      undo,
    ),
    answering.reasonField,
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
