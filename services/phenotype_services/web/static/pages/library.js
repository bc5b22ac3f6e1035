// The library: every concept, rule, cohort and model, by name.

import { importButton } from "../library/actions.js";
import { fitButton } from "../library/fitting.js";
import { entryLink, pageOf } from "../library/links.js";
import { get } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { when, words } from "../parts/format.js";
import { badge, empty, heading, select, table } from "../parts/widgets.js";

const KINDS = [
  ["", "All kinds"],
  ["concept", "Concepts"],
  ["rule", "Rules"],
  ["cohort", "Cohorts"],
  ["model", "Models"],
];

export default async function show(main) {
  const [{ entries }, { cohorts }] = await Promise.all([get("library"), get("cohorts")]);
  const title = heading(
    "Library",
    "Approved versions never change, so what cites one can always be run again.",
    importButton(),
    entries.length > 0 && h("a.button", { href: "/compare" }, "Compare"),
    fitButton(entries, cohorts),
  );
  if (!entries.length)
    return fill(
      main,
      title,
      empty(
        "The library is empty",
        "Curate a concept, or import a code list that you already have.",
        h("a.button.primary", { href: "/" }, "Start a concept"),
      ),
    );

  const byName = [...Map.groupBy(entries, ({ name }) => name).values()].map(([first, draft]) => ({
    ...first,
    draft,
  }));
  const list = h("");
  const text = h("input.grow", {
    type: "search",
    "aria-label": "Filter by name",
    placeholder: "Filter by name",
    "data-first": true,
    oninput: draw,
  });
  const kind = select({ "aria-label": "Kind", onchange: draw }, KINDS);

  function draw() {
    const wanted = text.value.trim().toLowerCase();
    const rows = byName.filter(
      (entry) => entry.name.toLowerCase().includes(wanted) && ["", entry.kind].includes(kind.value),
    );
    const state = ({ state, draft }) => [
      badge(state),
      draft && [
        " ",
        h(
          "a.small",
          { href: pageOf(draft) },
          draft.state === "draft" ? "new draft" : "new draft in review",
        ),
      ],
    ];
    const columns = [
      ["Name", entryLink],
      ["Kind", ({ kind }) => words(kind)],
      ["State", state],
      ["Version", ({ version }) => version, "number"],
      ["Codes", ({ size }) => size || "", "number"],
      ["Author", ({ author }) => author],
      ["Changed", ({ changed_at }) => when(changed_at), "muted"],
    ];
    fill(
      list,
      rows.length ? table(rows, columns) : h("p.muted", { role: "status" }, "Nothing matches."),
    );
  }

  draw();
  fill(main, title, h("section.card", h(".row", text, kind), list));
}
