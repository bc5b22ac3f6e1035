// Start: choose a cohort, name a concept and find its first codes; or carry on from last time.

import { get, may, newRequestId, path, post } from "../parts/api.js";
import { cohortFacts, learnCohortNames } from "../parts/cohort-facts.js";
import { fill, h } from "../parts/dom.js";
import { counted, when } from "../parts/format.js";
import { form } from "../parts/forms.js";
import { newConcept } from "../parts/seeds.js";
import { openSession, sessionPage } from "../parts/session.js";
import { card, empty, heading, select } from "../parts/widgets.js";

const RECENT = 4;
const BATCH = 40;

export default async function show(main) {
  const mine = async (query) => (may("curator") ? (await get("sessions", query)).sessions : []);
  const [{ cohorts }, sessions, taught] = await Promise.all([
    get("cohorts"),
    mine({ limit: BATCH }),
    mine({ limit: 200, kind: "elicitation" }),
  ]);
  const title = heading(
    "Start",
    "Name a condition and one code for it. Phenoloop proposes the rest, and you decide.",
  );
  if (!cohorts.length) {
    const how =
      "Define one, have it approved and build it; or ask your data team, who also load the data. To try these pages on synthetic patients, they can run “phenoloop demo”.";
    const define = may("curator") && h("a.button.primary", { href: "/editor" }, "Define a cohort");
    return fill(main, title, empty("There is no cohort yet", how, define));
  }
  await learnCohortNames(cohorts);
  const [about, work] = [h(".stack"), h(".stack")];
  const choose = (name) => {
    const cohort = cohorts.find((each) => each.name === name);
    fill(about, cohortFacts(cohort));
    fill(
      work,
      may("curator")
        ? [conceptCard(cohort), cohort.outcome && elicitCard(cohort, taught)]
        : viewerCard(),
    );
  };
  const names = cohorts.map(({ name }) => name);
  const asked = new URLSearchParams(location.search);
  const onDataset = cohorts.filter(({ dataset }) => dataset === asked.get("dataset"));
  const offered = onDataset.length ? onDataset.map(({ name }) => name) : names;
  const wanted = [asked.get("cohort"), sessions[0]?.cohort];
  const first = wanted.find((name) => offered.includes(name)) ?? offered[0];
  const picker = select(
    { "aria-label": "Cohort", onchange: ({ target }) => choose(target.value) },
    names.map((name) => [name, name]),
    first,
  );
  choose(first);
  fill(
    main,
    title,
    (sessions.some(isBegun) || sessions.length === BATCH) && carryOn(sessions, mine),
    h(".columns.even", card(step(1, "Choose a cohort"), picker, about), work),
  );
}

function isBegun({ decisions, concepts }) {
  return decisions > 0 || concepts.length > 0;
}

function step(number, title) {
  return [h("span.step", number), title];
}

function conceptCard({ name: cohort }) {
  const blank = () => post("sessions", { cohort });
  const concept = newConcept(blank().then(({ id }) => path`sessions/${id}`));
  const attempts = {}; // pressed again after a lost answer, it is the same request
  const begin = async () => {
    const decision = concept.start();
    const { session, request_id } = (attempts[JSON.stringify(decision)] ??= {
      session: await blank(),
      request_id: newRequestId(),
    });
    await post(path`sessions/${session.id}/decisions`, { decision, step: 0, request_id });
    location.assign(sessionPage(session));
  };
  return card(
    step(2, "Start a concept"),
    form(
      begin,
      concept.fields,
      h(".row", h("button.primary", "Start curating")),
      concept.suggestions,
    ),
  );
}

function elicitCard({ name: cohort }, taught) {
  const why =
    "For small cohorts, where the data alone cannot tell which codes matter. You answer in rounds of ten.";
  const begin = () => openSession({ cohort, kind: "elicitation" });
  const begun = taught.find((session) => session.cohort === cohort && isBegun(session));
  const buttons = begun
    ? [
        h("a.button", { href: sessionPage(begun) }, "Go on with your answers"),
        h("button.quiet", "Start afresh"),
      ]
    : h("button", "Start the questions");
  return card(
    "Or teach a model what you know",
    form(begin, h(".row", h("p.muted.grow", why), buttons)),
  );
}

function viewerCard() {
  return empty(
    "You can read, but not curate",
    "An admin can give you the role of curator.",
    h("a.button", { href: "/library" }, "Browse the library"),
  );
}

function carryOn(first, mine) {
  const tile = (session) =>
    h(
      "a.button",
      { href: sessionPage(session) },
      h(
        "span.clipped",
        session.kind === "curation"
          ? session.concepts.join(", ") || "No concept yet"
          : "Questions on the outcome",
      ),
      h("span.muted.small", `${session.cohort} · ${counted(session.decisions, "decision")}`),
      h("span.muted.small", when(session.used_at)),
    );
  const tiles = first.filter(isBegun).map(tile);
  const older = h(".suggestions", tiles.slice(RECENT));
  const seen = new Set(first.map(({ id }) => id)); // a new session pushes the others back
  let offset = first.length;
  const showMore = async () => {
    const next = await mine({ limit: BATCH, offset });
    offset += next.length;
    older.append(...next.filter((each) => isBegun(each) && !seen.has(each.id)).map(tile));
    for (const { id } of next) seen.add(id);
    more.hidden = next.length < BATCH;
  };
  const more = form(showMore, h(".row", h("button.small", "Show more")));
  more.hidden = first.length < BATCH;
  return card(
    "Carry on",
    h(".suggestions", tiles.slice(0, RECENT)),
    (tiles.length > RECENT || !more.hidden) &&
      h("details", h("summary.muted.small", "Older sessions"), h(".stack.tight", older, more)),
  );
}
