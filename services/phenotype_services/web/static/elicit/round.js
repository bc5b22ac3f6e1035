// The round's questions. The keys answer the marked one, and the mark moves on.
//
// All ten are in sight, so nobody has to wait for the model: an answer shows at once, and is saved
// in its turn as a decision of its own, which one Undo takes back.

import { fill, h } from "../parts/dom.js";
import { counted, named } from "../parts/format.js";
import { isPlainKey, keyed } from "../parts/keys.js";
import { Repeats } from "../parts/session-input.js";
import { undoButton } from "../parts/session-page.js";
import { bar, empty } from "../parts/widgets.js";

export const ANSWERS = [
  ["raises", "Raises", "R"],
  ["lowers", "Lowers", "L"],
  ["not_relevant", "Not relevant", "N"],
  ["dont_know", "Don’t know", "S"],
];
export const STRENGTHS = [
  [1, "a little"],
  [2, "moderately"],
  [3, "strongly"],
];
const USUAL_STRENGTH = 2;

export function featureName({ name, feature, kind }) {
  return kind === "code" && name !== feature ? named({ name, code: feature }) : name;
}

export class Round {
  element = h(".stack");
  strength = null; // as chosen for the next answer
  #markedFeature = null; // as chosen with the arrows
  #repeats = new Repeats();

  constructor(session) {
    this.session = session;
    session.onQueued = () => this.draw();
    document.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || !isPlainKey(event) || event.target.closest("select")) return;
      event.preventDefault();
      const questions = this.#questions();
      const index = Math.min(Math.max(this.#marked(questions) + step, 0), questions.length - 1);
      this.#markedFeature = questions[index]?.feature;
      this.draw();
    });
  }

  save({ feature }, answer, strength) {
    const graded = strength && ["raises", "lowers"].includes(answer) ? { strength } : {};
    const answers = [{ feature, answer, ...graded }];
    this.session.decide({ action: "answer", answers }, "1 answer");
  }

  /** Giving the answer that a question has changes nothing, unless a strength was chosen first. */
  #reply(question, answer) {
    if (this.#repeats.includes(answer)) return;
    const { strength } = this;
    [this.#markedFeature, this.strength] = [null, null];
    if (answer !== question.answer || strength)
      this.save(question, answer, strength ?? USUAL_STRENGTH);
    this.draw();
  }

  draw() {
    this.#repeats.show(this.session.view.round);
    const [questions, undo] = [this.#questions(), undoButton(this.session)];
    if (!questions.length)
      return fill(
        this.element,
        empty(
          "Every feature has an answer",
          "Send the model for review when you are content with it.",
          undo,
        ),
      );
    const marked = this.#marked(questions);
    const answered = questions.filter(({ answer }) => answer).length;
    const target =
      this.session.view.outcome === "binary" ? "the chance of the outcome" : "the outcome";
    fill(
      this.element,
      h(
        "section.card",
        h(
          ".row.apart",
          h("h2", `Does each of these raise or lower ${target}?`),
          h("span.muted.small", `${answered} of ${questions.length} answered`),
        ),
        bar(answered / questions.length),
        h(
          "ol.round",
          questions.map((question, index) => this.#line(question, index === marked)),
        ),
        h(".keys", this.#keys(questions[marked]), undo),
      ),
    );
    const { offsetHeight } = this.element.querySelector(".keys"); // they wrap on a narrow screen
    this.element.style.setProperty("--keys-height", `${offsetHeight}px`);
    this.element.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** The answers on their way, less those undone; and whether an Undo reaches behind them. */
  #unsaved() {
    const [kept, decisions] = [[], this.session.actions.map(({ body }) => body.decision)];
    let reachesBack = false;
    for (const decision of decisions) {
      if (decision.action !== "undo") kept.push(decision);
      else if (!kept.pop()) reachesBack = true;
    }
    return { unsaved: kept.flatMap(({ answers }) => answers), reachesBack };
  }

  #questions() {
    const { unsaved } = this.#unsaved();
    const latest = (feature) => unsaved.findLast((each) => each.feature === feature);
    return this.session.view.questions.map((question) => ({
      ...question,
      ...latest(question.feature),
      unsaved: Boolean(latest(question.feature)),
    }));
  }

  /** None while only the server knows which comes next: a key would answer it unseen. */
  #marked(questions) {
    const chosen = questions.findIndex(({ feature }) => feature === this.#markedFeature);
    if (chosen >= 0) return chosen;
    return this.#unsaved().reachesBack ? -1 : questions.findIndex(({ answer }) => !answer);
  }

  #keys(question) {
    const answer = ([value, label, key]) =>
      keyed("button.small", key, label, () => this.#reply(question, value), {
        disabled: !question,
      });
    const grade = ([value, label]) => {
      const onclick = () => {
        this.strength = value;
        this.draw();
      };
      return keyed("button.small", String(value), label, onclick, {
        "aria-pressed": value === (this.strength ?? USUAL_STRENGTH),
      });
    };
    return [
      h(
        ".row.tabs.small",
        { role: "group", "aria-label": "Strength of the next answer" },
        h("span.muted", "How much:"),
        STRENGTHS.map(grade),
      ),
      h(
        ".row.tabs.small.marked",
        { role: "group", "aria-label": `Answer on ${question?.name}` },
        h("span.muted", "The marked one:"),
        ANSWERS.map(answer),
      ),
    ];
  }

  #line(question, isMarked) {
    const button = ([answer, label]) => {
      const onclick = () => this.#reply(question, answer);
      return h(
        "button.small",
        {
          "aria-pressed": question.answer === answer,
          "data-key": `${question.feature} ${answer}`,
          onclick,
        },
        label,
      );
    };
    return h(
      "li",
      { "aria-current": isMarked, class: question.unsaved && "unsaved" },
      h(
        ".grow",
        h("p.sentence", featureName(question)),
        h("p.muted.small", `${counted(question.patients, "patient")}. ${question.reason}`),
      ),
      h(".row", { role: "group", "aria-label": question.name }, ANSWERS.map(button)),
    );
  }
}
