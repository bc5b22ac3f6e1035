// The proposed code's family: all its codes, and one answer for those that stay ticked.

import { h } from "../parts/dom.js";
import { counted, named } from "../parts/format.js";
import { keyed } from "../parts/keys.js";
import { badge } from "../parts/widgets.js";

/** A code with a box to tick or, if it has none, with its verdict. */
export function codeLine(member, box, current = false) {
  const name = h("span.grow", { class: current && "current" }, named(member));
  return h(
    "li",
    box ? h("label.inline.grow", box, name) : name,
    !box && member.verdict && badge(member.verdict),
    h("span.number", member.patients === 0 ? "none here" : counted(member.patients, "patient")),
  );
}

export function familyCard(session, answering) {
  const { family, code, concept } = session.view.proposal;
  const { subject, offered } = family;
  const open = [...subject.codes, ...subject.absent];
  const box = (each) =>
    h("input", { type: "checkbox", checked: true, "data-key": `tick ${concept} ${each}` });
  const boxes = new Map(open.length > 1 ? open.map((each) => [each, box(each)]) : []);
  const reply = (action, more) => () =>
    answering.answer(action, { ...subject, ...more }, `the family ${family.name}`);
  const accept = () =>
    reply("accept", { unticked: open.filter((each) => !boxes.get(each).checked) })();
  const split = () => answering.answer("split", { concept, family: family.code }, family.name);
  const line = (member) => codeLine(member, boxes.get(member.code), member.code === code);
  return h(
    "section.card.family",
    { "aria-label": "Family", class: offered && "offered" },
    h(
      "",
      h("h2", offered ? `Take all of “${family.name}”?` : `Its family: ${family.name}`),
      h("p.muted.small", family.path.join(" › ")),
    ),
    boxes.size > 0 && [
      h(
        "p.small",
        `Its ${counted(open.length, "undecided code")} would add ${counted(family.added_patients, "patient")}.`,
        family.absent_codes > 0 && ` This dataset lacks ${family.absent_codes} of them.`,
        " Any that you untick are rejected.",
      ),
      h(
        ".row",
        keyed(offered ? "button.primary" : "button", "F", "Accept the ticked codes", accept),
        keyed("button", "X", "Reject all", reply("reject")),
        offered && keyed("button", "B", "Ask in smaller parts", split),
      ),
    ],
    h("ul.lines.scrolls", { "aria-label": "Codes of the family" }, family.members.map(line)),
  );
}
