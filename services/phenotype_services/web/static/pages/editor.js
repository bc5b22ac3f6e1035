// Define: write a rule or a cohort, and watch its count.

import { counting, likeliest } from "../editor/dataset.js";
import { editing } from "../editor/editing.js";
import { starts } from "../editor/starts.js";
import { turnText } from "../library/turn.js";
import { get, may, me, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { empty, heading } from "../parts/widgets.js";

/** Work that is not saved must open even if its draft has gone. */
async function lastTurn(ref) {
  if (!ref.endsWith("@draft")) return null;
  return (await get(path`library/${ref}`).catch(() => null))?.turn;
}

export default async function show(main, ref) {
  if (!may("curator")) {
    const how = "An admin can give you the role of curator.";
    return fill(main, heading("Define"), empty("You can read definitions, but not write them", how));
  }
  const key = `editor ${me.name} ${ref}`;
  const unsaved = {
    keep: (work) => sessionStorage.setItem(key, JSON.stringify(work)),
    forget: () => sessionStorage.removeItem(key),
  };
  const [{ datasets }, turn] = await Promise.all([get("datasets"), lastTurn(ref)]);
  const edit = (work) => {
    counting.name = likeliest(datasets, work.definition);
    const [title, ...rest] = editing(work, datasets, unsaved);
    return fill(main, title, turn?.what === "sent_back" && h("p.notice.warn.prose", turnText(turn)), rest);
  };
  const begin = (work) => {
    unsaved.keep(work);
    edit(work).querySelector("[data-name]")?.focus();
  };
  const work = JSON.parse(sessionStorage.getItem(key)) ?? (ref && (await get(path`definitions/${ref}`)));
  counting.name = likeliest(datasets);
  if (!work) return fill(main, await starts(datasets, begin));
  return work.kind === "concept" ? location.replace(path`/library/${ref}`) : edit(work);
}
