// Fitting a model on a built cohort and approved concepts.

import { may, path, post } from "../parts/api.js";
import { settling } from "../parts/conflict.js";
import { h } from "../parts/dom.js";
import { dialog, field } from "../parts/forms.js";
import { isPhenotype } from "./kinds.js";
import { cohortPicker } from "./on-cohort.js";

/** `entries` are the library's. There is no button unless a model can be fitted. */
export function fitButton(entries, cohorts, preferred) {
  const concepts = entries.filter(({ state, kind }) => state === "approved" && isPhenotype(kind));
  const labelled = cohorts.filter(({ outcome }) => outcome);
  const open = () => askToFit(entries, concepts, labelled, preferred);
  return (
    may("curator") &&
    concepts.length > 0 &&
    labelled.length > 0 &&
    h("button", { onclick: open }, "Fit a model")
  );
}

function askToFit(entries, concepts, cohorts, preferred) {
  // A cohort that was built from the library has its definition's name, which no model can share.
  const usualName = (cohort) =>
    entries.some(({ name, kind }) => name === cohort && kind !== "model")
      ? `${cohort.slice(0, 194)} model`
      : cohort;
  const submit = async ({ cohort, name, ...ticked }) => {
    if (!Object.keys(ticked).length) throw new Error("Tick at least one concept.");
    const options = { name: name || usualName(cohort), concepts: Object.values(ticked) };
    const model = await settling((answer) =>
      post(path`cohorts/${cohort}/models`, { ...options, ...answer }),
    );
    location.assign(path`/review/${model.ref}`);
  };
  const choice = ({ name, version, kind }, index) =>
    h(
      "label.inline",
      h("input", {
        type: "checkbox",
        name: `concept ${index}`,
        value: `${name}@${version}`,
        checked: kind === "concept",
      }),
      name,
      h("span.muted.small", `${kind}, version ${version}`),
    );
  const name = field("Name (optional)", "name", { maxlength: 200 });
  const suggest = () => (name.control.placeholder = usualName(picker.value));
  const picker = cohortPicker(cohorts, preferred, { name: "cohort", onchange: suggest });
  suggest();
  const choices = h(".stack.tight.scrolls.choices-of-many", concepts.map(choice));
  const tickAll = (label, checked) => {
    const onclick = () => choices.querySelectorAll("input").forEach((box) => (box.checked = checked));
    return h("button.small.quiet", { type: "button", onclick }, label);
  };
  dialog(
    { title: "Fit a model", confirm: "Fit", submit },
    h("label", "Cohort", picker),
    h(
      ".stack.tight",
      { role: "group", "aria-label": "Concepts" },
      h(".row", h("strong.grow", "Concepts"), tickAll("All", true), tickAll("None", false)),
      choices,
    ),
    name,
  );
}
