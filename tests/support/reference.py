"""A plain, slow reading of docs/cohorts.md, and the random cases that it is compared on.

It shares no code with the product, apart from what makes and stores definitions. Dates are
day numbers here, and few enough that events often fall on the edges of windows.
"""

import csv
import datetime
import fnmatch
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from phenotype_lib.core.documents import parse
from phenotype_lib.criteria.parser import RuleKeys
from phenotype_lib.library.catalogue import lookup_in
from phenotype_lib.library.definitions import Concept, Rule
from tests.support.events import make_dataset
from tests.support.library import released

DAY_ZERO = datetime.date(2020, 2, 1)
SPAN = 40
CODES = [f"ICD9CM:{code}" for code in ("250.00", "250.01", "250.10", "296.20", "311")]
CODES += ["RxNorm:1", "RxNorm:12", "local:a"]
PATTERNS = ["ICD9CM:250*", "ICD9CM:250.?0", "RxNorm:1*", "ICD9CM:401.9"]
OPEN = (None, None)
FOLLOW_UP = ["period", "data_end", "observed", "ignore"]
LIBRARY = {"once": (CODES[1:4], 1), "twice": (CODES[2:6], 2)}
"""Approved concepts, with their thresholds in days."""


def date_of(day):
    return None if day is None else DAY_ZERO + datetime.timedelta(day)


@dataclass
class Patient:
    events: list = field(default_factory=list)
    """(day, code, count)"""
    birth: int | None = None
    sex: str | None = None
    death: int | None = None
    periods: list = field(default_factory=list)
    """(first day, last day), apart from one another."""
    listed: bool = False


def inside(value, ends):
    return (ends[0] is None or value >= ends[0]) and (ends[1] is None or value <= ends[1])


def in_window(events, index, days):
    return [event for event in events if inside(event[0] - (index or 0), days)]


def matching(events, entries):
    return [e for e in events if any(fnmatch.fnmatchcase(e[1], entry) for entry in entries)]


def count_of(events, unit):
    return len({day for day, _, _ in events}) if unit == "days" else sum(n for _, _, n in events)


def age_on(patient, day):
    if patient.birth is None or day is None:
        return None
    born, today = date_of(patient.birth), date_of(day)
    return today.year - born.year - ((today.month, today.day) < (born.month, born.day))


def holds(definition, events, index=None, age=None, sex=None):
    """Whether a concept or rule holds, going by its JSON. `events` are in the feature window."""
    said = definition if isinstance(definition, dict) else definition.to_json()
    events = in_window(events, index, tuple(said.get("days", OPEN)))
    if said["kind"] == "concept":
        own = [event for event in events if event[1] in said["codes"]]
        return inside(count_of(own, said["unit"]), (said["threshold"], said.get("most")))
    met = {
        key: [holds(part, events, index, age, sex) for part in said[key]]
        for key in ("all", "any", "none")
    }
    return (
        all(met["all"])
        and (not met["any"] or any(met["any"]))
        and not any(met["none"])
        and (tuple(said["age"]) == OPEN or (age is not None and inside(age, said["age"])))
        and said["sex"] in (None, sex)
    )


def meets(rule, patient, index, age, windowed=False):
    """Whether a rule of a cohort file or of the library holds."""
    if "concept" in rule:
        codes, least = LIBRARY[rule["concept"]]
        rule = {"codes": codes} | ({} if "max_count" in rule else {"min_count": least}) | rule
    if "days" in rule:
        patient = replace(patient, events=in_window(patient.events, index, rule["days"]))
    windowed = windowed or "days" in rule
    answers = []
    if "codes" in rule:
        days = OPEN if windowed or index is None else (None, 0)
        events = in_window(matching(patient.events, rule["codes"]), index, days)
        limits = rule.get("min_count", 0 if "max_count" in rule else 1), rule.get("max_count")
        answers.append(inside(count_of(events, rule.get("unit", "days")), limits))
    for key, combine in (("all", all), ("any", any), ("none", lambda met: not any(met))):
        if key in rule:
            answers.append(combine([meets(r, patient, index, age, windowed) for r in rule[key]]))
    if "age" in rule:
        answers.append(age is not None and inside(age, rule["age"]))
    if "sex" in rule:
        answers.append(patient.sex == rule["sex"])
    return all(answers)


