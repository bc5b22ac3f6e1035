"""Reads rules, which are spelled alike in cohort files and in the library."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from phenotype_lib.core.codes import parse_entries
from phenotype_lib.core.documents import Day, Document, Items, MistakeError, choice
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import events
from phenotype_lib.criteria.cohorts import CohortDefinition
from phenotype_lib.criteria.events import DOMAINS, Events
from phenotype_lib.criteria.filter_parser import FilterKeys
from phenotype_lib.criteria.nodes import (
    DISTINCT,
    MAX_THRESHOLD,
    SEXES,
    UNITS,
    Age,
    Count,
    Criterion,
    Dates,
    Group,
    Observed,
    Phenotype,
)
from phenotype_lib.criteria.trees import has_empty_window, is_plain, walk, with_default_window
from phenotype_lib.criteria.windows import ALWAYS, Days, Range, is_empty

Lookup = Callable[[str], Phenotype | CohortDefinition]
"""From `NAME` or `NAME@V` to that version's definition, labelled `NAME@V`. `parse` takes it."""

MAX_DAYS = 250_000
MAX_DEPTH = 20
MAX_PARTS = 1_000
GROUPS = ("all", "any", "none")
LISTS = ("codes", "concept", "standard_codes", "source_codes", "domain")
SUBJECTS = ("codes", "concept", *GROUPS, "age", "sex", "domain", "of", "dates", "observed")
WINDOW_KEYS = {
    "days": ("start", "start"),
    "ends": ("start", "end"),
    "days_from_end": ("end", "start"),
    "ends_from_end": ("end", "end"),
}
"""Each one's `anchor` and `on`."""
_BY_ENDS = tuple(WINDOW_KEYS)[1:]
COUNTING = ("min_count", "max_count", "unit", *_BY_ENDS, "windows", "same_visit", "same_period")
NARROWING = (
    *FilterKeys.__annotations__, "source_codes", "without", "dates", "end_dates", "first_ever",
    "having", "where", "default_length", "starts_on", "ends_on",
)  # fmt: skip
NO_CODES = "none"
"""A list that is empty on purpose, as an imported concept set may be."""


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise MistakeError("must be [first, last], with null for an open end.")
    return given


def _ordered(ends: Range) -> Range:
    if max(abs(end or 0) for end in _in_order(ends)) > MAX_DAYS:
        raise MistakeError(f"reaches beyond {MAX_DAYS:,}. Write null for an open end.")
    return ends


def _entries(text: Any) -> list[str]:
    if not isinstance(text, str):
        raise MistakeError("must be SYSTEM:code, with no space after the colon.")
    try:
        return parse_entries(text)
    except PhenoloopError as error:
        raise MistakeError(f"is not a code. {error}") from None


def _counting(unit: Any) -> Any:
    try:
        return choice(*UNITS, *DISTINCT).func(unit)  # type: ignore[call-arg]
    except MistakeError as error:
        raise MistakeError(f"{error} A value's unit goes inside `value`.") from None


def _in_order(days: tuple[Any, Any]) -> tuple[Any, Any]:
    if is_empty(days):
        raise MistakeError("ends before it starts. Write [first, last].")
    return days


def _phenotype(name: Any, info: ValidationInfo) -> Phenotype:
    if isinstance(found := looked_up(name, info), CohortDefinition):
        raise MistakeError("is a whole cohort. A cohort file takes it as `definition`.")
    return found


def looked_up(name: Any, info: ValidationInfo) -> Phenotype | CohortDefinition:
    if not isinstance(name, str):
        raise MistakeError("must be one value.")
    lookup: Lookup = (info.context or {})["lookup"]
    try:
        return lookup(name)
    except PhenoloopError as error:
        raise MistakeError(f"cannot be used. {error}") from None


def _at_least_one(what: str) -> AfterValidator:
    def filled(items: tuple[Any, ...]) -> tuple[Any, ...]:
        if not items:
            raise MistakeError(f"needs at least one {what}.")
        return items

    return AfterValidator(filled)


