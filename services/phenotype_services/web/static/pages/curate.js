// Curate: one proposal at a time, with the rule that the answers are building beside it.

import { Answering } from "../curate/answering.js";
import { addCodes, finish, startConcept } from "../curate/dialogs.js";
import { familyCard } from "../curate/family.js";
import { proposalCard } from "../curate/proposal.js";
import { decisionsCard, progressCard, ruleCard } from "../curate/rule.js";
import { settleTree } from "../curate/tree.js";
import { get, me } from "../parts/api.js";
import { fill, h, setTitle } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { keyed } from "../parts/keys.js";
import { Session } from "../parts/session.js";
import { aboutLine, undoButton } from "../parts/session-page.js";
import { emptyPage } from "../parts/widgets.js";

export default async function show(main, id) {
  const session = new Session(id, main, draw);
  const answering = new Answering(session);
  const [tabs, actions, body] = [h(".row.tabs"), h(".row"), h(".stack")];
  const spoken = h("p.unseen", { "aria-live": "polite" });
  const { entries } = await get("library");
  session.onQueued = () => (body.querySelector('[aria-keyshortcuts="U"]').disabled = false);

  function draw(view) {
    if (view.kind !== "curation") return location.replace(`/elicit/${id}`);
    const concept = view.concepts.find(({ name }) => name === view.focus);
    setTitle(view.focus ?? "Curate");
    answering.show(view.proposal);
    fill(
      tabs,
      view.concepts.map((each, index) => tab(each, index, view)),
      keyed("button", "C", "+ New concept", () => startConcept(session)),
    );
    fill(actions, concept && keyed("button", "D", "Done: send for review", () => finish(session)));
    fill(body, concept ? workbench(view, concept) : nothingYet());
    spoken.textContent = body.querySelector(".question, .empty").innerText;
    body.querySelector(".rule ul")?.scrollTo(0, 1e6); // the newest feature is the last
  }

  function tab({ name }, index, view) {
    const onclick = () =>
      (name !== view.focus || session.turning) &&
      session.decide({ action: "focus", concept: name }, `turned to ${name}`, { turns: true });
    const attributes = { "aria-pressed": name === view.focus, "data-key": `tab ${name}`, onclick };
    return h("button", { ...attributes, "aria-keyshortcuts": index < 9 ? index + 1 : null }, name);
  }

  function workbench(view, concept) {
    const add = keyed("button.small", "H", "Add a code by hand", () => addCodes(session, concept));
    const tree = keyed("button.small", "T", "Review the tree", () => settleTree(session, concept));
    const ending = view.complete || !view.proposal;
    return h(
      ".columns",
      h(
        ".stack",
        view.proposal
          ? proposalCard(session, answering, undoButton(session))
          : emptyPage(
              `No more questions on ${concept.name}`,
              "Start another concept, add a code by hand, or send your work for review.",
              undoButton(session),
            ),
        !view.proposal && answering.isWriting && answering.reasonField,
        notices(view, concept), // below the answers, which must not move under the hand
        ending &&
          h(
            ".notice.row",
            h("span.grow", "To finish, decide the codes around yours, in both ICD versions."),
            tree,
          ),
        view.proposal?.family && familyCard(session, answering),
      ),
      h(
        ".stack",
        ruleCard(session, concept),
        progressCard(view, concept),
        decisionsCard(session, concept, h(".row", !ending && tree, add)),
      ),
    );
  }

  function notices(view, concept) {
    const moved = view.threshold_change;
    const pin = (threshold) => () =>
      session.decide(
        { action: "pin", concept: moved.concept, threshold },
        `pinned the threshold at ${threshold}`,
      );
    return [
      taken(concept),
      moved &&
        h(
          ".notice.warn.row",
          { role: "status" },
          h(
            "span.grow",
            `The threshold of ${moved.concept} went from ${moved.before} to ${moved.after}.`,
          ),
          [moved.before, moved.after].map((value) =>
            h("button.small", { onclick: pin(value) }, `Pin at ${value}`),
          ),
        ),
      view.complete &&
        view.proposal &&
        h(
          "p.notice",
          `${concept.name} looks complete: other codes are expected to add few patients. You can go on, start another concept, or send it for review.`,
        ),
    ];
  }

  function taken({ name, based_on }) {
    const other = entries.findLast((entry) => entry.name.toLowerCase() === name.toLowerCase());
    if (!other || (other.author === me.name && !other.version)) return null;
    if (based_on?.startsWith(`${name}@`) && (other.version || based_on.endsWith("@draft")))
      return null;
    const what = other.version ? `version ${other.version}` : "a draft";
    return h(
      "p.notice.warn",
      `The library has ${what} of ${other.name}, by ${other.author}. Nothing overwrites it unless you choose so when you send yours.`,
    );
  }

  function nothingYet() {
    const start = h("button.primary", { onclick: () => startConcept(session) }, "Start a concept");
    return emptyPage(
      "No concept yet",
      "Name one and pick a code that belongs to it. Phenoloop proposes the rest.",
      start,
      undoButton(session),
    );
  }

  fill(main, h("p.loading", { role: "status" }, "Opening the session…"));
  await session.open();
  const { cohort, patients, outcome } = session.view;
  const about = await aboutLine(cohort, counted(patients, "patient"), outcome);
  fill(
    main,
    h(".stack.tight", h(".row.apart", about, session.status), h(".row.apart", tabs, actions)),
    session.alert,
    body,
    spoken,
  );
}
