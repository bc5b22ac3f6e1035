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
    model_validator,
)

from phenotype_lib.core.codes import parse_entry
from phenotype_lib.core.documents import Document, Items, MistakeError, choice
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import Json
from phenotype_lib.criteria.nodes import (
    MAX_THRESHOLD,
    SEXES,
    UNITS,
    Count,
    Criterion,
    Group,
    Phenotype,
)
from phenotype_lib.criteria.trees import has_empty_window, walk, with_default_window
from phenotype_lib.criteria.windows import ALWAYS, Days, Range, is_empty

Lookup = Callable[[str], Phenotype]
"""From `NAME` or `NAME@V` to that version's definition, labelled `NAME@V`. `parse` takes it."""

MAX_DAYS = 250_000
MAX_DEPTH = 20
MAX_PARTS = 1_000
GROUPS = ("all", "any", "none")
SUBJECTS = ("codes", "concept", *GROUPS, "age", "sex")
COUNTING = ("min_count", "max_count", "unit")


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise MistakeError("must be [first, last], with null for an open end.")
    return given


def _ordered(ends: Range) -> Range:
    if is_empty(ends):
        raise MistakeError("ends before it starts. Write [first, last].")
    if max(abs(end or 0) for end in ends) > MAX_DAYS:
        raise MistakeError(f"reaches beyond {MAX_DAYS:,}. Write null for an open end.")
    return ends


def _code(text: Any) -> str:
    if not isinstance(text, str):
        raise MistakeError("must be SYSTEM:code, with no space after the colon.")
    try:
        return parse_entry(text)
    except PhenoloopError as error:
        raise MistakeError(f"is not a code. {error}") from None


def _reference(name: Any, info: ValidationInfo) -> Phenotype:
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
    Items[Annotated[str, PlainValidator(_code)]], _at_least_one("code, such as [ICD9CM:311]")
]
Reference = Annotated[Any, PlainValidator(_reference)]
Rules = Annotated[Items["RuleKeys"], _at_least_one("rule")]


class EventKeys(Document):
    codes: Codes = ()
    concept: Reference = None

    def subject(self) -> Phenotype:
        return Count.of(self.codes) if self.one_of("codes", "concept") == "codes" else self.concept

    def match(self) -> Count:
        """The events of an index or an outcome."""
        if isinstance(subject := self.subject(), Group):
            problem = f"is the rule {subject.label}, which has no date. Name a concept."
            raise MistakeError(problem, "concept")
        return subject


class RuleKeys(EventKeys):
    """Every key that is given must hold. A bare name stands for `{concept: NAME}`."""

    all: Rules = ()
    any: Rules = ()
    none: Rules = ()
    age: Ages = ALWAYS
    sex: Annotated[str, choice(*SEXES, "female", "male")] = ""
    days: Window | None = None
    min_count: Whole | None = None
    max_count: Whole | None = None
    unit: Annotated[str, choice(*UNITS)] = ""
    name: str = ""

    @classmethod
    def long_form(cls, given: Any) -> Any:
        return {"concept": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.given("codes", "concept", *GROUPS):
            if not self.sex and self.age == ALWAYS:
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
        return 1 + max((part._depth() for part in self.all + self.any + self.none), default=0)

    def criterion(self, default: Days = ALWAYS) -> Criterion:
        """`default` is the window of a count that is given none."""
        default, days = (ALWAYS, self.days) if self.days else (default, ALWAYS)
        groups: Json = {
            key: [part.criterion(default) for part in getattr(self, key)] for key in GROUPS
        }
        if self.given("codes", "concept"):
            counted = with_default_window(self._counted(), default)
            is_alone = len(self.given(*SUBJECTS)) == 1
            if is_alone and isinstance(counted, Count | Group) and ALWAYS in (days, counted.days):
                window = counted.days if days == ALWAYS else days
                return replace(counted, days=window, name=self.name)
            groups["all"].insert(0, counted)
        else:
            self.refuse(*COUNTING, because="applies only to `codes` or a `concept`.")
        sex = self.sex[:1].upper()
        return Group.of(**groups, days=days, age=self.age, sex=sex, name=self.name)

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
        return replace(subject, least=least, most=most, unit=self.unit or subject.unit)
