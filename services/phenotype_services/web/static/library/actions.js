// What can be done with an entry, each behind a button that opens a dialog.

import { get, may, me, path, post, send } from "../parts/api.js";
import { settling } from "../parts/conflict.js";
import { h } from "../parts/dom.js";
import { dialog, field, uploadName } from "../parts/forms.js";
import { openSession } from "../parts/session.js";
import { select } from "../parts/widgets.js";
import { pageOf } from "./links.js";
import { cohortPicker } from "./on-cohort.js";

const FORMATS = {
  csv: ["Code list (CSV)", "csv"],
  fhir: ["FHIR ValueSet", "json"],
  atlas: ["ATLAS concept set", "json"],
  sql: ["SQL over the event table", "sql"],
};

const IMPORT_OPTIONS = {
  children: "Take each code of a list with the codes under it",
  source_codes: "Add the codes that map to an ATLAS set",
  partial: "Go on without what cannot be resolved",
};

function opens(label, open, kind = "button") {
  return h(kind, { onclick: open, "data-key": label }, label);
}

export function reviseButton(entry, cohorts) {
  if (entry.kind === "rule" || entry.kind === "cohort")
    return may("curator") && h("a.button", { href: path`/editor/${entry.ref}` }, "Edit");
  const submit = ({ cohort, start = entry.ref }) =>
    openSession({ cohort, settings: { versions: [start] } });
  const starts = [
    [`${entry.name}@draft`, "Its draft"],
    [entry.ref, `Version ${entry.version}`],
  ];
  const open = () =>
    dialog(
      { title: `Revise ${entry.name}`, confirm: "Start curating", submit },
      h(
        "p",
        "A new session starts from these codes, and does not ask again about those that were rejected.",
      ),
      entry.version &&
        entry.has_draft && [
          h("p.notice.warn", `${entry.name} already has a newer draft.`),
          h("label", "Start from", select({ name: "start" }, starts)),
        ],
      h("label", "Cohort", cohortPicker(cohorts, entry.cohort)),
    );
  return may("curator") && entry.kind === "concept" && cohorts.length > 0 && opens("Revise", open);
}

export function exportButton(entry) {
  const offered = Object.entries(FORMATS).filter(
    ([format]) => entry.kind === "concept" || format === (entry.kind === "cohort" ? "atlas" : "sql"),
  );
  const submit = async ({ format }) => {
    const { text, notices } = await get(path`library/${entry.ref}/export`, { format });
    const href = URL.createObjectURL(new Blob([text]));
    h("a", { href, download: `${entry.name}-v${entry.version}.${FORMATS[format][1]}` }).click();
    if (notices.length)
      dialog(
        { title: "About this file" },
        notices.map((notice) => h("p", notice)),
      );
  };
  const open = () =>
    dialog(
      { title: `Download ${entry.ref}`, confirm: "Download", submit },
      h(
        "label",
        "Format",
        select(
          { name: "format" },
          offered.map(([format, [label]]) => [format, label]),
        ),
      ),
    );
  return opens("Download", open);
}

export function deprecateButton(entry, refresh) {
  const submit = (values) => post(path`library/${entry.ref}/deprecate`, values).then(refresh);
  const open = () =>
    dialog(
      { title: `Deprecate ${entry.ref}?`, confirm: "Deprecate", submit },
      h("p", "It stays in the library, and models that use it still run. This cannot be undone."),
      field("Reason", "reason", { required: true, maxlength: 10_000 }),
      h("p.muted.small", "The reason stays inside until you release it, under Publishing."),
    );
  return may("approver") && !entry.deprecation && opens("Deprecate", open, "button.quiet");
}

export function discardButton(entry) {
  const submit = async () => {
    await send("DELETE", path`library/${entry.ref}?hash=${entry.review_hash}`).catch((error) => {
      if (!error.conflicts) throw error;
      throw new Error(`${error.conflicts[0].text} It was not discarded. Reload to read it.`);
    });
    location.assign("/review");
  };
  const others = entry.authors.filter((author) => author !== me.name);
  const open = () =>
    dialog(
      { title: `Discard the draft of ${entry.name}?`, confirm: "Discard", submit },
      others.length > 0 && h("p.notice.warn", `It is the work of ${others.join(", ")}.`),
      entry.state === "in_review" && h("p.notice.warn", "It is in review."),
      h("p", "Approved versions stay, and so does the session that it came from."),
    );
  return may("curator") && opens("Discard", open, "button.quiet");
}

export function renameButton(entry) {
  const submit = async ({ name }) => {
    const asked = { name, hash: entry.review_hash };
    const renamed = await post(path`library/${entry.ref}/rename`, asked).catch((error) => {
      if (!error.conflicts) throw error;
      throw new Error(`${error.conflicts[0].text} It was not renamed. Reload to read it.`);
    });
    location.replace(pageOf(renamed));
  };
  const open = () =>
    dialog(
      { title: `Rename the draft of ${entry.name}`, confirm: "Rename", submit },
      field("New name", "name", { value: entry.name, required: true, maxlength: 200 }),
      entry.versions.length > 0 &&
        h("p.notice.warn", `The versions of ${entry.name} keep their name, so this becomes an entry of its own.`),
      entry.state === "in_review" && h("p.notice.warn", "This ends its review. Ask for another."),
      !entry.authors.includes(me.name) &&
        h("p.notice.warn", "You become one of its authors, so someone else must approve it."),
    );
  return may("curator") && opens("Rename", open, "button.quiet");
}

export function compareLink(entry) {
  const hasOther = entry.versions.length + entry.has_draft > 1;
  return hasOther && h("a.button", { href: comparePage(entry) }, "Compare");
}

/** A first version has none before it, so it is compared with what came next. */
function comparePage({ name, ref, version, versions }) {
  if (version !== 1) return path`/compare?to=${ref}`;
  return path`/compare?from=${ref}&to=${`${name}@${versions[1]?.version ?? "draft"}`}`;
}

export function importButton() {
  const submit = async ({ file, ...given }) => {
    const upload = ({ seen = [], ...answer }) => {
      const options = Object.entries({ filename: uploadName(file), ...given, ...answer });
      const query = [...options.filter(([, value]) => value), ...seen.map((hash) => ["seen", hash])];
      return post(`library?${new URLSearchParams(query)}`, file);
    };
    const { entries, notices } = await settling(upload);
    const next = () =>
      location.assign(entries.length === 1 ? path`/review/${entries[0].ref}` : "/review");
    if (!notices.length) return next();
    dialog(
      { title: "Imported as drafts" },
      notices.map((notice) => h("p.notice.warn", notice)),
    ).addEventListener("close", next);
  };
  const option = ([name, label]) =>
    h(
      "label.inline",
      h("input", { type: "checkbox", name }),
      label,
      h("code", `--${name.replace("_", "-")}`),
    );
  const open = () =>
    dialog(
      { title: "Import definitions", confirm: "Import", submit },
      h(
        "p.muted",
        "A table with the columns concept and code, an OpenCodelists CSV, a FHIR ValueSet, an ATLAS concept set, or rules in YAML. Each becomes a draft.",
      ),
      field("File", "file", { type: "file", required: true }),
      field("Name, if it holds one list (optional)", "name", { maxlength: 200 }),
      field("Code system, if the file does not say (optional)", "system", {
        placeholder: "For example: ICD10CM",
      }),
      h(
        "details",
        h("summary.muted", "More options"),
        field("Put this before every name", "prefix", { maxlength: 100 }),
        Object.entries(IMPORT_OPTIONS).map(option),
      ),
    );
  return may("curator") && opens("Import", open);
}
