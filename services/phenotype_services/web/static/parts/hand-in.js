// From a session to the library: its drafts, and the request to review them.

import { path, post } from "./api.js";
import { h } from "./dom.js";

export function reviewChoice() {
  const box = h("input", { type: "checkbox", name: "review", checked: true });
  return h(
    "label.inline",
    box,
    "Ask for a review now",
    h("span.muted.small", "Otherwise it stays a draft."),
  );
}

export async function handIn(session, options, wantsReview) {
  if (session.pending) throw new Error("The last decision is still being saved.");
  const { drafts } = await post(`${session.address}/drafts`, options);
  if (wantsReview) for (const name of drafts) await post(path`library/${name}@draft/submit`, {});
  location.assign(drafts.length === 1 ? path`/review/${drafts[0]}@draft` : "/review");
}