@dataclass
class Member:
    index: int | None
    label: int | None
    age: int | None
    sex: str | None
    events: list
    """Those inside the feature window."""

    @property
    def counts(self):
        return dict(sum((Counter({code: count}) for _, code, count in self.events), Counter()))

    def holds(self, definition):
        return holds(definition, self.events, self.index, self.age, self.sex)

    def meets(self, rule):
        return meets(rule, Patient(self.events, sex=self.sex), self.index, self.age, windowed=True)


def reference_cohort(world, spec, as_of=None):
    """From patient ids to members. `world` maps ids to patients; `spec` is the file's content."""
    days = [day for patient in world.values() for day, _, _ in patient.events]
    files = {key: _rows(spec[key]) for key in ("index", "outcome") if "table" in spec.get(key, {})}
    found = {
        patient_id: _member(
            _known_by(patient, as_of), _spec_for(patient_id, spec, files), max(days), as_of
        )
        for patient_id, patient in world.items()
    }
    return {patient_id: member for patient_id, member in found.items() if member}


def _rows(keys):
    with Path(keys["table"]).open(encoding=keys["encoding"]) as file:
        return list(csv.DictReader(file))


def _spec_for(patient_id, spec, files):
    """With the patient's own `day` and `label` in place of files, and codes for concepts."""
    spec = dict(spec)
    for key, rows in files.items():
        keys, own = spec[key], [row for row in rows if row["patient_id"] == patient_id]
        if key == "outcome":
            spec[key], spec["label"] = {}, int(own[0][keys["column"]])
            continue
        texts = [r[keys["column"]] for r in own if r["cohort_definition_id"] == keys["cohort_id"]]
        dates = [datetime.datetime.strptime(text, keys["date_format"]).date() for text in texts]
        pick = min if keys["keep"] == "first" else max
        spec[key] = {"day": pick(((date - DAY_ZERO).days for date in dates), default=None)}
    if "concept" in spec.get("outcome", {}):
        spec["outcome"] = spec["outcome"] | {"codes": _codes(spec["outcome"])}
    return spec


def _codes(events):
    if isinstance(events, list):
        return events
    return LIBRARY[events["concept"]][0] if "concept" in events else events["codes"]


def _known_by(patient, as_of):
    if as_of is None:
        return patient
    death = patient.death if patient.death is not None and patient.death <= as_of else None
    return replace(patient, events=[e for e in patient.events if e[0] <= as_of], death=death)


def _member(patient, spec, data_end, as_of):
    if not (patient.events or patient.listed or "day" in spec.get("index", {})):
        return None
    index, end = None, None
    if rule := spec.get("index"):
        if (index := _index(patient, rule, as_of)) is None:
            return None
        if not inside(index, (patient.birth, patient.death)):
            return None
        start, end = _period(patient, index, data_end)
        if (needed := spec.get("prior_observation", 365)) and index - start < needed:
            return None
    age = age_on(patient, next(day for day in (index, as_of, data_end) if day is not None))
    if not all(meets(rule, patient, index, age) for rule in spec.get("include", [])):
        return None
    if any(meets(rule, patient, index, age) for rule in spec.get("exclude", [])):
        return None
    last_seen = min(day for day in (end, patient.death, data_end) if day is not None)
    if not _stays(patient, spec, index, last_seen, data_end, as_of):
        return None
    label = spec.get("label") if as_of is None else None
    if spec.get("outcome") and as_of is None:
        label = _label(patient, spec["outcome"], index, end, data_end)
    window = spec.get("features", {}).get("days", OPEN if index is None else (None, -1))
    return Member(index, label, age, patient.sex, in_window(patient.events, index, window))


def _index(patient, rule, as_of):
    if "day" in rule:
        return (
            rule["day"] if rule["day"] is not None and inside(rule["day"], (None, as_of)) else None
        )
    if "date" in rule:
        day = as_of if rule.get("rolling") and as_of is not None else (rule["date"] - DAY_ZERO).days
        return day if inside(day, (None, as_of)) else None
    [(kind, entries)] = rule.items()
    days = [day for day, _, _ in matching(patient.events, _codes(entries))]
    return (min if kind == "first" else max)(days, default=None)


