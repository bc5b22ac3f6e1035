// From a session to the library: its drafts, and the request to review them.

import { path, post } from "./api.js";
import { settling } from "./conflict.js";
import { h } from "./dom.js";

const MOVED_ON =
  "This session moved on in another window, so nothing was saved. Reload this page to see where it stands.";

export function reviewChoice() {
  const box = h("input", { type: "checkbox", name: "review", checked: true });
  return h(
    "label.inline",
    box,
    "Ask for a review now",
    h("span.muted.small", "Otherwise it stays a draft."),
  );
}

/** `rename` is that of `settling`. */
export async function handIn(session, options, wantsReview, rename) {
  await session.saved();
  const { step } = session.view;
  const save = (answer) => post(`${session.address}/drafts`, { ...options, step, ...answer });
  const { drafts } = await settling(save, rename).catch((error) => {
    throw error.status === 409 ? new Error(MOVED_ON) : error;
  });
  if (wantsReview) for (const name of drafts) await post(path`library/${name}@draft/submit`, {});
  location.assign(drafts.length === 1 ? path`/review/${drafts[0]}@draft` : "/review");
}