Whole = Annotated[int, Field(ge=0, le=MAX_THRESHOLD)]
Window = Annotated[Range, BeforeValidator(_pair), AfterValidator(_ordered)]
Ages = Annotated[
    tuple[Whole | None, Whole | None], BeforeValidator(_pair), AfterValidator(_ordered)
]
Codes = Annotated[
    Items[Annotated[str, PlainValidator(_entries)]],
    AfterValidator(lambda lists: tuple(entry for entries in lists for entry in entries)),
    _at_least_one("code, such as [ICD9CM:311]"),
    WrapValidator(lambda given, checked: () if given == NO_CODES else checked(given)),
]
Calendar = Annotated[
    tuple[Day | None, Day | None], BeforeValidator(_pair), AfterValidator(_in_order)
]
Reference = Annotated[Any, PlainValidator(_phenotype)]
Rules = Annotated[Items["RuleKeys"], _at_least_one("rule")]


class _ObservedKeys(Document):
    before: Whole = 0
    after: Whole = 0

    @classmethod
    def long_form(cls, given: Any) -> Any:
        return {} if str(given).lower() == "true" else given


class _WindowKeys(Document):
    days: Window | None = None
    ends: Window | None = None
    days_from_end: Window | None = None
    ends_from_end: Window | None = None

    def spans(self, *keys: str) -> list[events.Window]:
        return [events.Window(getattr(self, key), *WINDOW_KEYS[key]) for key in self.given(*keys)]


class _CodeKeys(Document):
    codes: Codes = ()
    concept: Reference = None
    standard_codes: Codes = ()
    source_codes: Codes = ()
    without: Codes = ()
    domain: Annotated[str, choice(*DOMAINS)] | None = None


class EventKeys(FilterKeys, _CodeKeys):
    """Which events. Beside a `concept`, the other keys narrow it."""

    dates: Calendar | None = None
    end_dates: Calendar | None = None
    first_ever: bool = False
    having: Rules = ()
    where: Items[FilterKeys] = ()
    default_length: Whole = 0
    starts_on: Day | None = None
    ends_on: Day | None = None

    def subject(self) -> Phenotype:
        lists = self.given("codes", "concept", "standard_codes")
        if len(lists) > 1 or not (lists or self.domain):
            if self.source_codes and not lists:
                raise MistakeError("needs a `domain` beside it, or `codes`.", "source_codes")
            raise MistakeError("needs exactly one of the keys codes, concept.")
        if isinstance(self.concept, Group):
            because = f"does not apply to the rule {self.concept.label}."
            self.refuse(*NARROWING, "domain", because=because)
            return self.concept
        own = self.concept or Count(
            Events(
                self.codes + self.standard_codes,
                any_code=not lists,
                standard_only=lists == ["standard_codes"],
                domain=self.domain,
            )
        )
        return replace(own, events=self._narrowed(own.events))

    def _narrowed(self, own: Events) -> Events:
        tests = (test for keys in (self, *self.where) for test in keys.tests())
        if self.domain != "observation_period":
            self.refuse("starts_on", "ends_on", because="applies only to an observation period.")
        return replace(
            own,
            starts_on=self.starts_on,
            ends_on=self.ends_on,
            without=own.without + self.without,
            source=self.source_codes if self.given("source_codes") else own.source,
            domain=self.domain or own.domain,
            first_ever=self.first_ever or own.first_ever,
            where=(*own.where, *tests),
            having=(*own.having, *(rule.criterion() for rule in self.having), *self.calendar()),
            lasts=self.default_length or own.lasts,
        )

    def calendar(self) -> list[Dates]:
        given = ((self.dates, "start"), (self.end_dates, "end"))
        return [Dates(*days, on) for days, on in given if days]


