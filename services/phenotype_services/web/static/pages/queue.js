// Review: what waits for an approver, and the drafts that are not yet handed in.

import { entryLink } from "../library/links.js";
import { get } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { when, words } from "../parts/format.js";
import { card, empty, heading, table } from "../parts/widgets.js";

export default async function show(main) {
  const { entries } = await get("library");
  const list = (title, state) => {
    const rows = entries
      .filter((entry) => entry.state === state)
      .sort((a, b) => a.changed_at.localeCompare(b.changed_at));
    const columns = [
      ["Name", entryLink, "half"],
      ["Kind", ({ kind }) => words(kind)],
      ["Codes", ({ size }) => size || "", "number"],
      ["Author", ({ author }) => author],
      ["Saved", ({ changed_at }) => when(changed_at), "muted"],
    ];
    return rows.length > 0 && card(title, table(rows, columns));
  };
  fill(
    main,
    heading("Review", "A definition is used only once it is approved."),
    list("Waiting for review", "in_review") ||
      empty(
        "Nothing is waiting for review",
        "Work arrives here when a curator sends it.",
        h("a.button", { href: "/" }, "Go to Start"),
      ),
    list("Drafts", "draft"),
  );
}