def _period(patient, index, data_end):
    if not patient.periods:
        return min((day for day, _, _ in patient.events), default=index), None
    around = [(a, b) for a, b in patient.periods if a <= index and (index <= b or b >= data_end)]
    return max(around, default=(index, index))


def _outcome_days(patient, outcome, index):
    if "codes" in outcome:
        return [day - index for day, _, _ in matching(patient.events, outcome["codes"])]
    return [] if patient.death is None else [patient.death - index]


def _stays(patient, spec, index, last_seen, data_end, as_of):
    outcome = spec.get("outcome", {})
    days = _outcome_days(patient, outcome, index) if outcome else []
    kept = outcome.get("prior") == "keep" and "death" not in outcome
    if not kept and any(day < outcome["days"][0] for day in days):
        return False
    if as_of is not None:
        born = index is not None or inside(as_of, (patient.birth, None))
        return (
            born and patient.death is None and not (outcome and index + outcome["days"][1] < as_of)
        )
    if not (needed := spec.get("required_follow_up")):
        return True
    died = "death" in outcome and any(inside(day, outcome["days"]) for day in days)
    return index + needed <= (data_end if died else last_seen)


def _label(patient, outcome, index, period_end, data_end):
    happened = any(inside(day, outcome["days"]) for day in _outcome_days(patient, outcome, index))
    follow_up, last = outcome.get("follow_up", "period"), index + outcome["days"][1]
    if follow_up != "ignore" and last > data_end:
        return None
    for day in range(index, last + 1) if follow_up in ("period", "observed") else ():
        if not inside(day, (None, patient.death)):
            return None if follow_up == "observed" and "codes" in outcome else int(happened)
        if not inside(day, (None, period_end)):
            return None
    return int(happened)


def random_world(random, patients=120):
    """`random` is a `random.Random`."""
    world = {}
    ids = ["007", "7", "9007199254740993", "9007199254740992", "é 1"]
    for patient_id in ids + [f"p{n}" for n in range(patients - len(ids))]:
        patient = world[patient_id] = Patient(listed=random.random() < 0.8)
        for _ in range(random.randint(0 if patient.listed else 1, 14)):
            event = random.randint(0, SPAN), random.choice(CODES), random.choice([1, 1, 1, 3])
            patient.events += [event] * random.choice([1, 1, 2])
        if patient.listed:
            # Eighteenth birthdays fall among the index dates, and a few births too.
            patient.birth = random.randint(-5, SPAN) - random.choice([6574] * 8 + [14610, 0])
            patient.sex = random.choice(["F", "M", "F", "M", None])
            if random.random() < 0.3:
                patient.death = max(random.randint(10, SPAN), patient.birth)
            cuts = sorted(random.sample(range(-9, SPAN + 9, 2), random.choice([0, 0, 2, 4])))
            patient.periods = list(zip(cuts[::2], cuts[1::2], strict=True))
    return world


def store_world(workspace, world, **options):
    """Ingest it as the dataset `hospital`. `options` are ingest's."""

    def frame(rows, *columns):
        rows = [[cell if cell is None else str(cell) for cell in row] for row in rows]
        return pl.DataFrame(rows, dict.fromkeys(("patient_id", *columns), pl.String), orient="row")

    everyone = world.items()
    events = [(i, date_of(d), code, n) for i, p in everyone for d, code, n in p.events]
    people = [(i, date_of(p.birth), p.sex, date_of(p.death)) for i, p in everyone if p.listed]
    periods = [(i, date_of(a), date_of(b)) for i, p in everyone for a, b in p.periods]
    last = max((date for _, date, *_ in events if date), default=None)
    options = {"data_end": last} | options
    return make_dataset(
        workspace,
        frame(events, "date", "code", "count"),
        patients=frame(people, "birth_date", "sex", "death_date") if people else None,
        observation=frame(periods, "start", "end") if periods else None,
        **options,
    )


def _some(random, chance, **choices):
    return {key: random.choice(each) for key, each in choices.items() if random.random() < chance}


def _entries(random):
    return random.sample(CODES + PATTERNS, random.randint(2, 3))


def store_library(workspace):
    for name, (codes, least) in LIBRARY.items():
        released(workspace, name, Concept(codes, least))


