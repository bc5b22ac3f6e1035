// Review: what waits for me, what came back to me, and the rest of the drafts.

import { entryLink } from "../library/links.js";
import { turnText } from "../library/turn.js";
import { get, may } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { when, words } from "../parts/format.js";
import { card, empty, heading } from "../parts/widgets.js";

function line(entry) {
  const { kind, version, authors, changed_at, turn } = entry;
  const what = version ? `${words(kind)}, version ${version},` : words(kind);
  return h(
    "li",
    h(
      ".grow",
      h("p", h("strong", entryLink(entry)), h("span.muted.small", ` ${what} by ${authors.join(", ")}`)),
      turn && h("p.small.prose", turnText(turn)),
    ),
    h("span.muted.small", when(turn?.at ?? changed_at)),
  );
}

function list(title, entries) {
  const size = h("span.muted.small", entries.length);
  return entries.length > 0 && card([title, " ", size], h("ul.lines.queue", entries.map(line)));
}

export default async function show(main) {
  const queue = await get("review-queue");
  const isMyTurn = queue.for_me.length + queue.came_back.length > 0;
  const nothing = queue.for_others.length
    ? h("p.notice", "Nothing is waiting for you.")
    : empty(
        "Nothing is waiting for review",
        "Work arrives here when a curator sends it, or an approver sends it back.",
        h("a.button", { href: "/" }, "Go to Start"),
      );
  fill(
    main,
    heading("Review", "A definition is used only once it is approved."),
    !isMyTurn && nothing,
    list("Came back to you", queue.came_back),
    list("Waiting for you", queue.for_me),
    list(may("approver") ? "Waiting for another approver" : "Waiting for an approver", queue.for_others),
    list("Your drafts", queue.my_drafts),
    list("Your latest approved work", queue.approved),
    list("Others’ drafts", queue.other_drafts),
  );
}
