"""Writes a cohort's definition as an ATLAS cohort, where Circe can say it."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from phenotype_lib.core.json_types import JsonObject, JsonValue, date_text
from phenotype_lib.criteria import (
    ALWAYS,
    Age,
    Between,
    CohortDefinition,
    Count,
    Criterion,
    Dates,
    Days,
    Events,
    Exit,
    Group,
    Observed,
    OneOf,
    Sex,
    Window,
)
from phenotype_lib.criteria.nodes import ALL, ANY, NONE
from phenotype_lib.criteria.windows import intersection
from phenotype_lib.criteria.wording import sentence
from phenotype_lib.interchange.atlas import set_item
from phenotype_lib.interchange.atlas_entries import restated
from phenotype_lib.interchange.atlas_keys import (
    DOMAINS,
    NUMBERS,
    SEXES,
    TEXTS,
    UnsupportedError,
)
from phenotype_lib.interchange.atlas_values import decimals_of

ConceptRows = Callable[[Sequence[str]], list[JsonObject]]
"""Gives ATLAS's `concept` for each code, unit or type, and refuses one that has no concept id."""

_KINDS = {domain: kind for kind, domain in DOMAINS.items()}
_COLUMNS = {"days": "START_DATE", "codes": "DOMAIN_CONCEPT", "visits": "VISIT_ID"}
_OPS = {"below": "lt", "most": "lte", "above": "gt", "least": "gte"}
_DATED_ALIKE = ("condition", "procedure", "drug", "device", "measurement", "observation", "visit")
_WRITTEN = {
    "kind", "name", "label", "dataset", "index", "prior_observation", "required_follow_up",
    "include", "exclude", "days", "min_patients", "min_prevalence", "covariates", "outcome",
    "matrix_codes",
    "allow_future", "allow_single_icd_era", "exit", "pick", "match", "on", "washout", "keep",
    "source", "prior", "follow_up", "after", "exposure", "gap", "censor", "merge_gap", "codes",
    "without", "any_code", "standard_only", "domain", "first_ever", "where", "having", "lasts",
    "threshold", "unit", "least", "most", "above", "below", "outside", "field", "values", "windows",
    "anchor", "same_visit", "same_period", "all", "any", "none", "parts", "age", "sex", "by_year",
    "first", "last", "before", "within", "exposure_days", "starts_on", "ends_on",
}  # fmt: skip
_KEYS = {
    "dose_era": {"value": "DoseValue", "length": "EraLength"},
    "drug_era": {"quantity": "OccurrenceCount", "length": "EraLength"},
    "condition_era": {"quantity": "OccurrenceCount", "length": "EraLength"},
    "visit": {"length": "VisitLength"},
    "visit_detail": {"length": "VisitDetailLength"},
    "observation_period": {"length": "PeriodLength"},
    "drug": {"supply": "DaysSupply", "quantity": "Quantity"},
    "procedure": {"quantity": "Quantity"},
    "device": {"quantity": "Quantity"},
    "observation": {"value": "ValueAsNumber"},
    "measurement": {field: key for key, field in NUMBERS.items() if key.startswith(("Va", "Ra"))},
}
"""The numbers that Circe can test in each domain."""


def write_cohort(cohort: CohortDefinition, rows: ConceptRows) -> JsonObject:
    _refuse_unknown(cohort.to_json())
    return _Writer(rows).cohort(cohort)


def _refuse_unknown(said: object) -> None:
    """A field that this module does not write must never be dropped in silence."""
    if isinstance(said, dict) and (keys := said.keys() - _WRITTEN):
        raise UnsupportedError(f"`{min(keys)}`")
    for inner in (
        said.values() if isinstance(said, dict) else said if isinstance(said, list) else ()
    ):
        _refuse_unknown(inner)


