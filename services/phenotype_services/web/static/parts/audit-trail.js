// The audit trail in words, with its filters.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { when, words } from "./format.js";
import { field, form } from "./forms.js";
import { card, select, table } from "./widgets.js";

const PAGE = 50;
const DEEDS = {
  "sign-in": "Signed in",
  "sign-in.fail": "Failed to sign in",
  "sign-out": "Signed out",
  "link.create": "Made a sign-in link",
  "token.create": "Made a token",
  "token.revoke": "Revoked a token",
  "user.add": "Added an account",
  "user.change": "Changed an account",
  "user.password": "Set a password",
  "user.bind": "First used single sign-on",
  "dataset.ingest": "Loaded data",
  "dataset.revert": "Went back to earlier data",
  "vocabulary.add": "Added a vocabulary",
  "vocabulary.remove": "Removed a vocabulary",
  "session.start": "Started a session or a concept",
  "session.move": "Moved a session to a newer build",
  "library.save": "Saved a draft",
  "library.discard": "Discarded a draft",
  "library.submit": "Asked for a review",
  "library.send_back": "Sent a draft back",
  "library.comment": "Commented",
  "library.approve": "Approved",
  "library.confirm": "Approved with no change",
  "library.deprecate": "Deprecated",
  "library.attach": "Attached evidence",
  "library.import": "Imported a version",
  "library.export": "Exported an entry",
  "library.publish": "Published the library",
  "workspace.backup": "Made a backup",
  "workspace.restore": "Restored a backup",
  "workspace.cleanup": "Cleaned up",
  "preview cohort": "Counted a cohort",
  "build cohort": "Asked for a build",
  "cancel build": "Cancelled a build",
  generate: "Generated cohorts",
  "export analysis table": "Exported an analysis table",
  "draw charts": "Drew charts to review",
  "draw disagreements": "Drew charts that disagree",
  "read chart": "Read a chart",
  "judge chart": "Judged a chart",
  "take verdict back": "Took a verdict back",
  "finish chart review": "Finished a chart review",
  "run.start": "Started a run",
  "schedule.add": "Scheduled a pipeline",
  "schedule.remove": "Ended a schedule",
  apply: "Scored a cohort",
  score: "Scored patients",
  explain: "Explained a score",
};

function deed(action) {
  const [area, verb] = action.split(".");
  if (area === "session" && !DEEDS[action]) return `Decided: ${words(verb).toLowerCase()}`;
  return DEEDS[action] ?? words(action.replace(".", ": "));
}

function inWords(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (value instanceof Object) return `(${pairs(value).join(", ")})`;
  return /^[0-9a-f]{32,}$/.test(value) ? value.slice(0, 12) : value;
}

function pairs(detail) {
  return Object.entries(detail)
    .filter(([, value]) => value !== null && value.length !== 0)
    .map(([key, value]) => `${words(key)}: ${inWords(value)}`);
}

export async function auditTrail() {
  const list = h(".stack");

  async function turnTo(filters, before) {
    const { entries, actions } = await get("audit", { limit: PAGE, before, ...filters });
    const button = (label, id) =>
      h("button.small", { "data-key": label, onclick: () => turnTo(filters, id) }, label);
    fill(
      list,
      entries.length
        ? table(entries, [
            ["When", ({ at }) => when(at), "muted"],
            ["Who", ({ user }) => user],
            ["Did", ({ action }) => h("span", { title: action }, deed(action))],
            ["To", ({ subject }) => subject],
            ["Detail", ({ detail }) => pairs(detail).join(" · "), "muted small"],
          ])
        : h("p.muted", "No entry matches."),
      h(
        ".row",
        before && button("Newest"),
        entries.length === PAGE && button("Older", entries.at(-1).id),
      ),
    );
    return actions;
  }

  // The filter keeps each action that holds the text, and "sign-in.fail" holds "sign-in".
  const offered = (action) => (action === "sign-in" ? "Signed in, or failed to" : deed(action));
  const deeds = (await turnTo({})).map((action) => [action, offered(action)]);
  deeds.sort(([, one], [, other]) => one.localeCompare(other));
  const filter = (values) =>
    turnTo(Object.fromEntries(Object.entries(values).filter(([, text]) => text)));
  return card(
    "Audit trail",
    form(
      filter,
      h(
        ".row.fields",
        field("Who", "user", { maxlength: 200 }),
        h("label", "Did", select({ name: "action" }, [["", "Anything"], ...deeds])),
        field("To", "subject", { maxlength: 200 }),
        h("button", "Filter"),
      ),
    ),
    list,
  );
}
