// Building an approved cohort on a dataset, and the builds that there have been.

import { likeliest } from "../editor/dataset.js";
import { get, may, path, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { dialog, field } from "../parts/forms.js";
import { badge, card, select } from "../parts/widgets.js";

const FIRST_BUILDS = 8;

export const isOpen = ({ state }) => state === "waiting" || state === "running";
export const buildPage = ({ id }) => path`/builds/${id}`;

export async function startBuild(asked) {
  location.assign(buildPage(await post("builds", asked)));
}

/** The name that it was last built under on that dataset; else its own, if no cohort has that. */
function nameFor(entry, dataset, builds, cohorts) {
  const earlier = builds.find((each) => each.dataset === dataset && each.state === "completed");
  const isTaken = cohorts.some(({ name }) => name === entry.name);
  return earlier?.cohort ?? (isTaken ? `${entry.name} on ${dataset}`.slice(0, 200) : entry.name);
}

async function askToBuild(entry) {
  const [{ datasets }, { builds }, { cohorts }] = await Promise.all([
    get("datasets"),
    get("builds", { ref: entry.ref }),
    get("cohorts"),
  ]);
  const title = `Build ${entry.ref}`;
  if (!datasets.length)
    return dialog({ title }, h("p", "There is no dataset yet. Your data team loads the first."));
  const choices = datasets.map(({ name }) => [name, name]);
  const usual = builds[0]?.dataset ?? likeliest(datasets, entry.accepted);
  const dataset = select({ name: "dataset", onchange: suggest }, choices, usual);
  const name = field("Name of the built cohort", "cohort", { required: true, maxlength: 200 });
  const replaces = h("p.notice.warn", { role: "status" });

  function suggest() {
    name.control.value = nameFor(entry, dataset.value, builds, cohorts);
    warn();
  }

  function warn() {
    const isThere = cohorts.some((cohort) => cohort.name === name.control.value.trim());
    replaces.textContent = isThere
      ? "A cohort has this name. If it is an earlier build of this definition, new sessions and models will use this one in its place."
      : "";
  }

  name.addEventListener("input", warn);
  suggest();
  const submit = (values) => startBuild({ ref: entry.ref, ...values });
  return dialog(
    { title, confirm: "Build", submit },
    h("p", "This finds its patients and their codes, for curating, fitting and tables."),
    h("label", "Dataset", dataset),
    name,
    replaces,
  );
}

export function buildButton(entry) {
  const open = () => askToBuild(entry);
  return (
    may("curator") &&
    entry.kind === "cohort" &&
    h(entry.deprecation ? "button" : "button.primary", { onclick: open }, "Build…")
  );
}

export async function buildsCard(entry) {
  if (!may("curator") || entry.kind !== "cohort") return null;
  const { builds } = await get("builds", { ref: entry.ref });
  const line = (build) =>
    h(
      "li",
      h(
        ".grow",
        h("a", { href: buildPage(build) }, build.cohort),
        h("p.muted.small", `Version ${build.version} on ${build.dataset}, `, when(build.asked_at)),
      ),
      badge(build.state),
    );
  return card(
    "Builds",
    builds.length
      ? h("ul.lines", builds.slice(0, FIRST_BUILDS).map(line))
      : h("p.muted", "None yet. Build it, to curate concepts or fit a model on its patients."),
  );
}
