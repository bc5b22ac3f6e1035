// Whom a cohort definition selects in a dataset, as the editor counts it.

import { counts, preview } from "../editor/counts.js";
import { likeliest } from "../editor/dataset.js";
import { get, may, path } from "../parts/api.js";
import { learnNames } from "../parts/code-names.js";
import { h } from "../parts/dom.js";
import { onChosen } from "./on-cohort.js";

/** With `before`, that version's counts stand beside the entry's. */
export async function cohortCountsCard({ ref, accepted }, before) {
  if (!may("curator")) return null;
  const { datasets } = await get("datasets");
  const counted = async (each, dataset) => {
    const { definition } = await get(path`definitions/${each}`);
    const found = await preview("cohort", definition, dataset);
    await learnNames(found.attrition.map(({ step }) => step));
    return h(".stack", before && h("h3", each), counts(found, "cohort"));
  };
  return onChosen("dataset", "Whom it selects", datasets, likeliest(datasets, accepted), async (name) => {
    // One after the other, since a user's next preview ends the last.
    const earlier = before && (await counted(before, { name }));
    return h(".sides", earlier, await counted(ref, { name }));
  });
}
