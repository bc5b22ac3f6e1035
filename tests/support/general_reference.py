"""A plain, slow reading of docs/rules.md for every node: one patient and one event at a time.

It shares only the nodes with the product. Days are numbers from 1970.
"""

import datetime
import fnmatch
import operator
from dataclasses import dataclass, field, replace
from fractions import Fraction

from phenotype_lib.criteria import Age, Count, Dates, Group, Observed, OneOf, Sex
from tests.support.reference import OPEN, inside

UNITS = {"mg/dL": ("mass", 10), "MG/DL": ("mass", 10), "g/L": ("mass", 1000), "mmol/L": ("mol", 1)}
NEVER = 1 << 22
"""The end of an event that has not ended yet."""


@dataclass(frozen=True)
class Event:
    start: int
    end: int | None = None
    code: str | None = None
    standard: str | None = None
    domain: str | None = None
    count: int = 1
    said: dict = field(default_factory=dict)
    """The optional columns, as the source gave them."""


@dataclass
class Person:
    events: list
    periods: list
    birth: int | None
    sex: str | None
    death: int | None


def date_of(day):
    return None if day is None else datetime.date(1970, 1, 1) + datetime.timedelta(day)


def day_of(date):
    return date and (date - date_of(0)).days


def holds(node, person, anchor, seen=OPEN, known=NEVER):
    """`seen` are the days on which events are visible. An end after `known` is yet to come."""
    match node:
        case Group():
            seen = _common(seen, _shifted(node.days, anchor.start))
            met = sum(holds(part, person, anchor, seen, known) for part in node.parts)
            return met == len(node.parts) if node.needs == OPEN else inside(met, node.needs)
        case Count():
            found = selected(node.events, person, seen, known)
            found = [each for each in found if _is_tied(node, each, person, anchor)]
            return inside(_counted(found, node.unit), (node.least, node.most))
        case Age() if person.birth is not None:
            born, today = date_of(person.birth), date_of(anchor.start)
            early = not node.by_year and (today.month, today.day) < (born.month, born.day)
            return inside(today.year - born.year - early, (node.least, node.most))
        case Sex():
            return person.sex == node.sex
        case Dates():
            day = getattr(anchor, node.on)
            return day != NEVER and inside(day, (day_of(node.first), day_of(node.last)))
        case Observed():
            days = anchor.start - node.before, anchor.start + node.after
            return any(all(inside(day, period) for day in days) for period in person.periods)
    return False


def selected(events, person, seen=OPEN, known=NEVER):
    found = sorted(_recorded(events, person), key=lambda e: (e.start, e.said.get("order", 0)))
    for each in found[:1] if events.first_ever else found:
        event = replace(each, end=NEVER) if each.said.get("end", 0) > known else each
        cut = day_of(events.starts_on), day_of(events.ends_on)
        if not all(inside(day, (event.start, event.end)) for day in cut if day):
            continue
        passes = all(_passes(test, event) for test in events.where)
        event = replace(event, start=cut[0] or event.start, end=cut[1] or event.end)
        having = (holds(part, person, event, seen, known) for part in events.having)
        if passes and inside(event.start, seen) and all(having):
            yield event


def entries(index, person):
    """The index dates, before the cohort's rules."""
    found = [each for events in _asked_for(index.match) for each in selected(events, person)]
    rule = _looking_back(index.match)
    days = {getattr(each, index.on) for each in found if holds(rule, person, each)}
    days = sorted(d for d in days if not any(d - index.washout <= other < d for other in days))
    return {"first": days[:1], "last": days[-1:], "all": days}[index.pick]


def exit_day(exit, person, entry):
    """None for an entry that is left out."""
    ends = [last for first, last in person.periods if first <= entry.start <= last]
    if not ends:
        return None
    own = ends[0]
    if exit.after == "exposure":
        own = min(own, _end_of_exposure(exit, person, entry.start))
    elif exit.after:
        own = min(own, getattr(entry, exit.after) + exit.days)
    censoring = [each.start for events in exit.censor for each in selected(events, person)]
    return min((day for day in (own, *censoring) if entry.start <= day <= ends[0]), default=None)


