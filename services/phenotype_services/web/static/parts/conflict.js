// A write to the library that would overwrite other work: the user merges, renames or replaces.

import { path } from "./api.js";
import { h } from "./dom.js";
import { dialog, field } from "./forms.js";

const CHOICES = {
  merge: ["Merge", "Apply your changes to it. The rest of it stays."],
  rename: ["Rename", "Save yours under another name, and leave it as it is."],
  replace: ["Replace", "Yours becomes the draft, and any review ends."],
};

/**
 * Calls `write(answer)` until no conflict is left. `rename(old, wanted)` takes a new name and may
 * return more of the answer. Without it, the user goes back to the form, which has a name field.
 */
export async function settling(write, rename) {
  for (let answer = {}; ; ) {
    try {
      return await write(answer);
    } catch (error) {
      if (!error.conflicts) throw error;
      answer = { ...answer, ...(await ask(error.conflicts, rename)) };
    }
  }
}

function ask(conflicts, rename) {
  const offered = Object.entries(CHOICES).filter(([choice]) =>
    conflicts.every(({ choices }) => choices.includes(choice)),
  );
  const names = h(
    ".stack.tight",
    { hidden: true },
    conflicts.map(({ name }, index) =>
      field(`New name for ${name}`, `name ${index}`, { maxlength: 200 }),
    ),
  );
  const onchange = ({ target }) => {
    names.hidden = target.value !== "rename";
    for (const input of names.querySelectorAll("input")) input.required = !names.hidden;
  };
  const option = ([value, [label, meaning]]) =>
    h(
      "label.inline",
      h("input", { type: "radio", name: "choice", value, required: true, onchange }),
      h("strong", label),
      h("span.muted.small", meaning),
    );
  const told = ({ name, ref, text }) => {
    const href = path`/library/${ref}`;
    const read = h("a", { href, target: "_blank", "aria-label": `Read ${name}` }, "Read it");
    return h("p.notice.warn", text, " ", read);
  };
  return new Promise((resolve, reject) => {
    const submit = async ({ choice, ...typed }) => {
      if (choice !== "rename") {
        const seen = conflicts.map(({ hash }) => hash.slice(0, 16));
        return resolve({ merge: choice === "merge", replace: choice === "replace", seen });
      }
      if (!rename) return reject(new Error("Nothing was saved. Give it another name."));
      let answer;
      for (const [index, { name }] of conflicts.entries())
        answer = await rename(name, typed[`name ${index}`]);
      resolve(answer);
    };
    dialog(
      { title: "This would overwrite other work", confirm: "Go on", submit },
      h(".stack.tight.scrolls", conflicts.map(told)),
      h(".stack.tight", { role: "radiogroup", "aria-label": "What to do" }, offered.map(option)),
      rename && names,
    ).addEventListener("close", () => reject(new Error("Nothing was saved.")));
  });
}
