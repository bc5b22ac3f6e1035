// The round's questions. The keys answer the marked one, and the mark moves on.
//
// All ten are in sight, so nobody has to wait for the model: answers given while one is being
// saved wait in the tab's storage, and then go together.

import { fill, h } from "../parts/dom.js";
import { counted, named } from "../parts/format.js";
import { isPlainKey, keyed } from "../parts/keys.js";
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

export function featureName({ name, feature, kind }) {
  return kind === "code" && name !== feature ? named({ name, code: feature }) : name;
}

export class Round {
  element = h(".stack");
  strength = 2;

  constructor(session) {
    this.session = session;
    this.slot = `${session.slot} waiting`;
    session.onSaved = () => this.send();
    session.onRefused = () => {
      sessionStorage.removeItem(this.slot); // they answer the same stale round
      this.draw();
    };
    document.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || !isPlainKey(event)) return;
      event.preventDefault();
      this.marked = Math.min(
        Math.max(this.#marked(this.#questions()) + step, 0),
        session.view.questions.length - 1,
      );
      this.draw();
    });
  }

  get #waiting() {
    return JSON.parse(sessionStorage.getItem(this.slot)) ?? [];
  }

  reply({ feature }, answer, strength) {
    const graded = strength && ["raises", "lowers"].includes(answer) ? { strength } : {};
    sessionStorage.setItem(
      this.slot,
      JSON.stringify([...this.#waiting, { feature, answer, ...graded }]),
    );
    [this.marked, this.strength] = [undefined, 2];
    this.send();
  }

  send() {
    const answers = this.#waiting;
    if (answers.length && !this.session.pending) {
      sessionStorage.removeItem(this.slot);
      this.session.decide({ action: "answer", answers }, counted(answers.length, "answer"));
    }
    this.draw();
  }

  draw() {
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
    this.element.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** With the answers that are on their way. */
  #questions() {
    const unsaved = [...(this.session.pending?.body.decision.answers ?? []), ...this.#waiting];
    const latest = (feature) => unsaved.findLast((each) => each.feature === feature);
    return this.session.view.questions.map((question) => ({
      ...question,
      ...latest(question.feature),
      unsaved: Boolean(latest(question.feature)),
    }));
  }

  /** None once all are answered: a key would answer a question of the next round, unseen. */
  #marked(questions) {
    return this.marked ?? questions.findIndex(({ answer }) => !answer);
  }

  #keys(question) {
    const answer = ([value, label, key]) =>
      keyed("button.small", key, label, () => this.reply(question, value, this.strength), {
        disabled: !question,
      });
    const grade = ([value, label]) => {
      const onclick = () => {
        this.strength = value;
        this.draw();
      };
      return keyed("button.small", String(value), label, onclick, {
        "aria-pressed": value === this.strength,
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
      const onclick = () => this.reply(question, answer, this.strength);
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
