"""Writes nodes as the document that a user would, so that parsing it gives the same hash."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace

import yaml

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.json_types import JsonObject, JsonValue, date_text
from phenotype_lib.criteria import cohort_parser
from phenotype_lib.criteria.cohorts import (
    TIME_TO_EVENT,
    CohortDefinition,
    Exit,
    Index,
    Outcome,
    PatientFile,
)
from phenotype_lib.criteria.events import Between, Events, OneOf, visit_words
from phenotype_lib.criteria.filter_parser import ANY_UNIT, BOUND_KEYS, NUMBER_KEYS, TEXT_KEYS, WORDS
from phenotype_lib.criteria.nodes import (
    ALL,
    ANY,
    NONE,
    Age,
    Count,
    Criterion,
    Dates,
    Group,
    Observed,
    Sex,
    key_of,
)
from phenotype_lib.criteria.parser import NO_CODES, WINDOW_KEYS, Lookup
from phenotype_lib.criteria.windows import ALWAYS, UP_TO_INDEX

_FILTER_KEYS = {field: key for key, field in (NUMBER_KEYS | TEXT_KEYS).items()}
_WINDOW_KEYS = {ends: key for key, ends in WINDOW_KEYS.items()}
_WORDS = {tests: (key, word) for key, each in WORDS.items() for word, tests in each.items()}
_ENTRIES = {entry: key for key, entry in cohort_parser.ENTRIES.items()}


def document_of(node: Criterion | CohortDefinition, lookup: Lookup | None = None) -> JsonObject:
    """A library version that `lookup` knows is written by name, and any other in full."""
    writer = _Writer(lookup)
    return writer.cohort(node) if isinstance(node, CohortDefinition) else writer.rule(node)


def yaml_of(node: Criterion | CohortDefinition) -> str:
    return yaml_text(document_of(node))


def yaml_text(document: Mapping[str, object]) -> str:
    return yaml.dump(
        document,
        None,
        yaml.CSafeDumper,
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
    )


class _Writer:
    def __init__(self, lookup: Lookup | None) -> None:
        self.lookup = lookup

    def cohort(self, cohort: CohortDefinition) -> JsonObject:
        indexed = bool(cohort.index)
        days = cohort_parser.BEFORE_INDEX if indexed else ALWAYS
        features = _unless(days=(list(cohort.days), list(days)))
        features |= _unless(min_patients=(cohort.min_patients, cohort_parser.MIN_PATIENTS))
        features |= _given(min_prevalence=cohort.min_prevalence, covariates=[*cohort.covariates])
        features |= _given(codes=cohort.matrix_codes)
        history = cohort.prior_observation, cohort_parser.PRIOR_OBSERVATION * indexed
        return (
            _given(name=cohort.name, dataset=cohort.dataset)
            | _given(index=self.index(cohort.index) if cohort.index else None)
            | _unless(prior_observation=history)
            | _given(
                required_follow_up=cohort.required_follow_up,
                include=self.rules(cohort.include, has_default=indexed),
                exclude=self.rules(cohort.exclude, has_default=indexed),
                exit=(self.exit(cohort.exit) or cohort_parser.END_OF_OBSERVATION)
                if cohort.exit
                else None,
                features=features,
                outcome=self.outcome(cohort.outcome) if cohort.outcome else None,
                allow_future=cohort.allow_future,
                allow_single_icd_era=cohort.allow_single_icd_era,
            )
        )

    def index(self, index: Index) -> JsonObject:
        if index.table:
            return _table(index.table)
        if not index.match:
            return _given(date=str(index.date), rolling=index.rolling)
        key = _ENTRIES.get((index.pick, index.keep))
        said = {key or _ENTRIES[index.pick, "all"]: self.rule(index.match)}
        at = index.on != "start" and index.on
        return said | _given(washout=index.washout, at=at, keep=not key and index.keep)

    def exit(self, exit: Exit) -> JsonObject:
        said: JsonObject = (
            {"exposure": list(map(self.events, exit.exposure))} if exit.exposure else {}
        )
        said |= _given(gap=exit.gap, after=exit.after == "end" and "end")
        said |= {"days": exit.days} if exit.days or exit.after == "start" else {}
        said |= _given(censor=list(map(self.events, exit.censor)), merge_gap=exit.merge_gap)
        said |= _about_the_anchor(exit.within) if exit.within else {}
        merges = exit.merge_gap is not None
        return said | _unless(exposure_days=(exit.exposure_days, None), merge=(merges, True))

    def outcome(self, outcome: Outcome) -> JsonObject:
        said: JsonObject = _table(outcome.table) if outcome.table else {"death": True}
        if outcome.match:
            said = self.rule(outcome.match)
            said = said if said.keys() <= {"codes", "concept"} else {"rule": said}
        said |= _given(days=outcome.days and list(outcome.days))
        if outcome.horizon:
            said |= {"type": TIME_TO_EVENT, "horizon": outcome.horizon}
        said |= _unless(prior=(outcome.prior or "exclude", "exclude"))
        return said | _unless(follow_up=(outcome.follow_up or "period", "period"))

    def rules(self, parts: Iterable[Criterion], *, has_default: bool = False) -> list[JsonObject]:
        return [self.rule(part, has_default=has_default) for part in parts]

    def rule(self, node: Criterion, *, has_default: bool = False) -> JsonObject:
        """With `has_default`, the parser gives a count that has no window one up to the index."""
        if isinstance(node, Count | Group) and (said := self.reference(node, has_default)):
            return _given(name=node.name) | said
        said = _given(name=node.name or node.label)
        match node:
            case Count():
                return said | self.events(node.events) | _counting(node, None, has_default)
            case Group():
                inherits = has_default and node.days == ALWAYS
                return said | self.group(node, inherits) | _unless(days=([*node.days], [*ALWAYS]))
        return said | _about_the_anchor(node)

    def reference(self, node: Count | Group, has_default: bool) -> JsonObject | None:
        known = None
        with suppress(PhenoloopError):
            known = self.lookup(node.label) if self.lookup and node.label else None
        if isinstance(node, Count) and isinstance(known, Count) and known.events == node.events:
            return {"concept": node.label} | _counting(node, known, has_default)
        if not isinstance(known, Group) or node not in (known, replace(known, days=node.days)):
            return None
        if node.days == known.days and not (has_default and node.days == ALWAYS):
            return {"concept": node.label}
        return {"concept": node.label, "days": [*node.days]} if known.days == ALWAYS else None

    def group(self, group: Group, has_default: bool) -> JsonObject:
        if group.needs != ALL:
            parts = self.rules(group.parts, has_default=has_default)
            if group.needs in (ANY, NONE):
                return {"any" if group.least else "none": parts}
            least = group.least if group.least or group.most is None else None
            return _unless(at_least=(least, None), at_most=(group.most, None)) | {"of": parts}
        said: JsonObject = {}
        for part in group.parts:  # the first of a kind takes its own key, as it does in the hash
            written = self.rule(part, has_default=has_default)
            if key_of(part) in (None, *said):
                _append(said, "all", written)
            else:
                said |= written
        return said

    def events(self, events: Events) -> JsonObject:
        said: JsonObject = {}
        if not events.any_code:
            said["standard_codes" if events.standard_only else "codes"] = _codes(events.codes)
        said |= _given(
            source_codes=events.source is not None and _codes(events.source),
            without=list(events.without),
            domain=events.domain,
            first_ever=events.first_ever,
            starts_on=date_text(events.starts_on),
            ends_on=date_text(events.ends_on),
        )
        _spread(said, "where", map(_filter, events.where))
        dates = (each for each in events.having if isinstance(each, Dates) and not each.name)
        lifted = {each.on: each for each in dates}.values()
        for each in lifted:
            said |= _about_the_anchor(each)
        having = self.rules(part for part in events.having if part not in lifted)
        return said | _given(default_length=events.lasts, having=having)


def _counting(count: Count, known: Count | None, has_default: bool) -> JsonObject:
    least = 0 if count.most is not None else known.least if known else 1
    said = _unless(min_count=(count.least, least), max_count=(count.most, None))
    said |= _unless(unit=(count.unit, known.unit if known else "days"))
    if count.days != (UP_TO_INDEX if has_default and not count.windows else ALWAYS):
        said["days"] = list(count.days)
    windows = ((_WINDOW_KEYS[each.anchor, each.on], list(each.days)) for each in count.windows)
    _spread(said, "windows", windows, taken="days")
    return said | _given(same_visit=count.same_visit, same_period=count.same_period)


def _spread(
    said: JsonObject, rest: str, pairs: Iterable[tuple[str, JsonValue]], taken: str = ""
) -> None:
    """A key that is there already goes in the list under `rest`."""
    for key, value in pairs:
        if key in (taken, *said):
            _append(said, rest, {key: value})
        else:
            said[key] = value


def _append(said: JsonObject, key: str, item: JsonValue) -> None:
    if isinstance(items := said.setdefault(key, []), list):
        items.append(item)


def _about_the_anchor(node: Age | Sex | Dates | Observed) -> JsonObject:
    match node:
        case Age(least, most, by_year):
            return {"age_by_year" if by_year else "age": [least, most]}
        case Sex(sex):
            return {"sex": sex}
        case Dates(first, last, on):
            days = [date_text(first), date_text(last)]
            return {"dates" if on == "start" else "end_dates": days}
        case Observed(before, after):
            return {"observed": _given(before=before, after=after) or True}


def _filter(test: Between | OneOf) -> tuple[str, JsonValue]:
    key = _FILTER_KEYS[test.field]
    if isinstance(test, OneOf):
        is_typed = key == "visit_type"
        is_plain = test.values and (not is_typed or all(":" in each for each in test.values))
        words = visit_words(test.values) if is_typed else list(test.values)
        said = words if is_plain else {"text": list(test.values)}
        return key, {"not": said} if test.outside else said
    if (test,) in _WORDS:
        return _WORDS[(test,)]
    bounds = list(map(_bounds, (test, *test.otherwise)))
    return key, bounds if test.otherwise else bounds[0]


def _bounds(test: Between) -> JsonObject | str:
    given = {key: getattr(test, field) for key, field in BOUND_KEYS.items()}
    said: JsonObject = {
        k: int(v) if v.is_integer() else v for k, v in given.items() if v is not None
    }
    if len(said) == 1 and not test.outside and (test.unit or test.field != "value"):
        [(key, bound)] = said.items()
        if "e" not in str(bound):
            return f"{key.replace('_', ' ')} {bound} {test.unit or ''}".strip()
    unit = test.field == "value" and (test.unit or ANY_UNIT)
    return said | _given(unit=unit, outside=test.outside)


def _table(table: PatientFile) -> JsonObject:
    said = _given(**{field.name: getattr(table, field.name) for field in fields(table)})
    return {"table": str(said.pop("path"))} | said


def _codes(codes: tuple[str, ...]) -> list[str] | str:
    return list(codes) or NO_CODES


def _given(**values: JsonValue) -> JsonObject:
    return {key: value for key, value in values.items() if value}


def _unless(**pairs: tuple[JsonValue, JsonValue]) -> JsonObject:
    """Each value that is not the default beside it."""
    return {key: value for key, (value, default) in pairs.items() if value != default}