class RuleKeys(_WindowKeys, EventKeys):
    """Every key that is given must hold. A bare name stands for `{concept: NAME}`."""

    min_count: Whole | None = None
    max_count: Whole | None = None
    unit: Annotated[str, BeforeValidator(_counting)] = ""
    windows: Items[_WindowKeys] = ()
    same_visit: bool = False
    same_period: bool = False
    all: Rules = ()
    any: Rules = ()
    none: Rules = ()
    at_least: Whole | None = None
    at_most: Whole | None = None
    of: Rules = ()
    age: Ages = ALWAYS
    age_by_year: Annotated[Range, BeforeValidator(_pair), AfterValidator(_ordered)] | None = None
    sex: Annotated[str, choice(*SEXES, "female", "male")] = ""
    observed: _ObservedKeys | None = None
    name: str = ""

    @classmethod
    def long_form(cls, given: Any) -> Any:
        return {"concept": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.given(*LISTS, *GROUPS, "of"):
            if not (self.sex or self.age != ALWAYS or self._others(ALWAYS)):
                raise MistakeError(f"needs one of the keys {', '.join(SUBJECTS)}.")
            self.refuse("days", because="has no meaning for age and sex.")
        if self._depth() > MAX_DEPTH:
            raise MistakeError(f"is nested more than {MAX_DEPTH} deep.")
        criterion = self.criterion()
        if sum(isinstance(node, Count) for node in walk(criterion)) > MAX_PARTS:
            raise MistakeError(f"gives the rule more than {MAX_PARTS:,} parts.")
        if has_empty_window(criterion):
            raise MistakeError("holds windows that have no day in common. Check each `days`.")
        return self

    def _depth(self) -> int:
        parts = self.all + self.any + self.none + self.of + self.having
        return 1 + max((part._depth() for part in parts), default=0)

    def criterion(self, default: Days = ALWAYS) -> Criterion:
        """`default` is the window of a count that is given none."""
        default, days = (ALWAYS, self.days) if self.days else (default, ALWAYS)
        groups: dict[str, Any] = {
            key: [part.criterion(default) for part in getattr(self, key)] for key in GROUPS
        }
        own = self._others(default)
        if self.given(*LISTS):
            own.insert(0, with_default_window(self._counted(), default))
        else:
            only_events = (key for key in NARROWING if not key.endswith("dates"))
            self.refuse(*COUNTING, *only_events, because="applies only to `codes` or a `concept`.")
        people: dict[str, Any] = {"age": self.age, "sex": self.sex[:1].upper()}
        first = own[0] if own else None
        if first and len(own) == 1 and not self.given(*GROUPS, *people):
            if days == ALWAYS:
                return replace(first, name=self.name)
            if isinstance(first, Count | Group) and first.days == ALWAYS:
                return replace(first, days=days, name=self.name)
        if isinstance(first, Count) and first.days == ALWAYS and not is_plain(first):
            # As a group's window, `days` would also bound what hangs on the events.
            rest = groups | {"all": own[1:] + groups["all"]}
            parts: list[Criterion] = [replace(first, days=days)]
            parts += [Group.of(**rest, days=days)] if any(rest.values()) else []
            return Group.of(parts, **people, name=self.name)
        groups["all"][:0] = own
        return Group.of(**groups, days=days, **people, name=self.name)

    def _others(self, default: Days) -> list[Criterion]:
        parts: list[Criterion] = [] if self.given(*LISTS) else [*self.calendar()]
        if self.age_by_year:
            parts.append(Age(*self.age_by_year, by_year=True))
        if self.observed:
            parts.append(Observed(self.observed.before, self.observed.after))
        if not self.of:
            self.refuse("at_least", "at_most", because="needs `of`. Events take `min_count`.")
            return parts
        if not self.given("at_least", "at_most"):
            raise MistakeError("needs `at_least` or `at_most` beside it.", "of")
        if (self.at_least or 0) > len(self.of):
            raise MistakeError(f"is more than the {len(self.of)} rules under `of`.", "at_least")
        if is_empty((self.at_least, self.at_most)):
            raise MistakeError("is below at_least.", "at_most")
        choices = tuple(part.criterion(default) for part in self.of)
        return [*parts, Group(choices, self.at_least, self.at_most)]

    def _counted(self) -> Phenotype:
        if isinstance(subject := self.subject(), Group):
            self.refuse(*COUNTING, because=f"does not apply to the rule {subject.label}.")
            return subject
        least, most = self.min_count, self.max_count
        if least is None:
            least = subject.least if most is None else 0
        if most is None and not least:
            raise MistakeError("must be at least 1.", "min_count")
        if most is not None and most < least:
            raise MistakeError("is below min_count.", "max_count")
        further = (span for keys in self.windows for span in keys.spans(*WINDOW_KEYS))
        return replace(
            subject,
            least=least,
            most=most,
            unit=self.unit or subject.unit,
            windows=(*subject.windows, *self.spans(*_BY_ENDS), *further),
            same_visit=self.same_visit or subject.same_visit,
            same_period=self.same_period or subject.same_period,
        )