class _Writer:
    def __init__(self, rows: ConceptRows) -> None:
        self.rows = rows
        self.sets: list[tuple[JsonValue, list[JsonObject]]] = []
        """Each concept set's name and items. Its place is its id."""

    def cohort(self, cohort: CohortDefinition) -> JsonObject:
        entries, observed, pick, rules, keep = restated(cohort)
        expression: JsonObject = {
            "cdmVersionRange": ">=5.0.0",
            "PrimaryCriteria": {
                "CriteriaList": [each for events in entries for each in self.criteria(events)],
                "ObservationWindow": {"PriorDays": observed.before, "PostDays": observed.after},
                "PrimaryCriteriaLimit": {"Type": pick.title()},
            },
            "QualifiedLimit": {"Type": "All"},
            "ExpressionLimit": {"Type": keep.title()},
            "InclusionRules": [{"name": sentence(r), "expression": self.group(r)} for r in rules],
            **self.exit(cohort.exit or Exit("start")),
        }
        sets: list[JsonObject] = [
            {"id": number, "name": name, "expression": {"items": items}}
            for number, (name, items) in enumerate(self.sets)
        ]
        return {"ConceptSets": sets, **expression}

    def exit(self, exit: Exit) -> JsonObject:
        if exit.merge_gap is None:
            raise UnsupportedError("episodes that overlap and are not merged")
        said: JsonObject = {
            "CensoringCriteria": [each for events in exit.censor for each in self.criteria(events)],
            "CensorWindow": _period(exit.within.first, exit.within.last) if exit.within else {},
            "CollapseSettings": {"CollapseType": "ERA", "EraPad": exit.merge_gap},
        }
        if exit.after == "exposure":
            if any(each.where or each.having or each.first_ever for each in exit.exposure):
                raise UnsupportedError("an exposure with conditions of its own")
            drugs = exit.exposure[0]
            others = [
                each for each in exit.exposure if drugs.codes not in (each.codes, each.source)
            ]
            rows = self.rows(drugs.codes)
            is_list = not (others or drugs.any_code or drugs.source)
            if not is_list or any(row.get("DOMAIN_ID") not in ("Drug", None) for row in rows):
                raise UnsupportedError("an exposure that is not one list of drugs")
            era = {"DrugCodesetId": self.concept_set(rows, drugs), "GapDays": exit.gap}
            era |= {} if exit.exposure_days is None else {"DaysSupplyOverride": exit.exposure_days}
            said["EndStrategy"] = {"CustomEra": era | {"Offset": exit.days}}
        elif exit.after:
            offset: JsonObject = {"DateField": f"{exit.after.title()}Date", "Offset": exit.days}
            said["EndStrategy"] = {"DateOffset": offset}
        return said

    def concept_set(self, rows: list[JsonObject], events: Events) -> int:
        items = [set_item(row, excluded=False, exact=events.standard_only) for row in rows]
        items += [set_item(row, excluded=True) for row in self.rows(events.without)]
        for number, (_, earlier) in enumerate(self.sets):
            if earlier == items:
                return number
        self.sets.append((rows[0]["CONCEPT_NAME"] if rows else "No concept", items))
        return len(self.sets) - 1

    def criteria(self, events: Events) -> list[JsonObject]:
        """One for each table and column that its codes lie in."""
        events = _visits_by_code(events)
        lists: dict[tuple[str, bool], list[JsonObject]] = defaultdict(list)
        for row in self.rows(events.codes):
            domain = events.domain or str(row.get("DOMAIN_ID") or "").lower()
            if domain not in _KINDS:
                raise UnsupportedError(f"{row['CONCEPT_NAME']}, whose domain has no table")
            lists[domain, events.standard_only or _is_standard(row)].append(row)
        columns = {standard for _, standard in lists} | {
            *map(_is_standard, self.rows(events.without))
        }
        if events.without and (events.any_code or len(columns) > 1):
            raise UnsupportedError("a `without` whose codes lie in another column than its list's")
        if events.first_ever and len(lists) > 1:
            raise UnsupportedError("the first ever of codes that lie in several tables or columns")
        written: list[JsonObject] = []
        for (domain, standard), rows in (
            lists or {(events.domain or "condition", True): []}
        ).items():
            kind = _KINDS[domain]
            stem = kind.removesuffix("Occurrence").removesuffix("Exposure")
            tests = [each for test in events.where for each in self.test(test, domain, stem)]
            if len(said := dict(tests)) < len(tests):
                raise UnsupportedError("two tests of one field of an event")
            if not events.any_code:
                key = "CodesetId" if standard else f"{stem}SourceConcept"
                said[key] = self.concept_set(rows, events)
            if events.source is not None:
                exact = replace(events, standard_only=True, without=())
                said[f"{stem}SourceConcept"] = self.concept_set(self.rows(events.source), exact)
            if period := _period(events.starts_on, events.ends_on):
                said["UserDefinedPeriod"] = period
            said |= self.having(events.having, domain)
            written.append({kind: said | ({"First": True} if events.first_ever else {})})
        return written

    def having(self, having: tuple[Criterion, ...], domain: str) -> JsonObject:
        """Circe drops an unobserved event that has correlated criteria, so these come last."""
        said: JsonObject = {}
        others = []
        for part in (each for each in having if each != Observed()):
            own = _demographic(part) if isinstance(part, Age | Sex | Dates) else {}
            if own and domain in _DATED_ALIKE and not own.keys() & {*said, "OccurrenceEndDate"}:
                said |= own
            else:
                others.append(part)
        return said | ({"CorrelatedCriteria": self.group(Group(tuple(others)))} if others else {})

    def test(
        self, test: Between | OneOf, domain: str, stem: str
    ) -> Iterator[tuple[str, JsonValue]]:
        if isinstance(test, Between):
            if test.unit:
                raise UnsupportedError(f"a value in {test.unit}: ATLAS converts no other unit")
            if not (key := _KEYS.get(domain, {}).get(test.field)):
                raise UnsupportedError(f"a test of a {domain}'s {test.field}")
            bounds = {name: getattr(test, name) for name in _OPS}
            if any(each and each != round(each, decimals_of(key)) for each in bounds.values()):
                raise UnsupportedError(f"a bound of a {test.field} that ATLAS would round")
            yield key, _range(bounds, outside=test.outside)
        elif test.field == "record_type":
            yield f"{stem}Type", self.rows(test.values)
            yield f"{stem}TypeExclude", test.outside
        elif test.outside or (domain, test.field) == ("visit", "visit_type"):
            raise UnsupportedError(f"this test of a {domain}'s {test.field}")
        else:
            yield next(key for key in TEXTS if TEXTS[key] == test.field), self.rows(test.values)

    def group(self, criterion: Criterion, days: Days = ALWAYS) -> JsonObject:
        group = criterion if isinstance(criterion, Group) else Group((criterion,))
        days = intersection(days, group.days)
        if group.least and group.most is not None:
            ends = replace(group, most=None), replace(group, least=0)
            return self.group(Group(ends), days)
        criteria: list[JsonObject] = []
        demographic: list[JsonObject] = []
        groups: list[JsonObject] = []
        for part in group.parts:
            if isinstance(part, Group):
                groups.append(self.group(part, days))
            elif not isinstance(part, Count):
                demographic.append(_demographic(part))
            elif len(items := self.correlated(part, days)) == 1:
                criteria += items
            else:
                groups.append(
                    {"Type": "ANY" if part.most is None else "ALL", "CriteriaList": items}
                )
        said: JsonObject = {
            "Type": "ANY" if group.needs == ANY else "ALL",
            "CriteriaList": criteria,
            "DemographicCriteriaList": demographic,
            "Groups": groups,
        }
        if group.needs not in (ANY, ALL):
            kind, number = ("AT_LEAST", group.least) if group.least else ("AT_MOST", group.most)
            said |= {"Type": kind, "Count": number}
        return said

    def correlated(self, count: Count, days: Days) -> list[JsonObject]:
        """Several stand for: any of them or, for a count with a `most`, all of them."""
        if days != ALWAYS and count.events.having:
            raise UnsupportedError("a group's window around events that hang on others")
        criteria, (least, most) = self.criteria(count.events), (count.least, count.most)
        if len(criteria) > 1 and (least, most) not in (ANY, NONE):
            raise UnsupportedError(f"{sentence(count)}, which counts across tables or columns")
        limits = [(0, least)] if least == most else [(2, least)] * bool(least)
        limits += [(1, most)] if most not in (None, least) else []
        windows = [Window(intersection(count.days, days)), *count.windows]
        if len(windows) > 2 and windows[0].days == ALWAYS:
            del windows[0]
        if len(windows) > 2:
            raise UnsupportedError("more than two windows on one event")
        column = _COLUMNS.get(count.unit) if (least, most) not in (ANY, NONE) else None
        distinct: JsonObject = {"IsDistinct": True, "CountColumn": column} if column else {}
        shared: JsonObject = {
            **dict(zip(("StartWindow", "EndWindow"), map(_window, windows), strict=False)),
            "RestrictVisit": count.same_visit,
            "IgnoreObservationPeriod": not count.same_period,
        }
        return [
            {"Criteria": each, "Occurrence": {"Type": kind, "Count": number, **distinct}, **shared}
            for each in criteria
            for kind, number in limits
        ]


