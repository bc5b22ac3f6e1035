// Answers to the question on the screen, and the optional reason that goes with one.

import { h } from "../parts/dom.js";
import { keyed } from "../parts/keys.js";
import { Repeats } from "../parts/session-input.js";

const PAST = { accept: "accepted", reject: "rejected", skip: "skipped", split: "split" };

export class Answering {
  #repeats = new Repeats();
  #shown = null; // the question on the screen
  #about = null; // the one that the reason was written for; null for the next to come
  #note = h("p.notice.warn.small", { role: "status" });
  #input = h("input.grow", {
    "aria-label": "Reason",
    placeholder: "Optional. Press Enter, then answer. Reviewers read it.",
    maxlength: 2000,
    oninput: () => this.#adopt(),
    onkeydown: ({ key, target, isComposing }) => {
      if (isComposing || !["Enter", "Escape"].includes(key)) return;
      if (key === "Enter") this.#adopt();
      target.blur();
    },
  });
  /** It outlives redrawing. */
  reasonField = h(
    ".stack.tight",
    h(
      ".row",
      keyed("button.quiet.small", "W", "Why?", () => this.#input.focus(), { tabindex: -1 }),
      this.#input,
    ),
    this.#note,
  );

  constructor(session) {
    this.session = session;
  }

  get isWriting() {
    return Boolean(this.#input.value) || document.activeElement === this.#input;
  }

  show(proposal) {
    this.#shown = proposal && {
      key: JSON.stringify([proposal.concept, proposal.code, proposal.subject.threshold]),
      name: proposal.name ?? proposal.code,
    };
    this.#repeats.show(this.#shown?.key);
    if (!this.session.turning) this.#about ??= this.#shown;
    this.#remark();
  }

  /** A question takes one answer: another, given while that is saved, is for no question yet. */
  answer(action, subject, name) {
    if (this.session.turning || this.#repeats.includes(action)) return;
    // The next question must be in sight, whatever was last scrolled to or clicked.
    if (!document.activeElement.closest(".proposal")) document.activeElement.blur();
    document.querySelector(".proposal").scrollIntoView({ block: "nearest" });
    const send = (said) =>
      this.session.decide({ action, ...subject, ...said }, `${PAST[action]} ${name}`, {
        turns: true,
      });
    if (action === "split") send({});
    else this.withReason(send);
  }

  /** Hands the reason to `send`, and puts it back unless that resolves to true. */
  async withReason(send) {
    const about = this.#about;
    const reason = about?.key === this.#shown?.key ? this.#input.value.trim() : "";
    if (!reason) return send({});
    this.#input.value = "";
    let saved = false;
    try {
      saved = await send({ reason });
    } finally {
      if (!saved) {
        this.#input.value = `${reason} ${this.#input.value}`.trim();
        this.#about = about;
        this.#remark();
      }
    }
  }

  #adopt() {
    this.#about = this.session.turning ? null : this.#shown;
    this.#remark();
  }

  #remark() {
    const astray = this.#input.value && this.#about && this.#about.key !== this.#shown?.key;
    this.#note.textContent = astray
      ? `You wrote this for “${this.#about.name}”. To use it here, edit it or press Enter in it.`
      : "";
  }
}
