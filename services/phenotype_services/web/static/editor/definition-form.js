// The form of a whole rule or cohort.

import { fill, h } from "../parts/dom.js";
import { card } from "../parts/widgets.js";
import * as is from "./controls.js";
import { EVENTS, field, group, rule, ruleKeys, rules } from "./rule-form.js";
import { keys, list, nested } from "./structure.js";

const FIXED = { fixed: true };
const options = (labels) => Object.entries(labels);
const asEvents = (value) => (is.isKeys(value) ? value : { codes: value });

const ABOUT = {
  name: field("Name", is.text({ maxlength: 200, "data-name": true }), "", FIXED),
  notes: field("Notes", is.prose),
  references: field("References", is.lines, [], { hint: "One on each line." }),
};

/**
 * A control whose keys depend on a first choice. Each kind has a `label`, its `fields`, and
 * `from(old)`, which gives its value when it is chosen in place of another.
 */
const kinds = (table, kindOf) => (value, set, label) => {
  const labels = options(table).map(([key, kind]) => [key, kind.label]);
  const chosen = is.picker(label, labels, kindOf(value));
  const body = h(".stack");
  const earlier = {}; // so that going through the choices loses nothing
  let latest;
  const draw = (object) => {
    const { fields } = table[chosen.value];
    fill(body, object && keys(object, fields, { elsewhere: ["concept", "death"] }));
    latest = object;
    set(object);
  };
  chosen.addEventListener("input", () => {
    Object.assign(earlier, latest);
    earlier.events = latest?.[Object.keys(ENTRIES).find((key) => latest[key])] ?? earlier.events;
    draw(table[chosen.value].from(earlier));
  });
  draw(value ?? undefined);
  return h(".stack.tight", h(".row", chosen), body);
};

const ENTRIES = {
  first: "The first event",
  first_qualifying: "The first event that meets the rules below",
  every: "Each event, as an episode of its own",
  last: "The last event",
};
const KEEP = { all: "every entry", first: "the first entry", last: "the last entry" };
const AT = { start: "the event's first day", end: "its last day, such as a discharge" };

function entry([pick, label]) {
  const match = (value, set) => h(".item", h(".control", rule(asEvents(value), set)));
  const fields = {
    [pick]: field("Event", match, {}, { fixed: true, wide: true }),
    washout: field("Wash-out", is.number("days before with no such event"), 180),
    at: field("First or last day", is.choice(options(AT)), "end"),
    ...(pick !== "first_qualifying" && { keep: field("Entries to keep", is.choice(options(KEEP)), "first") }),
  };
  const from = (old) => ({
    [pick]: old.events ?? { codes: [] },
    washout: old.washout,
    at: old.at,
  });
  return [pick, { label, fields, from }];
}

const INDEXES = {
  ...Object.fromEntries(options(ENTRIES).map(entry)),
  date: {
    label: "The same day for everyone",
    fields: {
      date: field("Day", is.day, null, FIXED),
      rolling: field("Rolling", is.flag("In scoring, take the day of scoring"), true),
    },
    from: ({ date, rolling }) => ({ date, rolling }),
  },
  none: { label: "None: all of a patient's events count", from: () => undefined },
};

const index = kinds(INDEXES, (value) => {
  if (value == null) return "none";
  is.mustFit(is.isKeys(value) && !value.table);
  return Object.keys(ENTRIES).find((key) => value[key]) ?? "date";
});

function events(value, set) {
  const object = asEvents(value);
  set(object);
  return keys(object, EVENTS, { elsewhere: ["concept"] });
}

function eventLists(value, ...rest) {
  const isBare = Array.isArray(value) && value.length && value.every((x) => typeof x === "string");
  const control = list(events, "list", { "Add further events": { codes: [] } });
  return control(isBare ? { codes: value } : value, ...rest);
}

const AFTER = { start: "the index", end: "the end of the index's event" };
const EXIT = {
  days: field("After so many days", is.number("days"), 30),
  exposure: field("When treatment stops", eventLists, [{ codes: [] }], { wide: true }),
  censor: field("At an event", eventLists, [{ codes: [] }], { wide: true }),
  ...group("Counting the days", {
    after: field("Count from", is.choice(options(AFTER)), "end"),
    gap: field("Treatment goes on over", is.number("days without it"), 30),
    exposure_days: field("Each treatment lasts", is.number("days"), 30),
  }),
  ...group("Episodes", {
    merge_gap: field("Join episodes", is.number("days apart, or less"), 30),
    merge: field("Overlaps", is.flag("Episodes that overlap are one"), false),
    dates: field("Cut to the calendar", is.calendar, [null, null]),
  }),
};

