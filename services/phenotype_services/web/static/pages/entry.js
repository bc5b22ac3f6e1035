// One approved version: a concept, rule or cohort with its codes, or a model with its card.

import { chartsCard } from "../charts/card.js";
import { chartReview } from "../charts/results.js";
import { compareLink, deprecateButton, exportButton, reviseButton } from "../library/actions.js";
import { buildButton, buildsCard } from "../library/building.js";
import { changesCard } from "../library/changes.js";
import { cohortCountsCard } from "../library/cohort-counts.js";
import {
  aboutCard,
  codeTable,
  definitionCards,
  discussionCard,
  folded,
  warnings,
} from "../library/definition.js";
import { diagnosticsCard } from "../library/diagnostics.js";
import { fitButton } from "../library/fitting.js";
import { isPhenotype } from "../library/kinds.js";
import { pageOf } from "../library/links.js";
import { releaseCard } from "../library/release.js";
import { validationCard } from "../library/validation.js";
import { get, path } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { keepingInput } from "../parts/session-input.js";
import { badge, card, heading } from "../parts/widgets.js";

export default async function show(main, ref) {
  const [entry, { cohorts }] = await Promise.all([get(path`library/${ref}`), get("cohorts")]);
  if (!entry.version) return location.replace(pageOf(entry));
  const [changes, preview, { entries }, builds, counts] = await Promise.all([
    entry.version > 1 && get(path`library/${entry.ref}/diff`),
    get(path`library/${entry.ref}/preview`),
    get("library"),
    buildsCard(entry),
    entry.kind === "cohort" && cohortCountsCard(entry),
  ]);
  const refresh = () => show(main, entry.ref);
  const version = ({ version }) =>
    h(
      "a",
      { href: pageOf({ ...entry, version }), "aria-current": version === entry.version },
      version,
    );
  const content = [
    heading(
      [entry.name, " ", badge(entry.state)],
      `${words(entry.kind)}, version ${entry.version}`,
      buildButton(entry),
      isPhenotype(entry.kind) && fitButton(entries, cohorts, entry.cohort),
      reviseButton(entry, cohorts),
      compareLink(entry),
      exportButton(entry),
      deprecateButton(entry, refresh),
    ),
    location.search === "?approved" && (await approved(entry)),
    warnings(entry),
    newer(entry),
    h(
      ".columns.wide",
      h(
        ".stack",
        definitionCards(entry),
        counts,
        validationCard(entry, cohorts, refresh),
        entry.accepted.length > 0 &&
          card(
            ["Its codes ", h("span.muted.small", entry.accepted.length)],
            codeTable(entry.accepted),
          ),
        folded("Considered and rejected", entry.rejected),
        folded("In your data and matching its patterns, but not on the list", entry.unlisted),
        changes && changesCard(changes),
        isPhenotype(entry.kind) && diagnosticsCard(entry, cohorts),
      ),
      h(
        ".stack",
        builds,
        aboutCard(
          entry,
          ["Chart review", chartReview(entry.chart_review)],
          [
            "Versions",
            entry.versions.length > 1 && h(".row.versions", entry.versions.map(version)),
          ],
        ),
        chartsCard(entry, cohorts),
        releaseCard(entry, preview, refresh),
        discussionCard(entry),
      ),
    ),
  ];
  keepingInput(main, () => fill(main, content));
}

async function approved(entry) {
  history.replaceState(null, "", location.pathname);
  const { for_me: entries } = await get("review-queue");
  const next =
    entries.length > 0 &&
    h(
      "a.button.small",
      { href: pageOf(entries[0]), "data-first": true },
      `Review the next (${entries.length} waiting)`,
    );
  return h(
    ".notice.row",
    { role: "status" },
    h("span.grow", `Approved as version ${entry.version}, which will never change.`),
    next,
  );
}

function newer({ name, version, versions, has_draft }) {
  const later = versions.findLast((other) => other.version > version && other.state === "approved");
  return (
    (later || has_draft) &&
    h(
      "p.notice",
      "There is ",
      h(
        "a",
        { href: pageOf({ name, ...later }) },
        later ? `a newer version, ${later.version}` : "a newer draft",
      ),
      ".",
    )
  );
}