def random_rule(random, indexed, entries=CODES, depth=0):
    """A rule as a cohort file or the library takes it. It may name a concept of `LIBRARY`."""
    people = {"age": [[18, None], [None, 18]], "sex": ["F", "M"]}
    if random.random() < 0.15:
        key = random.choice(list(people))
        return {key: random.choice(people[key])}
    rule = _some(random, 0.5 * indexed, days=[[None, 0], [-9, 0], [None, -1], [-20, -3], [-5, 4]])
    rule |= _some(random, 0.05, name=["a part"], **people)
    if depth < 2 and random.random() < 0.3:
        parts = [random_rule(random, indexed, entries, depth + 1) for _ in range(2)]
        return rule | {random.choice(["all", "any", "any", "none"]): parts}
    rule |= _some(random, 0.3, min_count=[1, 2], max_count=[2, 3], unit=["days", "events"])
    if random.random() < 0.2:
        return rule | {"concept": random.choice(list(LIBRARY))}
    return rule | {"codes": random.sample(entries, random.randint(2, 3))}


def parsed_rule(workspace, rule):
    return parse(RuleKeys, rule, None, lookup=lookup_in(workspace))


def random_spec(random):
    """The content of a cohort file, less its name and dataset. It needs `store_library`."""
    fixed = {"date": date_of(random.randint(10, 25)), "rolling": random.random() < 0.5}
    events = random.choice([_entries(random), _entries(random), {"concept": "once"}])
    index = random.choice([None, fixed, {"last": events}, *[{"first": events}] * 2])
    spec = {
        key: [
            random_rule(random, bool(index), CODES + PATTERNS)
            for _ in range(random.choice([0, 0, 1, 2]))
        ]
        for key in ("include", "exclude")
    }
    if not index:
        return spec
    spec |= {"index": index, "prior_observation": random.choice([0, 1, 5]), "allow_future": True}
    spec |= _some(random, 0.25, required_follow_up=[1, 6])
    spec["features"] = _some(random, 0.8, days=[[-7, -1], [None, 0], [-1, 0], [-12, -2]])
    spec["features"] |= _some(
        random, 0.3, min_patients=[2], min_prevalence=[0.1], covariates=[["age", "sex"]]
    )
    spec |= _some(random, 0.3, allow_single_icd_era=[True])
    if random.random() < 0.85:
        spec["outcome"] = (
            random.choice([{"death": True}, {"codes": _entries(random)[:2]}, {"concept": "once"}])
            | {"days": random.choice([[1, 10], [3, 8], [1, 3]])}
            | _some(random, 0.7, prior=["keep", "exclude"], follow_up=FOLLOW_UP)
        )
    return spec


def with_files(random, spec, world, folder):
    """Sometimes with its index dates or its labels in a file."""

    def table(name, header, rows):
        with (folder / name).open("w", encoding="cp1252", newline="") as file:
            csv.writer(file).writerows([("patient_id", *header), *rows])
        return {"table": str(folder / name), "column": header[0], "encoding": "cp1252"}

    if "index" in spec and random.random() < 0.2:
        days = [(key, date_of(random.randint(5, 30))) for key in [*world] * 3]
        rows = [(key, f"{day:%d/%m/%Y}", random.choice("12")) for key, day in days]
        keys = {
            "date_format": "%d/%m/%Y",
            "cohort_id": "2",
            "keep": random.choice(["first", "last"]),
        }
        spec = spec | {"index": table("days.csv", ("day", "cohort_definition_id"), rows) | keys}
    if random.random() < 0.15:
        labels = table("labels.csv", ("ill",), [(key, random.choice("01")) for key in world])
        spec = spec | {"outcome": labels | {"type": "binary"}}
    return spec


def random_definition(random, indexed=True, depth=0):
    """A library Concept or Rule over `CODES`."""
    if depth == 2 or random.random() < 0.55:
        codes = tuple(random.sample(CODES, random.randint(1, 4)))
        return Concept(codes, random.choice([1, 1, 2, 3]), random.choice(["days", "events"]))
    keys = random.sample(["all", "any", "none"], random.randint(1, 2))
    parts = {key: [random_definition(random, indexed, depth + 1) for _ in "ab"] for key in keys}
    window = _some(random, 0.5 * indexed, days=[(-5, None), (None, -3), (-9, 9)])
    return Rule(**parts, **window, **_some(random, 0.2, age=[(18, None), (0, 17)], sex=["F", "M"]))
