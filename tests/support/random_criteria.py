"""Random patients with every column of events, and random criteria with every node and field."""

from itertools import count

import polars as pl

from phenotype_lib.criteria import (
    Age,
    Between,
    CohortDefinition,
    Count,
    Dates,
    Events,
    Exit,
    Group,
    Index,
    Observed,
    OneOf,
    Outcome,
    Sex,
    Window,
)
from phenotype_lib.criteria.events import ENDS, NUMBERS
from phenotype_lib.criteria.trees import asked_for, has_empty_window
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.matching import Matcher
from phenotype_lib.engine.records import Records
from tests.support.general_reference import UNITS, Event, Person, date_of

FIRST, LAST = 18250, 18280
"""Around a new year, so that the two ways to count age differ."""
CODINGS = [
    ("x:a1", "s:a", "condition"),
    ("x:a2", "s:a", "condition"),
    ("x:b", None, "measurement"),
    ("x:c", "s:c", "drug"),
    ("x:d", None, "visit"),
]
ENTRIES = ["x:a1", "x:a*", "s:a", "x:b", "x:c", "s:c", "x:d", "x:*"]
TEXTS = {
    "unit": [*UNITS, "furlong"],
    "result": ["positive", "007"],
    "visit_type": ["Visit:IP", "Visit:ERIP", "Visit:OP", "Visit:ER", "Hospice"],
    "specialty": ["s:1", "s:2"],
    "record_type": ["claim", "no"],
}
NUMERIC = {"value": [0, 0.02, 1, 2, 3], "low": [0, 1], "high": [1, 2], "quantity": [1, 2, 3]}
NUMERIC |= {"position": [1, 2, 3], "supply": [1, 3, 6], "visit": [1, 2]}
WINDOWS = [(None, 0), (-9, 0), (None, -3), (0, 0), (-5, 4), (1, None), (0, 12)]


def some(random, chance, **choices):
    return {key: random.choice(each) for key, each in choices.items() if random.random() < chance}


def random_people(random, size=25):
    orders = count()

    def event():
        start = random.randint(FIRST, LAST)
        said = some(random, 0.75, **TEXTS, **NUMERIC) | some(
            random, 0.5, end=range(start, start + 9)
        )
        said["order"] = random.randrange(1000) * 100_000 + next(orders)
        return Event(start, None, *random.choice(CODINGS), random.choice([1, 1, 3]), said)

    def person():
        cuts = sorted(random.sample(range(FIRST - 12, LAST + 12, 2), random.choice([2, 4])))
        return Person(
            [event() for _ in range(random.randint(0, 14))],
            random.choice([[(FIRST - 9, LAST + 9)], list(zip(cuts[::2], cuts[1::2], strict=True))]),
            random.choice([None, *[random.randint(FIRST, LAST) - 6574] * 5]),
            random.choice(["F", "M", None]),
            random.choice([None, random.randint(FIRST, LAST)]),
        )

    return [person() for _ in range(size)]


def matcher_of(people):
    def frame(rows, *days):
        return pl.DataFrame(rows, infer_schema_length=None).cast(dict.fromkeys(days, pl.Date))

    events = [
        {"patient": n, "code_id": CODINGS.index((e.code, e.standard, e.domain)), "date": e.start}
        | {"count": e.count}
        | e.said
        for n, person in enumerate(people)
        for e in person.events
    ]
    patients = [
        {"patient": n, "birth_date": p.birth, "sex": p.sex, "death_date": p.death}
        for n, p in enumerate(people)
    ]
    periods = [
        {"patient": n, "start": a, "end": b} for n, p in enumerate(people) for a, b in p.periods
    ]
    codes = [
        {"code_id": n, "code": code, "role": role, "domain": domain}
        for n, (*both, domain) in enumerate(CODINGS)
        for role, code in zip(("source", "standard"), both, strict=True)
        if code
    ]
    records = Records(
        frame(events, "date", "end"),
        frame(patients, "birth_date", "death_date"),
        frame(periods, "start", "end"),
    )
    return Matcher(records, CodeIds(frame(codes)))


def random_filter(random):
    outside = random.random() < 0.2
    if random.random() < 0.35:
        field = random.choice(list(TEXTS))
        return OneOf(field, tuple(random.sample(TEXTS[field], random.randint(1, 2))), outside)

    def bounds():
        keys = random.sample(["least", "most", "above", "below"], random.choice([1, 1, 2]))
        return {key: random.choice([0, 0.5, 1, 2]) for key in keys} | {"outside": outside}

    if random.random() < 0.7:
        return Between(random.choice(list(NUMBERS)), **bounds())
    units = random.sample(["mg/dL", "g/L", "mmol/L"], random.randint(1, 2))
    others = tuple(Between("value", **bounds(), unit=unit) for unit in units[1:])
    return Between("value", **bounds(), unit=units[0], otherwise=others)


