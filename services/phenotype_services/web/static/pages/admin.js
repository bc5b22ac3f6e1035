// Admin: other people's accounts, and the audit trail.

import { ROLES, get, me, path, post, send } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { when, words } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { badge, card, heading, select, table } from "../parts/widgets.js";

const PAGE = 50;

export default async function show(main, _subject, before) {
  const [{ users }, { entries }] = await Promise.all([
    get("users"),
    get("audit", { limit: PAGE, before }),
  ]);
  const refresh = () => show(main);
  const detail = ({ detail }) =>
    Object.entries(detail)
      .map(([key, value]) => `${key}: ${key === "hash" ? value.slice(0, 12) : value}`)
      .join(", ");
  fill(
    main,
    heading(
      "Admin",
      "Accounts are disabled and never deleted, because the audit trail names them.",
      h("button", { "data-key": "add", onclick: () => addUser(refresh) }, "Add an account"),
    ),
    card(
      "Accounts",
      table(users, [
        ["Name", ({ name, enabled }) => [name, " ", !enabled && badge("disabled")]],
        ["Role", ({ role }) => words(role)],
        ["Patient-level data", ({ patient_level }) => (patient_level ? "Yes" : "No")],
        ["Signs in", ({ sso }) => (sso ? "With single sign-on" : "Here")],
        [
          "",
          (user) =>
            user.name !== me.name &&
            h(
              "button.small",
              {
                "aria-label": `Change ${user.name}`,
                "data-key": user.name,
                onclick: () => changeUser(user, refresh),
              },
              "Change",
            ),
          "number",
        ],
      ]),
      h(
        "p.muted.small",
        "Only the workspace’s owner grants patient-level data, with “phenoloop users set NAME --patient-level”.",
      ),
    ),
    card(
      "Audit trail",
      table(entries, [
        ["When", ({ at }) => when(at), "muted"],
        ["Who", ({ user }) => user],
        ["Did", ({ action }) => action],
        ["To", ({ subject }) => subject],
        ["Detail", detail, "muted small"],
      ]),
      h(
        ".row",
        before && h("button.small", { onclick: refresh }, "Newest"),
        entries.length === PAGE &&
          h(
            "button.small",
            { "data-key": "older", onclick: () => show(main, null, entries.at(-1).id) },
            "Older",
          ),
      ),
    ),
  );
}

function roleField(chosen) {
  return h(
    "label",
    "Role",
    select(
      { name: "role" },
      ROLES.map((role) => [role, words(role)]),
      chosen,
    ),
  );
}

function addUser(refresh) {
  const submit = ({ name, role, password }) =>
    post("users", { name, role, ...(password ? { password } : { sso: true }) }).then(refresh);
  dialog(
    { title: "Add an account", confirm: "Add", submit },
    field("Name", "name", { required: true, maxlength: 200 }),
    roleField("curator"),
    field("First password", "password", {
      type: "password",
      autocomplete: "new-password",
      minlength: 12,
      placeholder: "Leave empty for single sign-on",
    }),
  );
}

function changeUser({ name, role, enabled }, refresh) {
  const submit = (values) =>
    send("PATCH", path`users/${name}`, { role: values.role, enabled: "enabled" in values }).then(
      refresh,
    );
  dialog(
    { title: name, confirm: "Save", submit },
    roleField(role),
    h(
      "label.inline",
      h("input", { type: "checkbox", name: "enabled", checked: enabled }),
      "May sign in",
    ),
  );
}
