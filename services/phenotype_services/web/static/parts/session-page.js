// What the Curate and Elicit pages share.

import { inWords, learnNames } from "./code-names.js";
import { h } from "./dom.js";
import { keyed } from "./keys.js";

export async function aboutLine(cohort, size, outcome) {
  await learnNames([outcome]);
  return h(
    "p.muted.clipped.grow",
    h("strong", cohort),
    ` · ${size}`,
    outcome && [" · Outcome: ", inWords(outcome)],
  );
}

export function undoButton(session) {
  const undo = () => session.decide({ action: "undo" }, "undid the last step", { turns: true });
  const disabled = !session.view.can_undo && !session.actions.length;
  return keyed("button.quiet", "U", "Undo", undo, { disabled });
}
