"""Translates an ATLAS cohort definition into criteria, with the meaning of Circe's SQL."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Protocol

from phenotype_lib.core.errors import PhenoloopError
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
from phenotype_lib.interchange.atlas_keys import (
    DATES,
    DOMAINS,
    KEYS,
    NUMBERS,
    SEXES,
    TEXTS,
    UNITS,
    UnsupportedError,
)
from phenotype_lib.interchange.atlas_values import (
    an_object,
    between,
    choice,
    day,
    ends_of,
    flag,
    objects,
    whole,
)

_NEVER, _EVER = Count(Events(())), Count(Events(()), 0, 0)


class Concepts(Protocol):
    def codes_of(self, expression: Mapping[str, object]) -> tuple[str, ...]:
        """The codes that a concept set resolves to."""

    def text_of(self, concept_id: int) -> str:
        """A unit, a result, a type or a specialty, as ingest stores it."""


def translate(expression: Mapping[str, object], name: str, concepts: Concepts) -> CohortDefinition:
    try:
        return _Translator(expression, concepts).cohort(name)
    except KeyError as error:
        fault = f"the key {error} is missing"
    except ValueError as error:
        fault = str(error)
    except TypeError:
        fault = "a list, an object or a value stands where another is expected"
    except RecursionError:
        fault = "its groups are nested too deeply"
    raise PhenoloopError(f"{name} is not an ATLAS cohort definition: {fault}. Export it again.")


class _Translator:
    def __init__(self, expression: Mapping[str, object], concepts: Concepts) -> None:
        self.expression, self.concepts = expression, concepts
        sets = objects(expression["ConceptSets"])
        self.sets = {whole(each, "id"): each for each in sets}
        if len(self.sets) < len(sets):
            raise ValueError("two concept sets have one id")
        self._codes: dict[int, tuple[str, ...]] = {}

    def cohort(self, name: str) -> CohortDefinition:
        said, primary = self.expression, an_object(self.expression["PrimaryCriteria"])
        window = an_object(primary["ObservationWindow"])
        having: list[Criterion] = [Observed(whole(window, "PriorDays"), whole(window, "PostDays"))]
        include = [
            replace(self.group(rule["expression"]) or _EVER, name=str(rule.get("name") or ""))
            for rule in _list(said, "InclusionRules")
        ]
        pick = _limit(primary, "PrimaryCriteriaLimit")
        if said.get("AdditionalCriteria") is not None:
            further = [self.group(said["AdditionalCriteria"]) or _EVER]
            if pick == "all":  # the limit on qualified events then picks among those that meet it
                having, pick = having + further, _limit(said, "QualifiedLimit")
            else:
                include = further + include
        entries = [self.counted(each) for each in objects(primary["CriteriaList"])]
        if not entries:
            raise ValueError("it has no entry event")
        is_limited = _limit(primary, "PrimaryCriteriaLimit") != "all" and len(entries) > 1
        if is_limited and any(each.events.starts_on for each in entries):
            # Circe orders these by their periods' own starts, and so leaves the choice open.
            raise UnsupportedError("a limit on entries of which one has a UserDefinedPeriod")
        entries = [_having(each, *having) for each in entries]
        match = entries[0] if len(entries) == 1 else Group(tuple(entries), *ANY)
        index = Index(pick, match, keep=_limit(said, "ExpressionLimit"))
        return CohortDefinition(
            name,
            "",
            index,
            include=tuple(include),
            exit=self.exit(),
            allow_future=True,
            allow_single_icd_era=True,
        )

    def exit(self) -> Exit:
        said = self.expression
        censor = tuple(self.counted(each).events for each in _list(said, "CensoringCriteria"))
        exit = Exit(censor=censor, merge_gap=whole(_part(said, "CollapseSettings"), "EraPad", 0))
        if any(window := _period(said, "CensorWindow")):
            exit = replace(exit, within=Dates(*window))
        for kind, strategy in _part(said, "EndStrategy").items():
            how = an_object(strategy)
            exit = replace(exit, days=whole(how, "Offset", 0))
            if kind == "DateOffset":
                field = choice(how, "DateField", ("startdate", "enddate"), "startdate")
                return replace(exit, after=field.removesuffix("date"))
            if kind != "CustomEra":
                raise UnsupportedError(f"the end strategy {kind}")
            codes = self.codes(whole(how, "DrugCodesetId"))
            drugs = Events(codes, standard_only=True, domain="drug", lasts=1)
            exposure = drugs, Events((), any_code=True, source=codes, domain="drug", lasts=1)
            exit = replace(exit, after="exposure", exposure=exposure, gap=whole(how, "GapDays", 0))
            if how.get("DaysSupplyOverride") is not None:
                return replace(exit, exposure_days=whole(how, "DaysSupplyOverride"))
        return exit

    def codes(self, number: int) -> tuple[str, ...]:
        if number not in self._codes:
            expression = self.sets[number]["expression"] if number in self.sets else {"items": []}
            self._codes[number] = self.concepts.codes_of(an_object(expression))
        return self._codes[number]

    def group(self, said: object) -> Criterion | None:
        """None for one that is empty, which everyone meets."""
        group = an_object(said or {})
        parts = (
            *map(self.correlated, _list(group, "CriteriaList")),
            *map(self.demographic, _list(group, "DemographicCriteriaList")),
            *(self.group(inner) or _EVER for inner in _list(group, "Groups")),
        )
        if not parts:
            return None
        kind = choice(group, "Type", ("all", "any", "at_least", "at_most"))
        if kind in ("all", "any"):
            return parts[0] if len(parts) == 1 else Group(parts, 1 if kind == "any" else None)
        number = whole(group, "Count")
        if kind == "at_most":
            return Group(parts, 0, number)
        return Group(parts, number) if number <= len(parts) else _NEVER

    def demographic(self, said: Mapping[str, object]) -> Criterion:
        parts = tuple(_about_the_anchor(key, value) for key, value in _given(said, "Demographic"))
        return parts[0] if len(parts) == 1 else Group(parts or (_EVER,))

    def correlated(self, item: Mapping[str, object]) -> Criterion:
        count, occurrence = self.counted(an_object(item["Criteria"])), an_object(item["Occurrence"])
        number, in_period = whole(occurrence, "Count", 0), not flag(item, "IgnoreObservationPeriod")
        needs = {"0": (number, number), "1": (0, number), "2": (number, None)}
        least, most = needs[choice(occurrence, "Type", needs)]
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
            unit=_unit(occurrence, count.events),
            days=plain.days if plain else ALWAYS,
            windows=tuple(each for each in windows if each and each is not plain),
            same_visit=flag(item, "RestrictVisit"),
            same_period=in_period,
        )

    def counted(self, criterion: Mapping[str, object]) -> Count:
        """At least one of its events, under the name of its concept set."""
        if len(criterion) != 1:
            raise ValueError("a criterion names no single kind of event")
        [kind] = criterion
        if kind not in DOMAINS:
            raise UnsupportedError(f"{kind} criteria")
        said = an_object(criterion[kind])
        events, name = Events((), any_code=True, domain=DOMAINS[kind], lasts=1), ""
        where: list[Between | OneOf] = []
        having: list[Criterion] = []
        for key, value in _given(said, kind):
            if key == "CodesetId":
                number = whole(said, key)
                codes, name = self.codes(number), str(self.sets.get(number, {}).get("name") or "")
                events = replace(events, codes=codes, any_code=False, standard_only=True)
            elif key.endswith("SourceConcept"):
                events = replace(events, source=self.codes(whole(said, key)))
            elif key == "First":
                events = replace(events, first_ever=flag(said, key))
            elif key == "UserDefinedPeriod":
                first, last = _period(said, key)
                events = replace(events, starts_on=first, ends_on=last)
            elif key in NUMBERS:
                where.append(between(key, an_object(value)))
            elif key.endswith("Type") and (key != "VisitType" or kind == "VisitOccurrence"):
                where.append(self.one_of("record_type", value, flag(said, f"{key}Exclude")))
            elif key in TEXTS:
                where.append(self.one_of(TEXTS[key], value))
            elif key == "CorrelatedCriteria":
                having += [Observed(), inner] if (inner := self.group(value)) else []
            else:
                having.insert(0, _about_the_anchor(key, value))
        return Count(replace(events, where=tuple(where), having=tuple(having)), name=name)

    def one_of(self, field: str, concepts: object, outside: bool = False) -> OneOf:
        ids = _concept_ids(concepts)
        if 0 in ids and field != "record_type":
            raise UnsupportedError(f"the concept 0 as an event's {field.replace('_', ' ')}")
        return OneOf(field, tuple(map(self.concepts.text_of, ids)), outside)


def _part(said: Mapping[str, object], key: str) -> Mapping[str, object]:
    return an_object(said.get(key) or {})


def _list(said: Mapping[str, object], key: str) -> list[Mapping[str, object]]:
    return objects(said.get(key) or [])


def _concept_ids(concepts: object) -> list[int]:
    return [whole(each, "CONCEPT_ID", most=2**63 - 1) for each in objects(concepts)]


def _given(said: Mapping[str, object], kind: str) -> Iterator[tuple[str, object]]:
    for key, value in said.items():
        if value is None or value is False or value in ([], {}) or key.endswith("TypeExclude"):
            continue
        if key not in KEYS[kind]:
            raise UnsupportedError(f"{key} in {kind} criteria")
        if (key in DATES or key == "AgeAtStart") and any(_period(said, "UserDefinedPeriod")):
            raise UnsupportedError(f"{key} beside a UserDefinedPeriod")
        yield key, value


def _limit(said: Mapping[str, object], key: str) -> str:
    return choice(_part(said, key), "Type", ("first", "last", "all"), "first")


def _period(said: Mapping[str, object], key: str) -> tuple[date | None, date | None]:
    first, last = (_part(said, key).get(end) for end in ("StartDate", "EndDate"))
    return day(first) if first else None, day(last) if last else None


def _unit(occurrence: Mapping[str, object], events: Events) -> str:
    if not flag(occurrence, "IsDistinct"):
        return "events"
    column = str(occurrence.get("CountColumn") or "DOMAIN_CONCEPT")
    is_uncoded = events.domain in ("death", "observation_period") and column == "DOMAIN_CONCEPT"
    if column not in UNITS or is_uncoded:
        raise UnsupportedError(f"a count of distinct {column} in {events.domain} events")
    return UNITS[column]


def _having(count: Count, *more: Criterion) -> Count:
    own = (each for each in count.events.having if each != Observed())
    return replace(count, events=replace(count.events, having=(*more[:1], *own, *more[1:])))


def _windows(item: Mapping[str, object], *, in_period: bool) -> Iterator[Window | None]:
    """None for a window that ends before it starts."""
    for key in ("StartWindow", "EndWindow"):
        if not (window := _part(item, key)):
            continue
        ends = an_object(window["Start"]), an_object(window["End"])
        signs = [whole(end, "Coeff", most=1) for end in ends]
        first, last = (
            None if end.get("Days") is None else whole(end, "Days") * sign
            for end, sign in zip(ends, signs, strict=True)
        )
        if in_period and ((first is None and signs[0] != -1) or (last is None and signs[1] == -1)):
            raise UnsupportedError(
                f"a {key} that starts with all days after, or ends with all before"
            )
        on = "end" if flag(window, "UseEventEnd", default=key == "EndWindow") else "start"
        anchor = "end" if flag(window, "UseIndexEnd") else "start"
        yield None if is_empty((first, last)) else Window((first, last), anchor, on)


def _about_the_anchor(key: str, said: object) -> Criterion:
    if key == "Gender":
        ids = _concept_ids(said)
        if not SEXES.keys() >= set(ids):
            raise UnsupportedError("a Gender other than female and male")
        return Group(tuple(Sex(SEXES[each]) for each in ids), *ANY)
    if key in DATES:
        ends, outside = ends_of(an_object(said), lambda range_, end: day(range_[end]), timedelta(1))
        inside: Criterion = _NEVER if is_empty(ends) else Dates(*ends, DATES[key])
    else:
        ends, outside = ends_of(an_object(said), whole, 1)
        inside = _NEVER if is_empty(ends) else Age(*ends, by_year=True)
    return Group((inside,), *NONE) if outside else inside
