// One definition being written, as a form or as YAML, and its way into the library.

import { path, post } from "../parts/api.js";
import { settling } from "../parts/conflict.js";
import { fill, h } from "../parts/dom.js";
import { dialog, field } from "../parts/forms.js";
import { reviewChoice } from "../parts/hand-in.js";
import { heading } from "../parts/widgets.js";
import { definitionForm } from "./definition-form.js";
import { feedback } from "./feedback.js";
import { written } from "./rule-form.js";
import { readFile } from "./starts.js";

const PAUSE_MS = 250;

/**
 * `work` is `{kind, definition, opened}`, and has `yaml` while that text is ahead of the definition.
 * `unsaved.keep(work)` is called at each change.
 */
export function editing(work, datasets, unsaved) {
  const form = h(".stack", { oninput: changed });
  const yaml = h("textarea.yaml", {
    "aria-label": "YAML",
    spellcheck: "false",
    wrap: "off",
    oninput: () => {
      work.yaml = yaml.value;
      changed();
    },
  });
  const source = h("section.card", { hidden: true }, yaml);
  const toggle = h("button", { onclick: switchView });
  const said = feedback(work.kind, datasets, form, follow);
  let [turn, timer] = [0, null];

  function changed(event) {
    if (event?.target.role === "combobox") return; // a search changes nothing
    unsaved.keep(work);
    turn++;
    clearTimeout(timer);
    timer = setTimeout(follow, PAUSE_MS);
  }

  async function current() {
    while (work.yaml != null) {
      const typed = work.yaml;
      const { definition } = await readFile("definition.yaml", new Blob([typed]));
      if (work.yaml === typed) Object.assign(work, { definition, yaml: null });
    }
    return written(work.definition);
  }

  function report(error) {
    if (error.status === undefined) throw error;
    said.fail(error);
  }

  async function follow() {
    const mine = ++turn;
    try {
      await said.show(await current(), () => mine === turn);
    } catch (error) {
      if (mine === turn) report(error);
    }
  }

  function view(asYaml) {
    [form.hidden, source.hidden] = [asYaml, !asYaml];
    toggle.textContent = asYaml ? "Back to the form" : "Show the YAML";
    fill(form, !asYaml && definitionForm(work.kind, work.definition));
    follow();
  }

  async function check() {
    return post("definition-checks", { kind: work.kind, definition: await current() });
  }

  async function switchView() {
    const asYaml = !form.hidden;
    form.inert = yaml.readOnly = true; // what is typed meanwhile would be in neither view
    try {
      const checked = await check();
      if (asYaml) yaml.value = checked.yaml;
      view(asYaml);
    } catch (error) {
      report(error);
    } finally {
      form.inert = yaml.readOnly = false;
    }
  }

  async function save({ name, review }) {
    const definition = { ...(await current()), name };
    const { kind, opened } = work;
    const write = (answer) => post("definitions", { kind, definition, opened, ...answer });
    const saved = await settling(write, (_, wanted) => void (definition.name = wanted));
    work.opened = { ref: `${saved.name}@draft`, hash: saved.hash }; // should the next step fail
    if (review) await post(path`library/${saved.name}@draft/submit`, {});
    unsaved.forget();
    location.assign(path`/review/${saved.name}@draft`);
  }

  async function askToSave() {
    const checked = await check().catch(report);
    if (!checked) return;
    if (checked.mistake) {
      said.mark(checked.mistake);
      return said.showMistake();
    }
    const name = { value: work.definition.name, required: true, maxlength: 200 };
    dialog(
      { title: `Save this ${work.kind} as a draft`, confirm: "Save", submit: save },
      field("Name", "name", name),
      reviewChoice(),
    );
  }

  function startAgain() {
    const submit = () => {
      unsaved.forget();
      location.reload();
    };
    dialog(
      { title: "Drop what you have not saved?", confirm: "Drop it", submit },
      h("p", "The library stays as it is."),
    );
  }

  const beside = { tabindex: 0, role: "region", "aria-label": "Wording and counts" };
  yaml.value = work.yaml ?? "";
  view(work.yaml != null);
  return [
    heading(
      work.opened ? `Edit ${work.opened.ref}` : `A new ${work.kind}`,
      "Until you save it, your work stays in this tab, even if you go to other pages.",
      said.dataset,
      toggle,
      h("button.quiet", { onclick: startAgain }, "Start again"),
    ),
    h(".columns.editor", h(".stack", form, source), h(".stack.beside", beside, said.cards)),
    h(".row.standing", said.line, h("button.primary", { onclick: askToSave }, "Save as a draft…")),
  ];
}
