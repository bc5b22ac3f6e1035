// Where an entry is shown: a draft on its Review page, a version in the Library.

import { path } from "../parts/api.js";
import { h } from "../parts/dom.js";

export function pageOf({ name, version }) {
  return version ? path`/library/${name}@${version}` : path`/review/${name}@draft`;
}

export function entryLink(entry) {
  return h("a", { href: pageOf(entry) }, entry.name);
}