const PRIOR = { exclude: "leave the patient out", keep: "keep the patient" };
const FOLLOW_UP = {
  period: "observation or the data ends first",
  observed: "observation, the data or life ends first",
  data_end: "the data ends first",
  ignore: "never: label everyone",
};
const LABELLING = {
  days: field("When", is.days, [1, 365], FIXED),
  prior: field("If it came earlier", is.choice(options(PRIOR)), "keep"),
  follow_up: field("No label if", is.choice(options(FOLLOW_UP)), "period"),
  ...group("Time to the outcome", {
    type: field("Label", is.choice([["time_to_event", "the time to it"]]), "time_to_event"),
    horizon: field("Give the risk by", is.number("days after the index"), 365),
  }),
};
const outcomeKind = (label, fields, start) => ({
  label,
  fields: { ...fields, ...LABELLING },
  from: (old) => {
    const own = [...Object.keys({ ...fields, ...LABELLING }), "codes" in fields && "concept"];
    const kept = options(old).filter(([key]) => own.includes(key));
    return { ...structuredClone(start), ...Object.fromEntries(kept) };
  },
});
const OUTCOMES = {
  codes: outcomeKind("An event", EVENTS, { codes: [] }),
  rule: outcomeKind(
    "A rule",
    { rule: field("Rule", rule, {}, { fixed: true, wide: true }) },
    { rule: { any: [] } },
  ),
  death: outcomeKind("Death", {}, { death: true }),
};
const outcome = kinds(OUTCOMES, (value) => {
  is.mustFit(is.isKeys(value) && !value.table);
  return ["death", "rule"].find((key) => value[key]) ?? "codes";
});

const MATRIX = { source: "the source's codes", standard: "standard codes" };
const FEATURES = {
  days: field("Events from", is.days, [-365, -1]),
  covariates: field("Further inputs", is.several(["age", "sex"]), ["age", "sex"]),
  min_patients: field("Propose codes of", is.number("patients or more"), 11),
  min_prevalence: field("Least prevalence", is.number("(0.01 is 1%)"), 0.01),
  codes: field("Show", is.choice(options(MATRIX)), "standard"),
};

const exit = nested(EXIT, (value) => (value === "end of observation" ? {} : value));
const SECTIONS = {
  "Who enters, and when": {
    index: field("Index date", index, null, { fixed: true, wide: true }),
    prior_observation: field("Observed before", is.number("days"), 365, {
      hint: "Without this, 365 days.",
    }),
    required_follow_up: field("Observed after", is.number("days"), 365),
  },
  "Who stays": {
    include: field("Include if all of these hold", rules, [], { fixed: true, wide: true }),
    exclude: field("Exclude if any of these holds", rules, [], { fixed: true, wide: true }),
  },
  "What follows": {
    exit: field("Exit", exit, "end of observation", {
      wide: true,
      hint: "An episode ends on the earliest of these days, and at the latest with observation.",
    }),
    outcome: field("Outcome", outcome, { codes: [], days: [1, 365] }, { wide: true }),
    ...group("Seldom needed", {
      features: field("What models see", nested(FEATURES), {}, { wide: true }),
      definition: field("Build on a library cohort", is.text({ placeholder: "NAME@V" })),
      allow_future: field("The future", is.flag("Rules may look past the index"), true),
      allow_single_icd_era: field("ICD eras", is.flag("A list may have only ICD-9 or ICD-10"), true),
    }),
  },
};

const LEADS = { "What follows": "A model can be fitted only on a cohort that has an outcome." };

export function definitionForm(kind, definition) {
  const section = (title, fields, elsewhere) => {
    const others = elsewhere.filter((key) => !(key in fields));
    return card(title, LEADS[title] && h("p.muted.small", LEADS[title]), keys(definition, fields, { elsewhere: others }));
  };
  const known = [ABOUT, ...Object.values(SECTIONS)].flatMap((fields) => Object.keys(fields));
  const all = Object.keys(definition).concat(known);
  const about = section(`About this ${kind}`, ABOUT, all);
  if (kind === "rule") return [about, card("Who meets it", ruleKeys(definition, Object.keys(ABOUT)))];
  // The last section also shows any key that none knows.
  const draw = ([title, fields], place, { length }) =>
    section(title, fields, place === length - 1 ? [...known, "dataset"] : all);
  return [about, options(SECTIONS).map(draw)];
}
