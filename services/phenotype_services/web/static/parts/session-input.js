// Keeps a redraw from taking away, or misdirecting, what the user's hands are doing.

const GLANCE_MS = 250; // too short to read a question
const LONGEST_CLICK_MS = 1000;

/** Calls `draw`. Fields of the same `data-key` keep what was typed or ticked, and the focus stays. */
export function keepingInput(root, draw) {
  const focused = root.contains(document.activeElement) ? document.activeElement : null;
  const fields = [...root.querySelectorAll(":is(input, textarea)[data-key]")];
  draw();
  const twinOf = ({ dataset: { key } }) =>
    key && root.querySelector(`[data-key="${CSS.escape(key)}"]`);
  for (const old of fields) {
    const twin = twinOf(old);
    if (!twin || twin === old) continue;
    if (old.type === "checkbox") twin.checked = old.checked;
    else if (old.value !== old.defaultValue || old === focused) {
      if (old.value === old.defaultValue && old.value !== twin.value) old.value = twin.value;
      old.defaultValue = twin.defaultValue;
      twin.replaceWith(old); // the element itself, for its caret
    }
  }
  if (focused) (focused.isConnected ? focused : twinOf(focused))?.focus?.({ preventScroll: true });
}

/**
 * A double click on a button counts once. Returns a function whose promise waits for the click
 * that is under way, which would be lost if its button were replaced before it ends.
 */
export function watchClicks(root) {
  let ended;
  const onclick = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("click", onclick, { capture: true });
  root.addEventListener("pointerdown", () => {
    ended = new Promise((resolve) => {
      addEventListener("click", () => setTimeout(resolve), { once: true, capture: true });
      setTimeout(resolve, LONGEST_CLICK_MS);
    });
  });
  return () => ended;
}

/** The same answer again, just as a new question appears, was meant for the question before. */
export class Repeats {
  #question;
  #since = 0;
  #last = {};

  show(question) {
    if (question !== this.#question) [this.#question, this.#since] = [question, performance.now()];
  }

  includes(answer) {
    const repeated = answer === this.#last.answer && this.#question !== this.#last.question;
    if (repeated && performance.now() - this.#since < GLANCE_MS) return true;
    this.#last = { answer, question: this.#question };
    return false;
  }
}
