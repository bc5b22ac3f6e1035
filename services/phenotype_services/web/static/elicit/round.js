// The round's questions. The keys answer the marked one, and the mark moves on.

import { fill, h } from "../parts/dom.js";
import { counted, named } from "../parts/format.js";
import { isPlainKey, keyed } from "../parts/keys.js";
import { bar, empty } from "../parts/widgets.js";

export const ANSWERS = [
  ["raises", "Raises", "R"],
  ["lowers", "Lowers", "L"],
  ["not_relevant", "Not relevant", "N"],
  ["dont_know", "Don’t know", "S"],
];
export const STRENGTHS = [[1, "a little"], [2, "moderately"], [3, "strongly"]];

export function featureName({ name, feature, kind }) {
  return kind === "code" && name !== feature ? named({ name, code: feature }) : name;
}

export function reply(session, question, answer, strength) {
  const graded = strength && ["raises", "lowers"].includes(answer) ? { strength } : {};
  const label = ANSWERS.find(([key]) => key === answer)[1].toLowerCase();
  return session.decide({ action: "answer", answers: [{ feature: question.feature, answer, ...graded }] }, `${question.name}: ${label}`);
}

export class Round {
  element = h(".stack");
  strength = 2;

  constructor(session) {
    this.session = session;
    session.onSaved = () => ([this.marked, this.strength] = [undefined, 2]);
    document.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || !isPlainKey(event)) return;
      event.preventDefault();
      this.marked = Math.min(Math.max(this.marked + step, 0), session.view.questions.length - 1);
      this.draw();
    });
  }

  draw() {
    const { questions, round, outcome, can_undo } = this.session.view;
    const undo = keyed("button.quiet.small", "U", "Undo", () => this.session.decide({ action: "undo" }, "undid the last answer"), { disabled: !can_undo });
    if (!questions.length) return fill(this.element, empty("Every feature has an answer", "Send the model for review when you are content with it.", undo));
    this.marked ??= Math.max(questions.findIndex(({ answer }) => !answer), 0);
    const answered = questions.filter(({ answer }) => answer).length;
    fill(
      this.element,
      h(
        "section.card",
        h(".row.apart", h("h1", `Round ${round}`), h("span.muted", `${answered} of ${questions.length} answered`)),
        h("p", `From what you know, does each of these raise or lower ${outcome === "binary" ? "the chance of the outcome" : "the outcome"}?`),
        bar(answered / questions.length),
        h(".row", this.#keys(questions[this.marked]), undo),
        h("ol.round", questions.map((question, index) => this.#line(question, index))),
      ),
    );
    this.element.querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
  }

  #keys(question) {
    const grade = ([value, label]) => {
      const onclick = () => {
        this.strength = value;
        this.draw();
      };
      return keyed("button.small", String(value), label, onclick, { "aria-pressed": value === this.strength });
    };
    return h(".row.tabs.grow.small", { role: "group", "aria-label": `Strength of the answer on ${question.name}` }, h("span.muted", "How much:"), STRENGTHS.map(grade));
  }

  #line(question, index) {
    const isMarked = index === this.marked;
    const button = ([answer, label, key]) => {
      const onclick = () => reply(this.session, question, answer, this.strength);
      const attributes = { "aria-pressed": question.answer === answer, "data-key": `${index} ${answer}` };
      return isMarked ? keyed("button.small", key, label, onclick, attributes) : h("button.small", { ...attributes, onclick }, label);
    };
    return h(
      "li",
      { "aria-current": isMarked },
      h(".grow", featureName(question), isMarked && h("p.muted.small", `${counted(question.patients, "patient")}. ${question.reason}`)),
      h(".row", { role: "group", "aria-label": question.name }, ANSWERS.map(button)),
    );
  }
}
