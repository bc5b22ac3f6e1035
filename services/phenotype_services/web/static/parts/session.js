// A live session: sends one decision at a time, and neither loses nor repeats it.
//
// A decision waits in the tab's storage until the server has answered, so it outlasts a reload.
// It carries a request id, so sending it again is harmless, and the step that it answers, so it
// cannot land on a question that another tab has moved on from.

import { get, me, newRequestId, path, post } from "./api.js";
import { h } from "./dom.js";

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

  constructor(id, main, draw) {
    this.address = path`sessions/${id}`;
    this.slot = `decision ${me.name} ${id}`;
    this.main = main;
    this.draw = draw;
  }

  get pending() {
    return JSON.parse(sessionStorage.getItem(this.slot));
  }

  async open() {
    this.#show(await get(this.address));
    this.#say("saved", this.view.step ? "All decisions saved" : "Saves as you go");
    if (this.pending) this.#deliver().catch((error) => this.#complain(error));
    addEventListener("beforeunload", (event) => this.stalled && event.preventDefault());
  }

  /** For a dialog, which shows a refusal itself. `label` names the decision in the status. */
  async submit(decision, label) {
    if (this.pending) throw new Error("The last decision is still being saved.");
    const body = { decision, step: this.view.step, request_id: newRequestId() };
    sessionStorage.setItem(this.slot, JSON.stringify({ body, label }));
    await this.#deliver();
  }

  /** For a key or button. While one decision is under way, another would answer an unseen question. */
  async decide(decision, label) {
    if (!this.pending) await this.submit(decision, label).catch((error) => this.#complain(error));
  }

  async #deliver() {
    const { body, label } = this.pending;
    this.main.ariaBusy = "true";
    this.alert.textContent = "";
    this.#say("saving", "Saving…");
    try {
      const view = await this.#insist(body);
      this.#settle();
      this.#show(view);
      this.#say("saved", `Saved: ${label}`);
      this.onSaved?.();
    } catch (error) {
      if (error.status === 401) throw error; // kept, and sent once the user has signed in again
      this.#settle();
      this.#say("failed", `Not saved: ${label}`);
      this.onRefused?.();
      if (error.status !== 409 && error.status !== 500) throw error;
      this.#show(await get(this.address));
      throw error.status === 409 ? new Error(STALE) : error;
    }
  }

  async #insist(body) {
    for (let pause = 250; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await post(`${this.address}/decisions`, body);
      } catch (error) {
        if (![0, 502, 503, 504].includes(error.status)) throw error;
        this.stalled = true;
        this.#say("failed", "Not saved yet");
        this.alert.textContent = `${error.message} Your answer is kept, and will be sent again by itself.`;
        await new Promise((resume) => setTimeout(resume, pause));
      }
    }
  }

  #settle() {
    sessionStorage.removeItem(this.slot);
    this.stalled = false;
    this.main.ariaBusy = null;
    this.alert.textContent = "";
  }

  #show(view) {
    this.view = view;
    this.draw(view);
  }

  #say(state, text) {
    this.status.dataset.state = state;
    this.status.textContent = text;
  }

  #complain(error) {
    this.alert.textContent = error.message;
  }
}
