// What a new definition can start from. Each leaves the codes to its author.

/** `known` is what the dataset holds of its patients. A rule on what it lacks could not be counted. */
export function templates(known = {}) {
  const [who, include] = known.birth_date === 0 ? ["Patients", []] : ["Adults", [{ age: [18, null] }]];
  return all(who, include, known.death_date !== 0);
}

const all = (who, include, hasDeaths) => [
  {
    title: "Chronic condition",
    about: `${who}, from the second day with a diagnosis.`,
    kind: "cohort",
    definition: {
      index: { first: { codes: [], min_count: 2 } },
      prior_observation: 0,
      include,
    },
  },
  {
    title: "Lab threshold",
    about: `${who}, from their first result past a limit.`,
    kind: "cohort",
    definition: {
      index: { first: { codes: [], value: [{}] } },
      prior_observation: 0,
      include,
    },
  },
  {
    title: "New users",
    about: `${who} who start a drug for the first time, after a year of observation.`,
    kind: "cohort",
    definition: { index: { first: { codes: [] } }, prior_observation: 365, include },
  },
  {
    title: "Readmission",
    about: `Each discharge${hasDeaths ? " alive" : ""}, and whether another stay begins within 30 days.`,
    kind: "cohort",
    definition: {
      index: { every: { domain: "visit", visit_type: "inpatient" }, at: "end" },
      prior_observation: 0,
      exclude: hasDeaths ? [{ name: "died in hospital", domain: "death" }] : [],
      outcome: { domain: "visit", visit_type: "inpatient", days: [1, 30], prior: "keep" },
    },
  },
  {
    title: "An empty cohort",
    about: "Who is studied, and from which day.",
    kind: "cohort",
    definition: { index: { first: { codes: [] } }, prior_observation: 0 },
  },
  {
    title: "An empty rule",
    about: "A condition that holds or not, for use in cohorts and models.",
    kind: "rule",
    definition: { all: [{ codes: [] }] },
  },
];
