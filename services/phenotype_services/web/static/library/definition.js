// The cards that a draft and a version share.

import { get, may, path, post } from "../parts/api.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { fill, h } from "../parts/dom.js";
import { counted, when } from "../parts/format.js";
import { field, form, takeOut } from "../parts/forms.js";
import { card, facts, later, table } from "../parts/widgets.js";
import { modelCards } from "./model-card.js";
import { roleColumn } from "./roles.js";

const DEEDS = {
  save: "saved the draft",
  submit: "asked for a review",
  send_back: "sent it back",
  approve: "approved it",
  confirm: "confirmed the version in use",
  comment: "commented",
  deprecate: "deprecated it",
  release: "released",
  withhold: "took back the release of",
  discard: "discarded the draft",
  rename_to: "renamed the draft to",
  rename_from: "renamed it from",
};

// Their text ends the sentence. A viewer gets none, and reads this instead.
const OBJECTS = { release: "text", withhold: "text", rename_to: "another name", rename_from: "another name" };

export function codeTable(rows, ...more) {
  return table(rows, [
    ...roleColumn(rows),
    ["Name", ({ name }) => name ?? h("span.muted", "No name known")],
    ["Code", ({ code }) => h("code", code)],
    ...(rows.some(({ reason }) => reason) ? [["Reason", ({ reason }) => reason, "muted"]] : []),
    ...more,
  ]);
}

export function definitionCards(entry) {
  if (entry.kind === "model")
    return later(
      get(path`library/${entry.ref}/card`).then(modelCards),
      "Reading the model’s card…",
    );
  const text = entry.outline.join("\n");
  const outline = h("p.rule.prose.sentence", text);
  learnNames([text]).then(() => fill(outline, inWords(text)));
  return card(entry.kind === "cohort" ? "The cohort" : "The rule", outline);
}

export function folded(title, rows) {
  return (
    rows.length > 0 &&
    h(
      "details.card",
      h("summary", h("strong", title), h("span.muted.small", ` ${counted(rows.length, "code")}`)),
      codeTable(rows),
    )
  );
}

export function warnings({ deprecation, absent_systems, outdated }) {
  return [
    deprecation && h("p.notice.bad", `Deprecated by ${deprecation.by}: ${deprecation.reason}`),
    absent_systems.length > 0 &&
      h(
        "p.notice.warn",
        `No dataset here has codes of ${absent_systems.join(", ")}, so it would miss patients.`,
      ),
    outdated.map((text) => h("p.notice.warn", text)),
  ];
}

export function aboutCard(entry, ...more) {
  const pinned = (ref) => h("li", h("a", { href: path`/library/${ref}` }, ref));
  return card(
    "About",
    entry.notes && h("p.prose", entry.notes),
    facts([
      ["Written by", [entry.authors.join(", "), ", ", when(entry.saved_at)]],
      ["Approved by", entry.approver && [entry.approver, ", ", when(entry.approved_at)]],
      ["Cohort", entry.cohort],
      ["Tuned for", entry.tuned_for],
      ["Uses", entry.uses.length > 0 && h("ul", entry.uses.map(pinned))],
      ["Patterns", entry.patterns.join(", ")],
      ["References", entry.references.map((text) => h("p", text))],
      ["Vocabulary", entry.vocabulary],
      ["Hash", h("code", { title: entry.hash }, entry.hash.slice(0, 12))],
      ...more,
    ]),
  );
}

export function discussionCard(entry) {
  const line = ({ action, user, at, text, version }) =>
    h(
      "li",
      h(
        "p.small",
        h("strong", user),
        ` ${DEEDS[action]}`,
        action in OBJECTS && ` ${text || OBJECTS[action]}`,
        version && ` (version ${version})`,
        h("span.muted", " · ", when(at)),
      ),
      !(action in OBJECTS) && text && h("p.prose", text),
    );
  const lines = ({ history }) => history.filter(({ action }) => action in DEEDS).map(line);
  const list = h("ol.history", lines(entry));
  const box = field(
    "Add a comment",
    "comment",
    {
      rows: 2,
      required: true,
      maxlength: 10_000,
      placeholder: "Comments are never published.",
      "data-key": "discussion",
    },
    "textarea",
  );
  // The rest of the page stays as it was read, with what was typed and ticked there.
  const comment = async (values) => {
    await post(path`library/${entry.ref}/comments`, values);
    takeOut("discussion", values.comment);
    fill(list, lines(await get(path`library/${entry.ref}`)));
  };
  return card(
    "History and comments",
    list,
    may("curator") && form(comment, box, h(".row", h("button", "Comment"))),
  );
}
