"""What a library entry means. Its hash covers this and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.hashing import content_hash

UNITS = ("days", "events")
SEXES = ("F", "M")
GROUPS = ("all", "any", "none")
MAX_THRESHOLD = 1_000_000

Range = tuple[int | None, int | None]
"""Both ends belong to it, and None is open."""

OPEN: Range = (None, None)


@dataclass(frozen=True)
class Concept:
    """Holds for a patient with at least `threshold` distinct days, or events, with its codes.

    >>> Concept(("ICD9CM:311", "ICD9CM:296.20", "ICD9CM:311")).codes
    ('ICD9CM:296.20', 'ICD9CM:311')
    """

    kind: ClassVar[str] = "concept"

    codes: tuple[str, ...]
    threshold: int = 1
    unit: str = "days"
    label: str = field(default="", compare=False)
    """Inside a rule, the `NAME@V` that it was taken from."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", tuple(sorted(set(self.codes))))
        if type(self.threshold) is not int or not 1 <= self.threshold <= MAX_THRESHOLD:
            raise PhenoloopError(f"A threshold is a whole number from 1 to {MAX_THRESHOLD:,}.")
        if self.unit not in UNITS:
            raise PhenoloopError(f"A concept counts days or events, not {self.unit!r}.")

    def to_json(self) -> dict[str, Any]:
        return self._meaning() | ({"label": self.label} if self.label else {})

    @property
    def hash(self) -> str:
        return content_hash(self._meaning())

    def _meaning(self) -> dict[str, Any]:
        codes = list(self.codes)
        return {"kind": self.kind, "codes": codes, "threshold": self.threshold, "unit": self.unit}


@dataclass(frozen=True)
class Rule:
    """Holds when every part of `all` does, some part of `any` (if it has any), and none of `none`.

    Its parts see only events in `days`, counted from the index. `age` is in completed years at
    the index. A patient whose age or sex is unknown does not meet a condition on it.
    """

    kind: ClassVar[str] = "rule"

    all: tuple["Concept | Rule", ...] = ()
    any: tuple["Concept | Rule", ...] = ()
    none: tuple["Concept | Rule", ...] = ()
    days: Range = OPEN
    age: Range = OPEN
    sex: str | None = None
    label: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        for key in (*GROUPS, "days", "age"):
            object.__setattr__(self, key, tuple(getattr(self, key)))
        _check_range("days", self.days)
        _check_range("age", self.age)
        if self.sex not in (None, *SEXES):
            raise PhenoloopError(f"A rule's sex is F or M, not {self.sex!r}.")
        if not self.parts and self.age == OPEN and self.sex is None:
            raise PhenoloopError("A rule needs at least one of: all, any, none, age, sex.")

    @property
    def parts(self) -> tuple["Concept | Rule", ...]:
        return self.all + self.any + self.none

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(sorted({code for part in self.parts for code in part.codes}))

    def walk(self) -> Iterator["Concept | Rule"]:
        """The rule itself and everything inside it."""
        yield self
        for part in self.parts:
            yield from part.walk() if isinstance(part, Rule) else [part]

    def to_json(self) -> dict[str, Any]:
        groups = {key: [part.to_json() for part in getattr(self, key)] for key in GROUPS}
        return self._conditions() | groups | ({"label": self.label} if self.label else {})

    @property
    def hash(self) -> str:
        groups = {key: sorted({part.hash for part in getattr(self, key)}) for key in GROUPS}
        return content_hash(self._conditions() | groups)

    def _conditions(self) -> dict[str, Any]:
        return {"kind": self.kind, "days": list(self.days), "age": list(self.age), "sex": self.sex}


@dataclass(frozen=True)
class ModelDefinition:
    """All that scoring needs, as the JSON of `phenotype_lib.models`.

    It is hashed and published whole, so it holds no count, and nothing about one workspace.
    """

    kind: ClassVar[str] = "model"

    content: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "content": self.content}

    @property
    def hash(self) -> str:
        return content_hash(self.to_json())


Definition = Concept | Rule | ModelDefinition


def definition_from_json(data: dict[str, Any]) -> Definition:
    if data["kind"] == ModelDefinition.kind:
        return ModelDefinition(data["content"])
    return phenotype_from_json(data)


def phenotype_from_json(data: dict[str, Any]) -> Concept | Rule:
    fields = {key: value for key, value in data.items() if key != "kind"}
    if data["kind"] == Concept.kind:
        return Concept(**fields)
    groups: dict[str, Any] = {key: tuple(map(phenotype_from_json, data[key])) for key in GROUPS}
    return Rule(**(fields | groups))


def _check_range(key: str, ends: Range) -> None:
    given = [end for end in ends if end is not None]
    if len(ends) != 2 or any(type(end) is not int for end in given) or given != sorted(given):
        raise PhenoloopError(
            f"A rule's {key} is [first, last]: whole numbers in order, or null for an open end."
        )
