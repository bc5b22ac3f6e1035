"""Translates an ATLAS cohort definition into criteria, with the meaning of Circe's SQL."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import Json
from phenotype_lib.criteria import (
    ALWAYS,
    Age,
    Between,
    CohortDefinition,
    Count,
    Criterion,
    Dates,
    Events,
    Exit,
    Group,
    Index,
    Observed,
    OneOf,
    Sex,
    Window,
)
from phenotype_lib.criteria.nodes import ANY, NONE
from phenotype_lib.criteria.windows import is_empty

DOMAINS = {
    "ConditionOccurrence": "condition",
    "ProcedureOccurrence": "procedure",
    "DrugExposure": "drug",
    "DeviceExposure": "device",
    "Measurement": "measurement",
    "Observation": "observation",
    "Specimen": "specimen",
    "VisitOccurrence": "visit",
    "VisitDetail": "visit_detail",
    "ConditionEra": "condition_era",
    "DrugEra": "drug_era",
    "DoseEra": "dose_era",
    "Death": "death",
    "ObservationPeriod": "observation_period",
}
NUMBERS = {
    "ValueAsNumber": "value",
    "DoseValue": "value",
    "RangeLow": "low",
    "RangeHigh": "high",
    "RangeLowRatio": "value_over_low",
    "RangeHighRatio": "value_over_high",
    "DaysSupply": "supply",
    "Quantity": "quantity",
    "OccurrenceCount": "quantity",
    **dict.fromkeys(("VisitLength", "VisitDetailLength", "EraLength", "PeriodLength"), "length"),
}
TEXTS = {
    "Unit": "unit",
    "ValueAsConcept": "result",
    "VisitType": "visit_type",
    "ProviderSpecialty": "specialty",
}
SEXES = {8507: "M", 8532: "F"}
UNITS = {None: "codes", "DOMAIN_CONCEPT": "codes", "START_DATE": "days", "VISIT_ID": "visits"}
_BOUNDS = {"lt": "below", "lte": "most", "gt": "above", "gte": "least"}
_DATES = {
    f"{of}{end.title()}Date": end
    for of in ("Occurrence", "Era", "Period", "VisitDetail")
    for end in ("start", "end")
}
_NEVER, _EVER = Count(Events(())), Count(Events(()), 0, 0)


class Concepts(Protocol):
    def codes_of(self, expression: Json) -> tuple[str, ...]:
        """The codes that a concept set resolves to."""

    def text_of(self, concept_id: int) -> str:
        """A unit, a result, a type or a specialty, as ingest stores it."""


class UnsupportedError(PhenoloopError):
    """Names the part of a definition that cannot be run exactly."""


def translate(expression: Json, name: str, concepts: Concepts) -> CohortDefinition:
    return _Translator(expression, concepts).cohort(name)


class _Translator:
    def __init__(self, expression: Json, concepts: Concepts) -> None:
        self.expression, self.concepts = expression, concepts
        self.sets = {each["id"]: each for each in expression["ConceptSets"]}
        self._codes: dict[int, tuple[str, ...]] = {}

    def cohort(self, name: str) -> CohortDefinition:
        said, primary = self.expression, self.expression["PrimaryCriteria"]
        window = primary["ObservationWindow"]
        having: list[Criterion] = [Observed(window["PriorDays"], window["PostDays"])]
        include = [
            replace(self.group(rule["expression"]) or _EVER, name=rule.get("name") or "")
            for rule in said.get("InclusionRules") or ()
        ]
        pick = primary["PrimaryCriteriaLimit"]["Type"].lower()
        if said.get("AdditionalCriteria") is not None:
            further = [self.group(said["AdditionalCriteria"]) or _EVER]
            if pick == "all":  # the limit on qualified events then picks among those that meet it
                having, pick = having + further, said["QualifiedLimit"]["Type"].lower()
            else:
                include = further + include
        entries = [self.counted(each) for each in primary["CriteriaList"]]
        entries = [_having(each, *having) for each in entries]
        match = entries[0] if len(entries) == 1 else Group(tuple(entries), *ANY)
        index = Index(pick, match, keep=said["ExpressionLimit"]["Type"].lower())
        return CohortDefinition(
            name, "", index, include=tuple(include), allow_future=True, exit=self.exit()
        )

    def exit(self) -> Exit:
        said = self.expression
        if any((said.get("CensorWindow") or {}).values()):
            raise UnsupportedError("CensorWindow")
        censor = tuple(self.counted(each).events for each in said.get("CensoringCriteria") or ())
        exit = Exit(censor=censor, merge_gap=(said.get("CollapseSettings") or {}).get("EraPad", 0))
        strategy = said.get("EndStrategy") or {}
        if offset := strategy.get("DateOffset"):
            after = offset["DateField"].lower().removesuffix("date")
            return replace(exit, after=after, days=offset["Offset"])
        if era := strategy.get("CustomEra"):
            if era.get("DaysSupplyOverride") is not None:
                raise UnsupportedError("DaysSupplyOverride")
            codes = self.codes(era["DrugCodesetId"])
            drugs = Events(codes, standard_only=True, domain="drug", lasts=1)
            exposure = drugs, Events((), any_code=True, source=codes, domain="drug", lasts=1)
            gap, days = era["GapDays"], era["Offset"]
            return replace(exit, after="exposure", exposure=exposure, gap=gap, days=days)
        return exit

    def codes(self, number: int) -> tuple[str, ...]:
        if number not in self._codes:
            chosen = self.sets.get(number)
            self._codes[number] = self.concepts.codes_of(chosen["expression"]) if chosen else ()
        return self._codes[number]

    def group(self, group: Json | None) -> Criterion | None:
        """None for one that is empty, which everyone meets."""
        group = group or {}
        parts = (
            *map(self.correlated, group.get("CriteriaList") or ()),
            *map(self.demographic, group.get("DemographicCriteriaList") or ()),
            *(self.group(inner) or _EVER for inner in group.get("Groups") or ()),
        )
        if not parts:
            return None
        kind, number = group["Type"].upper(), group.get("Count")
        if kind in ("ALL", "ANY"):
            return parts[0] if len(parts) == 1 else Group(parts, 1 if kind == "ANY" else None)
        if kind == "AT_MOST":
            return Group(parts, 0, number)
        return Group(parts, number) if (number or 0) <= len(parts) else _NEVER

    def demographic(self, said: Json) -> Criterion:
        parts = tuple(_about_the_anchor(key, value) for key, value in _given(said))
        return parts[0] if len(parts) == 1 else Group(parts or (_EVER,))

    def correlated(self, item: Json) -> Criterion:
        count, occurrence = self.counted(item["Criteria"]), item["Occurrence"]
        number, in_period = occurrence["Count"], not item.get("IgnoreObservationPeriod")
        least, most = [(number, number), (0, number), (number, None)][occurrence["Type"]]
        windows = list(_windows(item, in_period=in_period))
        if (least, most) == (0, None):
            return _EVER
        if None in windows:
            return _NEVER if least else _EVER
        plain = next((w for w in windows if w and (w.anchor, w.on) == ("start", "start")), None)
        return replace(
            count,
            least=least,
            most=most,
            unit=UNITS[occurrence.get("CountColumn")] if occurrence.get("IsDistinct") else "events",
            days=plain.days if plain else ALWAYS,
            windows=tuple(each for each in windows if each and each is not plain),
            same_visit=bool(item.get("RestrictVisit")),
            same_period=in_period,
        )

    def counted(self, criterion: Json) -> Count:
        """At least one of its events, under the name of its concept set."""
        [(kind, said)] = criterion.items()
        if kind not in DOMAINS:
            raise UnsupportedError(f"{kind} criteria")
        fields: Json = {"codes": (), "any_code": True, "domain": DOMAINS[kind], "lasts": 1}
        where: list[Between | OneOf] = []
        having: list[Criterion] = []
        for key, value in _given(said):
            if key == "CodesetId":
                fields |= {"codes": self.codes(value), "any_code": False, "standard_only": True}
            elif key.endswith("SourceConcept"):
                fields["source"] = self.codes(value)
            elif key == "First":
                fields["first_ever"] = True
            elif key in NUMBERS:
                where.append(_between(NUMBERS[key], value))
            elif key.endswith("Type") and (key != "VisitType" or kind == "VisitOccurrence"):
                where.append(self.one_of("record_type", value, bool(said.get(f"{key}Exclude"))))
            elif key in TEXTS:
                where.append(self.one_of(TEXTS[key], value))
            elif key == "CorrelatedCriteria":
                having += [Observed(), inner] if (inner := self.group(value)) else []
            elif not key.endswith("TypeExclude"):
                having.insert(0, _about_the_anchor(key, value))
        name = self.sets.get(said.get("CodesetId"), {}).get("name", "")
        return Count(Events(**fields, where=tuple(where), having=tuple(having)), name=name)

    def one_of(self, field: str, concepts: list[Json], outside: bool = False) -> OneOf:
        texts = (self.concepts.text_of(each["CONCEPT_ID"]) for each in concepts)
        return OneOf(field, tuple(texts), outside)


def _given(said: Json) -> Iterator[tuple[str, Any]]:
    return (
        (k, v) for k, v in said.items() if v is not None and v is not False and v not in ([], {})
    )


def _having(count: Count, *more: Criterion) -> Count:
    own = (each for each in count.events.having if each != Observed())
    return replace(count, events=replace(count.events, having=(*more[:1], *own, *more[1:])))


def _windows(item: Json, *, in_period: bool) -> Iterator[Window | None]:
    """None for a window that ends before it starts."""
    for key in ("StartWindow", "EndWindow"):
        if not (window := item.get(key)):
            continue
        ends = window["Start"], window["End"]
        first, last = (None if e.get("Days") is None else e["Days"] * e["Coeff"] for e in ends)
        opens_late = first is None and ends[0]["Coeff"] > 0
        if in_period and (opens_late or (last is None and ends[1]["Coeff"] < 0)):
            raise UnsupportedError(
                f"a {key} that starts with all days after, or ends with all before"
            )
        on_end = window.get("UseEventEnd")
        on = "end" if (key == "EndWindow" if on_end is None else on_end) else "start"
        anchor = "end" if window.get("UseIndexEnd") else "start"
        yield None if is_empty((first, last)) else Window((first, last), anchor, on)


def _between(field: str, said: Json) -> Between:
    """Circe writes a number to four decimals."""
    op, value = said["Op"], round(said["Value"], 4)
    if op in _BOUNDS:
        return Between(field, **{_BOUNDS[op]: value})
    most = round(said["Extent"], 4) if op.endswith("bt") else value
    return Between(field, value, most, outside=op.startswith("!"))


def _about_the_anchor(key: str, said: Any) -> Criterion:
    if key == "Gender" and all(each["CONCEPT_ID"] in SEXES for each in said):
        return Group(tuple(Sex(SEXES[each["CONCEPT_ID"]]) for each in said), *ANY)
    if key in ("Age", "AgeAtStart"):
        ends = _ends(said, int, 1)
        inside: Criterion = _NEVER if is_empty(ends) else Age(*ends, by_year=True)
    elif key in _DATES:
        ends = _ends(said, datetime.date.fromisoformat, datetime.timedelta(1))
        inside = _NEVER if is_empty(ends) else Dates(*ends, _DATES[key])
    else:
        raise UnsupportedError(key)
    return Group((inside,), *NONE) if said["Op"].startswith("!") else inside


def _ends(said: Json, read: Any, step: Any) -> tuple[Any, Any]:
    value, op = read(said["Value"]), said["Op"].removeprefix("!")
    if op in ("eq", "bt"):
        return value, read(said["Extent"]) if op == "bt" else value
    value += {"lt": -step, "gt": step}.get(op, step * 0)
    return (None, value) if op.startswith("l") else (value, None)