def random_events(random, depth=0):
    having = [
        random_criterion(random, depth + 1) for _ in range(depth < 2 and random.random() < 0.4)
    ]
    own = some(random, 0.15, first_ever=[True], lasts=[1]) | {"having": tuple(having)}
    if random.random() < 0.1:
        if random.random() < 0.3:
            return Events((), any_code=True, domain="death", **own)
        own |= some(random, 0.4, starts_on=[date_of(FIRST + 3)], ends_on=[date_of(LAST - 3)])
        return Events((), any_code=True, domain="observation_period", **own)
    own |= some(
        random,
        0.1,
        without=[("x:a2",), ("s:c",)],
        source=[("x:a*", "x:c")],
        domain=["condition", "drug"],
    )
    own["where"] = tuple(random_filter(random) for _ in range(random.choice([0, 0, 1, 1, 2])))
    if "domain" in own and random.random() < 0.4:
        return Events((), any_code=True, **own)
    return Events(tuple(random.sample(ENTRIES, 3)), standard_only=random.random() < 0.15, **own)


def random_dates(random):
    return random.choice([(date_of(FIRST + 9), None), (date_of(FIRST + 4), date_of(LAST - 7))])


def random_criterion(random, depth=0):
    kind, days = random.random(), some(random, 0.4, days=WINDOWS)
    if kind < 0.2:
        return random.choice(
            [
                Age(*random.choice([(18, None), (None, 17)]), random.random() < 0.5),
                Sex(random.choice("FM"), **some(random, 0.3, name=["a part"])),
                Dates(*random_dates(random), random.choice(ENDS)),
                Observed(random.choice([0, 5]), random.choice([0, 5])),
            ]
        )
    if kind < 0.45 and depth < 2:
        parts = tuple(random_criterion(random, depth + 1) for _ in range(random.randint(2, 3)))
        needs = random.choice([(None, None), (1, None), (0, 0), (2, None), (0, 1), (1, 2)])
        timed = any(isinstance(part, Count) for part in parts)
        group = Group(parts, *needs, **days if timed else {})
        return Group(parts, *needs) if has_empty_window(group) else group
    events = random_events(random, depth)
    windows = [Window(random.choice(WINDOWS), *random.choices(ENDS, k=2)) for _ in "ab"]
    own = some(random, 0.12, same_visit=[True], same_period=[True])
    own |= some(random, 0.3, windows=[tuple(windows[:1])] * 3 + [tuple(windows)])
    units = ["days", "events", "visits", *["codes"] * bool(events.codes)]
    limits = random.choice([(1, None), (1, None), (2, None), (0, 0), (1, 2)])
    return Count(events, *limits, random.choice(units), **days, **own)


def random_match(random):
    while not any(asked_for(rule := random_criterion(random))):
        pass
    return rule


def random_index(random):
    own = some(random, 0.3, on=["end"], washout=[1, 5], keep=["first", "last"])
    return Index(random.choice(["first", "last", "all", "all"]), random_match(random), **own)


def random_exit(random):
    def events(number):
        return tuple(random_events(random, 1) for _ in range(number))

    own = some(random, 0.4, merge_gap=[None, 3], within=[Dates(*random_dates(random))])
    after = random.choice([None, "start", "end", "exposure"])
    if after == "exposure":
        own |= some(random, 0.5, gap=[2], days=[3], exposure_days=[0, 4])
        own["exposure"] = events(random.randint(1, 2))
    elif after:
        own |= some(random, 0.7, days=[-1, 6])
    return Exit(after, censor=events(random.choice([0, 1, 2])), **own)


def random_cohort(random):
    def rules():
        return tuple(random_criterion(random) for _ in range(random.randint(0, 2)))

    outcome = Outcome("codes", (1, 9), random_match(random), prior="keep", follow_up="period")
    return CohortDefinition(
        "psych",
        "",
        random_index(random),
        random.choice([0, 365]),
        include=rules(),
        exclude=rules(),
        days=(None, -1),
        allow_future=True,
        **some(random, 0.7, exit=[random_exit(random)], outcome=[outcome], matrix_codes=["source"]),
    )
