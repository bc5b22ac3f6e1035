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
  "session.start": "Started a session",
  "run.start": "Started a run",
  "schedule.add": "Scheduled a pipeline",
  "schedule.remove": "Ended a schedule",
  apply: "Scored a cohort",
  score: "Scored patients",
  explain: "Explained a score",
};

const deed = (action) => DEEDS[action] ?? words(action.replace(".", ": "));

function details({ detail }) {
  const shown = (key, value) => {
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (key === "hash" || key === "fingerprint") return value.slice(0, 12);
    return [value].flat().map((v) => (typeof v === "object" ? JSON.stringify(v) : v)).join(", ");
  };
  return Object.entries(detail)
    .filter(([, value]) => value !== null && value.length !== 0)
    .map(([key, value]) => `${words(key)}: ${shown(key, value)}`)
    .join(" · ");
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
            ["Detail", details, "muted small"],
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

  const deeds = (await turnTo({})).map((action) => [action, deed(action)]);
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
