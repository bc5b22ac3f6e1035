// Any two versions or drafts side by side. The address names both, so it can be passed on.

import { changesCard, impactCard } from "../library/changes.js";
import { get, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { empty, heading, later, select } from "../parts/widgets.js";

const nameIn = (ref) => ref?.replace(/@(\d+|draft)$/, "");
const family = ({ kind }) => (kind === "rule" ? "concept" : kind);

export default async function show(main) {
  const [{ entries }, { cohorts }] = await Promise.all([get("library"), get("cohorts")]);
  const title = heading("Compare", "What differs between two versions, and what that does to patients.");
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  if (!byName.size)
    return fill(main, title, empty("The library is empty", "There is nothing to compare yet."));
  const asked = new URLSearchParams(location.search);
  const [form, result] = [h("section.card"), h("")];
  let turn = 0;

  /** Without `from`, it is the version before `to`. */
  async function compare(from, to) {
    const mine = ++turn;
    const after = await get(path`library/${to}`);
    const fits = byName.has(nameIn(from)) && family(byName.get(nameIn(from))) === family(after);
    const earlier = after.versions.findLast(({ version }) => version < (after.version ?? Infinity));
    const usual = earlier ? `${after.name}@${earlier.version}` : after.ref;
    const before = await get(path`library/${fits ? from : usual}`);
    if (mine !== turn) return;
    const alike = [...byName.values()].filter((entry) => family(entry) === family(after));
    const swap = { onclick: () => compare(after.ref, before.ref), "data-key": "swap" };
    fill(
      form,
      h(
        ".row.fields.compared",
        side("From", before, alike, (ref) => compare(ref, after.ref)),
        h("button", swap, "Swap"),
        side("To", after, [...byName.values()], (ref) => compare(before.ref, ref)),
      ),
    );
    history.replaceState(null, "", path`?from=${before.ref}&to=${after.ref}`);
    fill(result, later(differences(before, after, cohorts), "Comparing…"));
  }

  await compare(asked.get("from"), asked.get("to") ?? entries[0].name);
  return fill(main, title, form, result);
}

function side(label, entry, choices, choose) {
  const picker = (what, options, chosen) =>
    select(
      {
        "aria-label": `${label}: ${what}`,
        "data-key": `${label} ${what}`,
        onchange: ({ target }) => choose(target.value),
      },
      options,
      chosen,
    );
  const versions = entry.versions.map(({ version, state }) => [
    `${entry.name}@${version}`,
    `Version ${version}${state === "deprecated" ? ", deprecated" : ""}`,
  ]);
  const draft = entry.has_draft ? [[`${entry.name}@draft`, "Draft"]] : [];
  const names = choices.map(({ name, kind }) => [name, `${name} (${words(kind).toLowerCase()})`]);
  return h(
    ".stack.tight.grow",
    h(".row.apart", h("strong", label), h("a.small", { href: path`/library/${entry.ref}` }, `Open ${entry.ref}`)),
    h(".row", picker("name", names, entry.name), picker("version", [...versions, ...draft], entry.ref)),
  );
}

async function differences(before, after, cohorts) {
  if (before.ref === after.ref)
    return empty("Both sides are the same version", "Choose another name or version above.");
  const changes = await get(path`library/${after.ref}/diff`, { since: before.ref });
  return [
    changesCard(changes, `From ${before.ref} to ${after.ref}`),
    await impactCard(after, cohorts, before.ref),
  ];
}
