// The decisions that need more than one key.

import { h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { handIn, reviewChoice } from "../parts/hand-in.js";
import { codePicker, newConcept } from "../parts/seeds.js";

export function startConcept(session) {
  const concept = newConcept(session.address);
  const submit = () => {
    const decision = concept.start();
    return session.submit(decision, `started ${decision.concept}`, { turns: true });
  };
  dialog({ title: "New concept", confirm: "Start", submit }, concept.fields, concept.suggestions);
}

export function addCodes(session, { name }) {
  const picker = codePicker(session.address, "Find codes");
  const submit = ({ reason }) => {
    const codes = picker.codes();
    return session.submit(
      { action: "add", concept: name, codes, reason: reason || null },
      `added ${counted(codes.length, "code")}`,
    );
  };
  dialog(
    { title: `Add codes to ${name}`, confirm: "Add", submit },
    picker.element,
    field("Reason (optional)", "reason", { maxlength: 2000 }),
  );
}

export function give(session, answering) {
  if (session.turning) return;
  const { proposal, concepts } = session.view;
  const name = proposal.name ?? proposal.code;
  const others = concepts.filter((concept) => concept.name !== proposal.concept);
  const submit = ({ to }) =>
    answering.withReason(async (said) => {
      const decision = { action: "give", ...proposal.subject, to, ...said };
      await session.submit(decision, `gave ${name} to ${to}`, { turns: true });
      return true;
    });
  const existing = (concept) => {
    const onclick = ({ target }) => {
      target.form.elements.to.value = concept.name;
      target.form.requestSubmit();
    };
    return h("button", { type: "button", onclick }, concept.name);
  };
  dialog(
    { title: `Give “${name}” to another concept`, confirm: "Give", submit },
    others.length > 0 && h(".row", others.map(existing)),
    field(others.length ? "Or name a new concept" : "Name the new concept", "to", {
      required: true,
      maxlength: 200,
    }),
  );
}

export function explain(session, concept, { code, name, verdict, reason }) {
  const action = verdict === "accepted" ? "accept" : "reject";
  const submit = (values) =>
    session.submit({ action, concept: concept.name, code, reason: values.reason }, "your reason");
  dialog(
    { title: `Why is “${name ?? code}” ${verdict}?`, confirm: "Save", submit },
    field("Reason", "reason", { value: reason, maxlength: 2000 }),
    h(
      "p.muted.small",
      "Reviewers read it. It is published only if an approver releases it.",
    ),
  );
}

export function dropConcept(session, { name }) {
  const submit = () =>
    session.submit({ action: "drop", concept: name }, `removed ${name}`, { turns: true });
  dialog(
    { title: `Remove ${name} from this session?`, confirm: "Remove", submit },
    h("p", "The library is not changed, and Undo brings it back."),
  );
}

function renamed(session, concept, to) {
  return session.submit({ action: "rename", concept, to }, `renamed ${concept}`);
}

export function renameConcept(session, { name }) {
  dialog(
    { title: `Rename ${name}`, confirm: "Rename", submit: ({ to }) => renamed(session, name, to) },
    field("New name", "to", { value: name, required: true, maxlength: 200 }),
  );
}

export function finish(session) {
  const names = session.view.concepts.map(({ name }) => name);
  const choice = ({ name, accepted_codes, patients }, index) => {
    const size = counted(accepted_codes, "code");
    const box = h("input", { type: "checkbox", name: `concept ${index}`, checked: true });
    return h(
      "label.inline",
      box,
      name,
      h("span.muted.small", `${size}, ${counted(patients, "patient")}`),
    );
  };
  const submit = async (values) => {
    const ticked = () => names.filter((_, index) => values[`concept ${index}`]);
    if (!ticked().length) throw new Error("Tick at least one concept.");
    const rename = async (name, to) => {
      const before = new Set(session.view.concepts.map((each) => each.name));
      await renamed(session, name, to);
      const index = names.indexOf(name);
      names[index] = session.view.concepts.find((each) => !before.has(each.name))?.name ?? to;
      return { concepts: ticked(), step: session.view.step };
    };
    const options = { concepts: ticked(), notes: values.notes || null };
    await handIn(session, options, values.review, rename);
  };
  dialog(
    { title: "Send for review", confirm: "Save to the library", submit },
    h(".stack.tight", session.view.concepts.map(choice)),
    field(
      "Notes for the reviewer (optional)",
      "notes",
      { rows: 3, maxlength: 10_000 },
      "textarea",
    ),
    reviewChoice(),
  );
}
