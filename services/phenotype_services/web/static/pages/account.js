// Your account: what you may do, your password and your API tokens.

import { get, me, path, post, send, signedIn } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { when, words } from "../parts/format.js";
import { dialog, field, form } from "../parts/forms.js";
import { card, facts, heading, table } from "../parts/widgets.js";

const MAY = {
  viewer: "reads cohorts, the library and runs",
  curator: "also curates, and saves drafts",
  approver: "also curates, and approves others’ drafts",
  admin: "curates, approves, manages accounts and reads the audit trail",
};

export default async function show(main) {
  const { tokens } = await get("me/tokens");
  const sees = me.patient_level
    ? "You see exact counts, and may score single patients."
    : `You see counts rounded to tens, and none under ${me.min_cell}.`;
  fill(
    main,
    heading(me.name, "Your account"),
    h(
      ".columns.even",
      h(
        ".stack",
        card(
          "What you may do",
          facts([
            ["Role", `${words(me.role)}: ${MAY[me.role]}`],
            ["Patient data", sees],
          ]),
        ),
        !me.sso && passwordCard(),
      ),
      tokensCard(tokens, () => show(main)),
    ),
  );
}

function passwordCard(said) {
  const done = h("p.notice", { role: "status" }, said);
  const secret = (label, name, more) =>
    field(label, name, {
      type: "password",
      required: true,
      autocomplete: `${name}-password`,
      ...more,
    });
  const submit = async ({ again, ...values }) => {
    done.textContent = "";
    if (again !== values.new) throw new Error("The two new passwords differ.");
    await send("PUT", "me/password", values);
    await signedIn();
    const said = "Your password is set, and your other browsers are signed out.";
    element.closest(".card").replaceWith(passwordCard(said)); // the next change needs this one
  };
  const element = form(
    submit,
    me.has_password && secret("Current password", "current"),
    secret("New password, of 12 characters or more", "new", { minlength: 12 }),
    secret("The same again", "again", { autocomplete: "new-password" }),
    h(".row", h("button", "Set the password")),
    done,
  );
  return card("Password", element);
}

function tokensCard(tokens, refresh) {
  const create = async (values) => {
    const { token } = await post("me/tokens", values);
    await refresh();
    dialog(
      { title: "Your new token" },
      h("p", "Copy it now. It cannot be shown again."),
      h("input", {
        readonly: true,
        value: token,
        "aria-label": "Token",
        onfocus: ({ target }) => target.select(),
      }),
    );
  };
  const revoke = ({ id, label }) =>
    form(
      () => send("DELETE", path`me/tokens/${id}`).then(refresh),
      h("", h("button.small", { "aria-label": `Revoke ${label}` }, "Revoke")),
    );
  return card(
    "API tokens",
    h(
      "p.muted",
      "A token lets a program act as you for 90 days. See ",
      h("a", { href: "/docs" }, "the API’s reference"),
      ".",
    ),
    tokens.length > 0 &&
      table(tokens, [
        ["For", ({ label }) => label],
        ["Expires", ({ expires_at }) => when(expires_at), "muted"],
        ["", revoke, "number"],
      ]),
    form(
      create,
      h(
        ".row.fields",
        h(".grow", field("What is it for?", "label", { required: true, maxlength: 200 })),
        h("button", "Make a token"),
      ),
    ),
  );
}