def merged(spans, gap):
    runs = []
    for start, end in sorted(spans):
        if runs and start <= runs[-1][1] + gap:
            runs[-1] = runs[-1][0], max(runs[-1][1], end)
        else:
            runs.append((start, end))
    return runs


def _end_of_exposure(exit, person, day):
    fixed = exit.exposure_days
    spans = [
        (each.start, (each.end if fixed is None else each.start + fixed) + exit.days)
        for events in exit.exposure
        for each in selected(events, person)
    ]
    return next((end for start, end in merged(spans, exit.gap) if start <= day <= end), NEVER)


def _asked_for(node):
    if isinstance(node, Count):
        return [node.events] if node.least else []
    is_needed = isinstance(node, Group) and node.least != 0
    return [each for part in node.parts for each in _asked_for(part)] if is_needed else []


def _looking_back(node):
    if not isinstance(node, Count | Group) or node.days != OPEN:
        return node
    if isinstance(node, Group):
        return replace(node, parts=tuple(map(_looking_back, node.parts)))
    return node if node.windows else replace(node, days=(None, 0))


def _recorded(events, person):
    if events.domain == "death":
        return [Event(person.death, person.death + events.lasts)] if person.death else []
    if events.domain == "observation_period":
        return [Event(*period) for period in person.periods]
    return [
        replace(e, end=e.said.get("end", e.start + events.lasts + e.said.get("supply", 1) - 1))
        for e in person.events
        if _has_code(events, e)
    ]


def _has_code(events, event):
    def among(entries, *codes):
        return any(fnmatch.fnmatchcase(c, entry) for c in codes if c for entry in entries)

    both = event.code, event.standard
    listed = among(events.codes, *[event.standard or event.code] if events.standard_only else both)
    return (
        (listed or events.any_code)
        and (events.source is None or among(events.source, event.code))
        and not among(events.without, *both)
        and events.domain in (None, event.domain)
    )


def _passes(test, event):
    if isinstance(test, OneOf):
        return test.field in event.said and (event.said[test.field] in test.values) != test.outside
    if (number := _number(test.field, event)) is None:
        return False
    if test.unit:
        if (unit := UNITS.get(event.said.get("unit"))) is None:
            return False
        usable = [each for each in (test, *test.otherwise) if UNITS[each.unit][0] == unit[0]]
        if not usable:
            return False
        test = next((each for each in usable if UNITS[each.unit] == unit), usable[0])
        number = Fraction(str(number)) * unit[1] / UNITS[test.unit][1]
    signs = operator.ge, operator.le, operator.gt, operator.lt
    bounds = zip(signs, (test.least, test.most, test.above, test.below), strict=True)
    return all(sign(number, bound) for sign, bound in bounds if bound is not None) != test.outside


def _number(name, event):
    if name == "length":
        return None if event.end == NEVER else event.end - event.start
    if not name.startswith("value_"):
        return event.said.get(name)
    _, how, limit = name.split("_")
    value, limit = event.said.get("value"), event.said.get(limit)
    if value is None or limit is None:
        return None
    return value - limit if how == "less" else value / limit if limit else None


def _is_tied(count, event, person, anchor):
    period = OPEN
    if count.same_period:
        period = next((each for each in person.periods if inside(anchor.start, each)), None)
        if not period or not inside(event.start, period):
            return False
    for window in count.windows:
        ends = zip(_shifted(window.days, getattr(anchor, window.anchor)), period, strict=True)
        if not inside(getattr(event, window.on), [b if a is None else a for a, b in ends]):
            return False
    visit = event.said.get("visit")
    same = not count.same_visit or (visit is not None and visit == anchor.said.get("visit"))
    return same and inside(event.start, _shifted(count.days, anchor.start))


def _counted(events, unit):
    if unit == "events":
        return sum(each.count for each in events)
    keys = (
        {"days": e.start, "codes": e.standard or e.code, "visits": e.said.get("visit")}
        for e in events
    )
    return len({each[unit] for each in keys} - {None})


def _shifted(days, origin):
    return tuple(None if day is None else origin + day for day in days)


def _common(one, other):
    firsts, lasts = ([d for d in ends if d is not None] for ends in zip(one, other, strict=True))
    return max(firsts, default=None), min(lasts, default=None)
