// The keys of a rule, and what the form calls each.

import { words } from "../parts/format.js";
import { codes, conceptOrCodes } from "./codes.js";
import * as is from "./controls.js";
import { keys, list, nested } from "./structure.js";
import { range, texts } from "./event-tests.js";

const DOMAINS = `condition procedure drug device measurement observation specimen visit
  visit_detail condition_era drug_era dose_era death observation_period`.split(/\s+/);
const LISTS = ["codes", "concept", "standard_codes", "source_codes", "domain"];
const OPEN = [null, null];
const BEFORE = [null, 0];

export const field = (label, control, initial, more) => ({ label, control, initial, ...more });

export function group(title, fields) {
  const entries = Object.entries(fields).map(([key, each]) => [key, { ...each, group: title }]);
  return Object.fromEntries(entries);
}

export const rules = list((...given) => rule(...given), "rule", {
  "A diagnosis, drug or procedure": { codes: [] },
  "A lab result": { codes: [], value: [{}] },
  "A visit": { domain: "visit", visit_type: "inpatient" },
  Age: { age: [18, null] },
  Sex: { sex: "F" },
  "Any of several rules": { any: [] },
  "All of several": { all: [] },
  "None of several": { none: [] },
  "Some of several": { at_least: 2, of: [] },
});

const result = range({ words: ["above normal", "below normal", "normal"], hasUnit: true });
const bounded = (label) => field(label, range(), {});

const TESTS = {
  ...group("The result", {
    value: field("Value", list(result, "range", { "Add a range in another unit": {} }), [{}]),
    result: field("Result in words", texts(), []),
    times_upper_limit: bounded("Times the upper limit of normal"),
    times_lower_limit: bounded("Times the lower limit of normal"),
    minus_upper_limit: bounded("Value less the upper limit"),
    minus_lower_limit: bounded("Value less the lower limit"),
    upper_limit: bounded("Upper limit of normal"),
    lower_limit: bounded("Lower limit of normal"),
    value_unit: field("Unit as recorded", texts(), []),
  }),
  ...group("The event", {
    visit_type: field("Kind of visit", texts(["inpatient", "outpatient", "emergency"]), "inpatient"),
    position: field("Position", range({ words: ["principal", "secondary"] }), "principal"),
    length: bounded("Length in days"),
    supply: bounded("Days of supply"),
    quantity: bounded("Quantity"),
    specialty: field("Specialty", texts(), []),
    record_type: field("Kind of record", texts(), []),
  }),
};

const CALENDAR = group("Time", {
  dates: field("Starts in the calendar", is.calendar, OPEN),
  end_dates: field("Ends in the calendar", is.calendar, OPEN),
});

const WHAT = { codes: field("What", conceptOrCodes, [], { fixed: true }) };

const NARROWING = {
  ...group("Codes", {
    without: field("But not these codes", codes, []),
    domain: field("Kind of event", is.choice(DOMAINS.map((key) => [key, words(key)])), "condition", {
      hint: "With no code, any event of this kind counts.",
    }),
    standard_codes: field("Standard codes only", codes, []),
    source_codes: field("Source codes", codes, []),
  }),
  ...TESTS,
  ...group("The event", {
    first_ever: field("First ever", is.flag("Only the patient's first such event"), true),
    having: field("Each with another event", rules, [{ codes: [], days: [null, -1] }], {
      wide: true,
      hint: "These rules count their days from each event above.",
    }),
    where: field("Further tests", list(nested(TESTS), "test", { "Add a test": {} }), [{}]),
    default_length: field("With no end date, lasts", is.number("more days"), 1),
  }),
  ...CALENDAR,
  ...group("Time", {
    starts_on: field("Observation period, cut to start on", is.day),
    ends_on: field("Observation period, cut to end on", is.day),
  }),
};

/** Which events, without how often or when. */
export const EVENTS = { ...WHAT, ...NARROWING };

const WHEN = field("When", is.days, [-365, 0]);
const BY_ENDS = group("Time", {
  ends: field("When it ends", is.days, BEFORE),
  days_from_end: field("When, from the end of the index's event", is.days, BEFORE),
  ends_from_end: field("When it ends, from the end of the index's event", is.days, BEFORE),
});

const UNITS = [
  ["days", "different days"],
  ["events", "events"],
  ["visits", "visits"],
  ["codes", "different codes"],
];

const COUNTING = {
  ...group("How often", {
    max_count: field("At most", is.number("times"), 0),
    unit: field("Counted as", is.choice(UNITS), "days"),
  }),
  ...BY_ENDS,
  ...group("Time", {
    windows: field(
      "Further windows",
      list(nested({ days: WHEN, ...BY_ENDS }), "window", { "Add a window": { days: BEFORE } }),
      [{ days: BEFORE }],
    ),
    same_visit: field("Same visit", is.flag("In the visit of the index"), true),
    same_period: field("Same period", is.flag("In the observation period of the index"), true),
  }),
};

const SEXES = [
  ["F", "Female"],
  ["M", "Male"],
];
const OBSERVED = {
  before: field("Before", is.number("days", 0), 0, { fixed: true }),
  after: field("After", is.number("days", 0), 0, { fixed: true }),
};
const observed = nested(OBSERVED, (value) => (String(value).toLowerCase() === "true" ? {} : value));
const parts = (label) => field(label, rules, [], { wide: true });

const ANY_RULE = {
  ...group("The patient", {
    age: field("Age", is.years, [18, null]),
    age_by_year: field("Age by year of birth", is.years, [18, null]),
    sex: field("Sex", is.choice(SEXES), "F"),
    observed: field("Observed around the index", observed, {}),
  }),
  ...group("Further rules", {
    all: parts("All of these"),
    any: parts("Any of these"),
    none: parts("None of these"),
    at_least: field("At least so many rules", is.number("of those below"), 2),
    at_most: field("At most so many rules", is.number("of those below"), 1),
    of: parts("Of these"),
  }),
};

const NAME = group("Name", { name: field("Called", is.text({ maxlength: 200 })) });
const ON_EVENTS = {
  ...WHAT,
  min_count: field("How often", is.number("or more"), 2, {
    hint: "On different days, unless the concept or “Counted as” differs.",
  }),
  days: WHEN,
  ...NARROWING,
  ...COUNTING,
  ...ANY_RULE,
};
const ON_OTHERS = { ...ANY_RULE, ...group("Time", { days: WHEN }), ...CALENDAR };

/** With `elsewhere`, it is a whole definition, whose name and notes another form shows. */
export function ruleKeys(object, elsewhere) {
  is.mustFit(is.isKeys(object));
  const hasEvents = LISTS.some((key) => key in object);
  return keys(
    object,
    { ...(!elsewhere && NAME), ...(hasEvents ? ON_EVENTS : ON_OTHERS) },
    { elsewhere: ["concept", ...(elsewhere ?? [])] },
  );
}

export function rule(value, set) {
  const object = typeof value === "string" ? { concept: value } : value;
  const element = ruleKeys(object);
  set(object);
  return element;
}

/** The definition as the server takes it: a rule whose form shows no code may not need any. */
export function written(definition) {
  return JSON.parse(
    JSON.stringify(definition, function (key, value) {
      if (!Array.isArray(value) || value.length) return value;
      const isSpare = key === "codes" && (this.concept || this.domain || this.standard_codes);
      return isSpare || ["include", "exclude", "references"].includes(key) ? undefined : value;
    }),
  );
}
