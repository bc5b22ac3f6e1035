// Review of one draft: what it changes, why, and to what effect; then approve it or send it back.

import { compareLink, discardButton, renameButton, reviseButton } from "../library/actions.js";
import { changesCard, impactCard } from "../library/changes.js";
import {
  aboutCard,
  definitionCards,
  discussionCard,
  folded,
  warnings,
} from "../library/definition.js";
import { pageOf } from "../library/links.js";
import { heldBack, textList, ticked } from "../library/release.js";
import { turnText } from "../library/turn.js";
import { validationCard } from "../library/validation.js";
import { get, may, path, post } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { counted, words } from "../parts/format.js";
import { field, form, takeOut } from "../parts/forms.js";
import { keepingInput } from "../parts/session-input.js";
import { badge, card, heading } from "../parts/widgets.js";

export default async function show(main, ref) {
  const name = ref.replace(/@draft$/, "");
  const address = path`library/${name}@draft`;
  const entry = await get(address).catch((error) =>
    error.status === 404 ? get(path`library/${name}`) : Promise.reject(error),
  );
  if (entry.version) return location.replace(pageOf(entry)); // it has been approved since
  const last = entry.versions.at(-1);
  const meansTheSame = last?.state === "approved" && last.hash === entry.hash;
  const [changes, preview, { cohorts }, twin] = await Promise.all([
    get(`${address}/diff`),
    get(`${address}/preview`),
    get("cohorts"),
    meansTheSame && get(path`library/${name}@${last.version}`),
  ]);
  const refresh = () => show(main, ref);
  const future =
    twin && twin.review_hash === entry.review_hash
      ? `It is the same as version ${last.version}, so approving it makes no new version.`
      : `Once approved, it is version ${(last?.version ?? 0) + 1}.`;
  const content = [
    heading(
      [entry.name, " ", badge(entry.state)],
      `${words(entry.kind)} by ${entry.authors.join(", ")}. ${future}`,
      reviseButton(entry, cohorts),
      compareLink(entry),
      renameButton(entry),
      discardButton(entry),
    ),
    warnings(entry),
    h(
      ".columns",
      h(
        ".stack",
        definitionCards(entry),
        validationCard(entry, cohorts, refresh),
        await impactCard(entry, cohorts, changes.before),
        changesCard(changes),
        changes.before && folded("The whole list", entry.accepted),
        folded("Considered and rejected", entry.rejected),
      ),
      h(
        ".stack",
        decisionCard(entry, preview, refresh),
        discussionCard(entry),
        aboutCard(entry),
      ),
    ),
  ];
  keepingInput(main, () => fill(main, content));
}

function decisionCard(entry, preview, refresh) {
  const inReview = entry.state === "in_review";
  const mayApprove = may("approver") && !entry.needs_second_person;
  const buttons = [
    mayApprove && h("button.primary", { value: "approve" }, "Approve"),
    may("approver") && inReview && h("button", { value: "send-back" }, "Send back"),
    may("curator") &&
      !inReview &&
      h("button", { value: "submit", class: !mayApprove && "primary" }, "Ask for a review"),
  ].filter(Boolean);
  const box = field(
    inReview ? "Comment (needed to send it back)" : "Comment (optional)",
    "comment",
    { rows: 2, maxlength: 10_000, "data-key": "decision" },
    "textarea",
  );
  const act = async ({ comment, ...values }, action) => {
    const read = action === "submit" ? {} : { hash: entry.review_hash };
    const release = action === "approve" ? { release: ticked(values) } : {};
    const body = { comment, ...read, ...release };
    const result = await post(path`library/${entry.ref}/${action}`, body);
    takeOut("decision", comment);
    if (result.version) location.assign(`${pageOf(result)}?approved`);
    else await refresh();
  };
  return card(
    mayApprove ? "Your decision" : "Review",
    entry.turn && !inReview && h("p.notice.warn.prose", turnText(entry.turn)),
    inReview &&
      !mayApprove &&
      h(
        "p.notice",
        may("approver")
          ? "It is waiting for review. You wrote it, so another approver must approve it."
          : "It is waiting for an approver.",
      ),
    heldBack(preview),
    dataCodes(preview, mayApprove),
    buttons.length > 0 &&
      form(
        act,
        textList(preview, mayApprove),
        box,
        h(".row", buttons),
      ),
  );
}

function dataCodes({ data_codes }, open) {
  const code = ({ code, patients }) =>
    h("li", h("code", code), h("span.muted", ` (${counted(patients, "patient")})`));
  const lines = data_codes.filter(({ published }) => published).map(code);
  return (
    lines.length > 0 &&
    h(
      "details.small",
      { open },
      h("summary", "These codes come from your data. Check that they name no patient."),
      h("ul.decided.scrolls", lines),
    )
  );
}
