// Define: write a rule or a cohort, and watch its count.

import { chooseAmong } from "../editor/dataset.js";
import { editing } from "../editor/editing.js";
import { starts } from "../editor/starts.js";
import { get, may, me, path } from "../parts/api.js";
import { fill } from "../parts/dom.js";
import { empty, heading } from "../parts/widgets.js";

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
  const { datasets } = await get("datasets");
  chooseAmong(datasets);
  const edit = (work) => fill(main, editing(work, datasets, unsaved));
  const begin = (work) => {
    unsaved.keep(work);
    edit(work).querySelector("[data-name]")?.focus();
  };
  const work = JSON.parse(sessionStorage.getItem(key)) ?? (ref && (await get(path`definitions/${ref}`)));
  if (!work) return fill(main, await starts(begin));
  return work.kind === "concept" ? location.replace(path`/library/${ref}`) : edit(work);
}
