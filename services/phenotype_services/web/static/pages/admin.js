// Admin: other people's accounts, and the audit trail.

import { ROLES, get, me, path, post, send } from "../parts/api.js";
import { auditTrail } from "../parts/audit-trail.js";
import { fill, h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { badge, card, heading, select, table } from "../parts/widgets.js";

export default async function show(main) {
  const [{ users, single_sign_on }, trail] = await Promise.all([get("users"), auditTrail()]);
  const refresh = () => show(main);
  const add = () => addUser(single_sign_on, refresh);
  fill(
    main,
    heading(
      "Admin",
      "Accounts are disabled and never deleted, because the audit trail names them.",
      h("button", { "data-key": "add", onclick: add }, "Add an account"),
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
    trail,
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

function addUser(singleSignOn, refresh) {
  const submit = async ({ name, role, password, again }) => {
    if (password !== again) throw new Error("The two passwords differ.");
    await post("users", { name, role, ...(password ? { password } : { sso: true }) });
    await refresh();
  };
  const secret = { type: "password", autocomplete: "new-password", required: !singleSignOn };
  dialog(
    { title: "Add an account", confirm: "Add", submit },
    field("Name", "name", { required: true, maxlength: 200 }),
    roleField("curator"),
    field("First password", "password", {
      ...secret,
      minlength: 12,
      placeholder: singleSignOn && "Leave empty for single sign-on",
    }),
    field("The same again", "again", secret),
  );
}

/** Sends only what this admin changed, so that it cannot undo another admin's change. */
function changeUser(user, refresh) {
  const { name, role, enabled } = user;
  const submit = async (values) => {
    const chosen = { role: values.role, enabled: "enabled" in values };
    const changed = Object.keys(chosen).filter((key) => chosen[key] !== user[key]);
    const those = (from) => Object.fromEntries(changed.map((key) => [key, from[key]]));
    try {
      if (changed.length)
        await send("PATCH", path`users/${name}`, { ...those(chosen), was: those(user) });
    } finally {
      await refresh();
    }
  };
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
