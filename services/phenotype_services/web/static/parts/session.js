// A live session: one queue of the user's decisions, sent in order, each once.
//
// The queue is in the tab's storage, so it outlasts a reload. A decision carries a request id, so
// sending it again is harmless, and the step that it follows, so it cannot land on a session that
// another tab has moved on. The page is redrawn only when the queue is empty.

import { get, me, newRequestId, path, post } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { keepingInput, watchClicks } from "./session-input.js";

const LONGEST_PAUSE_MS = 5000;
const STALE =
  "This session moved on in another window, so that answer was not saved. Here is where it stands now.";

export function sessionPage({ id, kind }) {
  return `/${kind === "curation" ? "curate" : "elicit"}/${id}`;
}

export async function openSession(settings) {
  location.assign(sessionPage(await post("sessions", settings)));
}

export class Session {
  status = h("span.status", { role: "status" });
  alert = h("p.notice.bad", { role: "alert" });
  /** What the user has done since `view` was drawn, in order, as `{body, label, turns}`. */
  actions = [];
  #stored = 0; // how many of them the server has
  #sending = null;
  #stalled = false;

  constructor(id, main, draw) {
    this.address = path`sessions/${id}`;
    this.slot = `decisions ${me.name} ${id}`;
    this.main = main;
    this.draw = draw;
    this.clickEnded = watchClicks(main);
  }

  /** Whether the question on the screen is about to give way to another. */
  get turning() {
    return this.actions.some(({ turns }) => turns);
  }

  async open() {
    const view = await get(this.address);
    this.actions = JSON.parse(sessionStorage.getItem(this.slot)) ?? [];
    this.#show(view);
    this.#say("saved", view.step ? "All decisions saved" : "Saves as you go");
    if (this.actions.length) this.#send().catch((error) => this.#complain(error));
    addEventListener("beforeunload", (event) => {
      const waiting = this.actions.length - this.#stored;
      if (this.#sending && (this.#stalled || waiting > 1)) event.preventDefault();
    });
  }

  /**
   * For a dialog, which shows a refusal itself. `label` names the decision in the status, and
   * `turns` says that it brings another question.
   */
  submit(decision, label, { turns = false } = {}) {
    const last = this.actions.at(-1)?.body;
    const again =
      decision.action !== "undo" && JSON.stringify(decision) === JSON.stringify(last?.decision);
    if (!again) {
      const step = last ? last.step + 1 : this.view.step;
      this.actions.push({ body: { decision, step, request_id: newRequestId() }, label, turns });
      this.#keep();
      this.onQueued?.();
    }
    return this.#send();
  }

  /** For a key or button. Resolves to whether the decision was saved. */
  async decide(decision, label, options) {
    const request = this.submit(decision, label, options);
    const action = this.actions.at(-1);
    await request.catch((error) => this.#complain(error));
    return Boolean(action.saved);
  }

  /** Resolves once the queue is empty and drawn, and fails if some of it was refused. */
  async saved() {
    if (this.actions.length) await this.#send();
  }

  #send() {
    return (this.#sending ??= this.#drain());
  }

  async #drain() {
    this.main.ariaBusy = "true";
    this.alert.textContent = "";
    let view = this.view;
    try {
      while (this.#stored < this.actions.length) {
        this.#say("saving", "Saving…");
        const action = this.actions[this.#stored];
        view = await this.#insist(action.body);
        action.saved = true;
        this.#stored += 1;
        this.#keep();
        await this.clickEnded();
      }
    } catch (error) {
      throw await this.#refused(error, view);
    }
    this.#say("saved", `Saved: ${this.actions.at(-1).label}`);
    this.#finish(view);
  }

  /** What was queued behind a refused decision goes too: an Undo would take back something else. */
  async #refused(error, view) {
    if (error.status === 401) {
      this.#sending = null; // the queue is kept, and sent once the user has signed in again
      return error;
    }
    const stale = error.status === 409;
    if (stale || error.status === 500) view = await get(this.address).catch(() => view);
    const [refused, ...later] = this.actions.slice(this.#stored);
    const more = later.length ? `, and ${counted(later.length, "step")} after it` : "";
    this.#say("failed", `Not saved: ${refused.label}${more}`);
    this.#finish(view);
    return stale ? new Error(STALE) : error;
  }

  async #insist(body) {
    for (let pause = 250; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await post(`${this.address}/decisions`, body);
      } catch (error) {
        if (![0, 502, 503, 504].includes(error.status)) throw error;
        this.#stalled = true;
        this.#say("failed", "Not saved yet");
        this.alert.textContent = `${error.message} Your answer is kept, and will be sent again by itself.`;
        await new Promise((resume) => setTimeout(resume, pause));
      }
    }
  }

  #keep() {
    const waiting = this.actions.slice(this.#stored);
    if (waiting.length) sessionStorage.setItem(this.slot, JSON.stringify(waiting));
    else sessionStorage.removeItem(this.slot);
  }

  #finish(view) {
    [this.actions, this.#stored, this.#sending, this.#stalled] = [[], 0, null, false];
    this.#keep();
    this.main.ariaBusy = null;
    this.alert.textContent = "";
    this.#show(view);
  }

  #show(view) {
    this.view = view;
    keepingInput(this.main, () => this.draw(view));
  }

  #say(state, text) {
    this.status.dataset.state = state;
    this.status.textContent = text;
  }

  #complain(error) {
    this.alert.textContent = error.message;
  }
}
