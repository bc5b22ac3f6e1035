// Elicit: rounds of ten questions on what raises or lowers the outcome.

import { modelCards } from "../elicit/model.js";
import { ANSWERS, Round } from "../elicit/round.js";
import { get } from "../parts/api.js";
import { fill, h, setTitle } from "../parts/dom.js";
import { finder } from "../parts/finder.js";
import { counted } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { handIn, reviewChoice } from "../parts/hand-in.js";
import { keyed } from "../parts/keys.js";
import { Session } from "../parts/session.js";
import { aboutLine } from "../parts/session-page.js";
import { select } from "../parts/widgets.js";

export default async function show(main, id) {
  const session = new Session(id, main, draw);
  const round = new Round(session);
  const [title, side] = [h("span"), h(".stack")];

  function draw(view) {
    if (view.kind !== "elicitation") return location.replace(`/curate/${id}`);
    setTitle((title.textContent = `Round ${view.round}`));
    round.draw();
    fill(side, modelCards(round, side.querySelector("details")?.open));
  }

  fill(main, h("p.loading", { role: "status" }, "Opening the session…"));
  await session.open();
  const { cohort, training_patients, predicts } = session.view;
  const about = await aboutLine(cohort, counted(training_patients, "training patient"), predicts);
  const actions = h(
    ".row",
    h("h1.grow", title),
    keyed("button", "H", "Add what you know", () => volunteer(session)),
    keyed("button", "D", "Done: send for review", () => finish(session)),
  );
  fill(
    main,
    h(".stack.tight", h(".row.apart", about, session.status), actions),
    session.alert,
    h(".columns", round.element, side),
  );
  round.draw(); // only on the page can it bring the marked question into sight
}

function volunteer(session) {
  let chosen;
  const picked = h("p.notice");
  const search = async (text) =>
    (await get(`${session.address}/search`, { text })).matches.map((item) => ({
      ...item,
      code: item.feature,
    }));
  const choose = (item) => (picked.textContent = (chosen = item).name);
  const submit = ({ answer }) => {
    if (!chosen) throw new Error("Type a word, then pick a match.");
    return session.submit(
      { action: "volunteer", answers: [{ feature: chosen.feature, answer }] },
      chosen.name,
    );
  };
  dialog(
    { title: "Add what you know", confirm: "Add", submit },
    finder({ label: "Find a code or concept", search, choose }).element,
    picked,
    h("label", "Its effect on the outcome", select({ name: "answer" }, ANSWERS.slice(0, 3))),
  );
}

function finish(session) {
  dialog(
    {
      title: "Send for review",
      confirm: "Save to the library",
      submit: ({ name, review }) => handIn(session, { name }, review),
    },
    field("Name of the model", "name", {
      value: session.view.cohort,
      required: true,
      maxlength: 200,
    }),
    reviewChoice(),
  );
}