def _visits_by_code(events: Events) -> Events:
    """A visit's own type is its standard code, which Circe tests with a concept set."""
    if events.domain == "visit" and events.any_code and not events.first_ever:
        for test in events.where:
            if isinstance(test, OneOf) and test.field == "visit_type" and not test.outside:
                where = tuple(each for each in events.where if each is not test)
                return replace(
                    events, codes=test.values, any_code=False, standard_only=True, where=where
                )
    return events


def _is_standard(row: JsonObject) -> bool:
    return row.get("STANDARD_CONCEPT") != "N"


def _period(first: datetime.date | None, last: datetime.date | None) -> JsonObject:
    return {key: day.isoformat() for key, day in (("StartDate", first), ("EndDate", last)) if day}


def _window(window: Window) -> JsonObject:
    def end(day: int | None, side: int) -> JsonObject:
        return {"Coeff": side} if day is None else {"Days": abs(day), "Coeff": -1 if day < 0 else 1}

    return {
        "Start": end(window.days[0], -1),
        "End": end(window.days[1], 1),
        "UseIndexEnd": window.anchor == "end",
        "UseEventEnd": window.on == "end",
    }


def _demographic(criterion: Age | Sex | Dates | Observed) -> JsonObject:
    match criterion:
        case Age(least, most, by_year=True):
            return {"Age": _range({"least": least, "most": most})}
        case Sex(sex):
            number = next(key for key, letter in SEXES.items() if letter == sex)
            return {"Gender": [{"CONCEPT_ID": number, "CONCEPT_NAME": sentence(Sex(sex)).upper()}]}
        case Dates(first, last, on):
            ends: JsonObject = {"least": date_text(first), "most": date_text(last)}
            return {f"Occurrence{on.title()}Date": _range(ends)}
        case Age():
            raise UnsupportedError("an age in completed years: ATLAS goes by the year of birth")
    raise UnsupportedError("days of observation inside a rule")


def _range(bounds: JsonObject, *, outside: bool = False) -> JsonObject:
    given = {name: bound for name, bound in bounds.items() if bound is not None}
    if given.keys() == {"least", "most"}:
        return {"Value": given["least"], "Extent": given["most"], "Op": "!bt" if outside else "bt"}
    if len(given) > 1 or outside:
        raise UnsupportedError("a range with two ends that does not include both")
    [(name, bound)] = given.items()
    return {"Value": bound, "Op": _OPS[name]}
