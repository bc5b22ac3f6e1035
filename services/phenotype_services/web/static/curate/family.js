// Where the proposed code stands in its hierarchy, and the answer for all its relatives at once.

import { h } from "../parts/dom.js";
import { counted, named } from "../parts/format.js";
import { keyed } from "../parts/keys.js";
import { badge } from "../parts/widgets.js";
import { answer } from "./proposal.js";

export function familyCard(session, reason) {
  const { family, code } = session.view.proposal;
  const reply = (action) =>
    answer(session, action, family.subject, reason, `the family ${family.name}`);
  const relative = (member) =>
    h(
      "li",
      h("span.grow", { class: member.code === code && "current" }, named(member)),
      member.code === code ? badge("proposed") : member.verdict && badge(member.verdict),
      h("span.number", counted(member.patients, "patient")),
    );
  return h(
    "section.card.family",
    h("", h("h2", `Its family: ${family.name}`), h("p.muted.small", family.path.join(" › "))),
    family.open_codes > 1 &&
      h(
        ".row",
        { class: family.offered && "notice" },
        h(
          "span.grow.small",
          `Its ${family.open_codes} undecided codes would add ${counted(family.added_patients, "patient")}.`,
          family.absent_codes > 0 &&
            ` Your answer also covers ${counted(family.absent_codes, "code")} that this dataset lacks.`,
        ),
        keyed("button.small", "F", "Accept the family", reply("accept")),
        keyed("button.small", "X", "Reject the family", reply("reject")),
      ),
    h("ul.lines", family.members.map(relative)),
  );
}
