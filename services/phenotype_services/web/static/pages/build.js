// One build of a cohort: how far it has come and, once it is done, what to do with it.

import { isOpen, startBuild } from "../library/building.js";
import { fitButton } from "../library/fitting.js";
import { pageOf } from "../library/links.js";
import { get, may, me, path, send } from "../parts/api.js";
import { inWords, learnNames } from "../parts/code-names.js";
import { cohortFacts, learnCohortNames } from "../parts/cohort-facts.js";
import { fill, h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { form } from "../parts/forms.js";
import { badge, card, heading } from "../parts/widgets.js";

const POLL_MS = 700;
const ENDINGS = {
  failed: "It could not be built.",
  cancelled: "It was cancelled.",
  crashed: "It stopped before it had finished. The service may have restarted, or run out of memory.",
};

export default async function show(main, id) {
  const address = path`builds/${id}`;
  const first = await get(address);
  const [title, body] = [h(""), h(".stack")];
  const status = h("p.notice", { role: "status" });
  const meter = h("progress", { "aria-label": "Progress" });
  const cancel = form(() => send("DELETE", address), h(".row", h("button", "Cancel the build")));
  const underWay = card(
    "Progress",
    meter,
    h("p.muted", "You can leave this page. The build goes on, and its definition’s page leads back here."),
    (first.user === me.name || may("admin")) && cancel,
  );

  async function draw(build) {
    const content = isOpen(build) ? underWay : await ended(build);
    const { state, done_shards: done, shards } = build;
    if (title.dataset.state !== state) fill(title, titleOf(build)).dataset.state = state;
    if (done) Object.assign(meter, { max: shards, value: done });
    say(standing(build), state in ENDINGS ? "warn" : "");
    if (!body.contains(underWay) || !isOpen(build)) fill(body, content);
    if (isOpen(build)) setTimeout(follow, POLL_MS);
  }

  function say(text, tone) {
    status.className = `notice ${tone}`;
    if (status.textContent !== text) status.textContent = text;
  }

  async function follow() {
    try {
      await draw(await get(address));
    } catch (error) {
      if (error.status === undefined) throw error;
      say(`${error.message} This page keeps asking.`, "warn");
      setTimeout(follow, 5 * POLL_MS);
    }
  }

  await draw(first);
  fill(main, title, status, body);
}

function titleOf(build) {
  const definition = h("a", { href: pageOf(build) }, `${build.name}@${build.version}`);
  const asked = [` on ${build.dataset}, asked for by ${build.user}, `, when(build.asked_at)];
  return heading([build.cohort, " ", badge(build.state)], ["A build of ", definition, asked]);
}

function standing({ state, done_shards: done, shards }) {
  if (state === "waiting") return "Waiting to start. Cohorts are built one at a time.";
  if (state === "running")
    return shards > 1 ? `Building: ${done} of ${shards} parts of the data are done.` : "Building…";
  return state === "completed" ? "The cohort is built." : `${ENDINGS[state]} Nothing has changed.`;
}

async function ended(build) {
  if (build.state === "completed") return built(build);
  const { name, version, dataset, cohort, error } = build;
  const again = () => startBuild({ ref: `${name}@${version}`, dataset, cohort });
  await learnNames([error]);
  return card(
    error ? "Why" : "What next",
    error && h("p.prose", inWords(error)),
    form(
      again,
      h(
        ".row",
        error && h("a.button.primary", { href: path`/editor/${name}@${version}` }, "Edit the definition"),
        h(error ? "button" : "button.primary", "Build it again"),
      ),
    ),
  );
}

async function built(build) {
  const [cohort, { entries }] = await Promise.all([get(path`cohorts/${build.cohort}`), get("library")]);
  await learnCohortNames([cohort]);
  const fit = fitButton(entries, [cohort]);
  const step = (action, text) => h("li.stack.tight", h(".row", action), h("p.muted.small", text));
  const curate = h("a.button.primary", { href: path`/?cohort=${cohort.name}` }, "Curate a concept");
  const whyNoFit = cohort.outcome
    ? "A model needs approved concepts, and the library has none yet."
    : "A model needs an outcome, and this cohort has none. Add one to its definition.";
  return h(
    ".columns",
    card(
      "The cohort",
      cohort.built_at > build.finished_at && h("p.notice", "It has been built again since. This is the latest."),
      cohortFacts(cohort),
    ),
    card(
      "What next",
      h(
        "ul.stack",
        step(curate, "Name a condition, and decide on the codes that are proposed for it."),
        step(
          fit || h("button", { disabled: true }, "Fit a model"),
          fit ? "Predict the outcome from approved concepts." : whyNoFit,
        ),
        step(
          h("a.button", { href: path`/tables?cohort=${cohort.name}` }, "See its tables"),
          "Table 1, and the outcome’s incidence.",
        ),
      ),
    ),
  );
}
