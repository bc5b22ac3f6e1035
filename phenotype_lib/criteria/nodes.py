"""What can be asked about a member. A concept is a named `Count`, and a rule a named `Group`."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from phenotype_lib.criteria.events import ENDS, Events, Window, require_range
from phenotype_lib.criteria.node import Node, from_json, require
from phenotype_lib.criteria.windows import ALWAYS, Days, Range

UNITS = ("days", "events")
DISTINCT = ("codes", "visits")
"""What a rule may count besides."""
SEXES = ("F", "M")
MAX_THRESHOLD = 1_000_000
ALL, ANY, NONE = (None, None), (1, None), (0, 0)
"""A group's `least` and `most`."""


@dataclass(frozen=True)
class _Named(Node):
    kind = ""

    label: str = field(default="", compare=False, kw_only=True)
    """The library version, `NAME@V`, that it was taken from."""
    name: str = field(default="", compare=False, kw_only=True)
    """What its author calls it."""


@dataclass(frozen=True)
class Count(_Named):
    """From `least` to `most` of the events, or of the distinct days with any, inside `days`."""

    kind = "concept"

    events: Events
    least: int = 1
    most: int | None = None
    unit: str = "days"
    days: Days = ALWAYS
    windows: tuple[Window, ...] = ()
    """Further windows, which go by an end date."""
    same_visit: bool = False
    same_period: bool = False
    """The events start in the index's observation period, which also closes any open window."""

    def __post_init__(self) -> None:
        require(
            type(self.least) is int and (self.most is None) <= self.least <= MAX_THRESHOLD,
            f"A threshold is a whole number from 1 to {MAX_THRESHOLD:,}.",
        )
        require(
            self.unit in UNITS + DISTINCT, f"A concept counts days or events, not {self.unit!r}."
        )
        require_range("A count", (self.least, self.most))
        require_range("A window", self.days)

    @classmethod
    def of(cls, codes: Iterable[str], threshold: int = 1, unit: str = "days", **more: Any) -> Self:
        return cls(Events(tuple(codes)), threshold, unit=unit, **more)

    @property
    def codes(self) -> tuple[str, ...]:
        return self.events.codes

    def with_codes(self, codes: Iterable[str]) -> Self:
        return replace(self, events=replace(self.events, codes=tuple(codes)))

    def to_json(self) -> dict[str, Any]:
        """The events' fields stand beside the count's own."""
        own = super().to_json()
        own.pop("least", None)
        return own.pop("events") | {"threshold": self.least, "unit": self.unit} | own

    @classmethod
    def from_fields(cls, data: dict[str, Any]) -> Self:
        own = {key: data[key] for key in data.keys() & cls.__dataclass_fields__}
        events = {key: data[key] for key in data.keys() - {*own, "threshold"}}
        events["kind"] = Events.kind
        return super().from_fields(own | {"events": events, "least": data["threshold"]})


@dataclass(frozen=True)
class Age(_Named):
    """Completed years at the index, both ends included. An unknown age does not hold."""

    kind = "age"

    least: int | None = None
    most: int | None = None
    by_year: bool = False
    """The index's year less the year of birth, as OHDSI counts."""

    def __post_init__(self) -> None:
        require_range("An age", (self.least, self.most))


@dataclass(frozen=True)
class Sex(_Named):
    """An unknown sex does not hold."""

    kind = "sex"

    sex: str

    def __post_init__(self) -> None:
        require(self.sex in SEXES, f"A rule's sex is F or M, not {self.sex!r}.")


@dataclass(frozen=True)
class Dates(_Named):
    """The index's start or end lies from the `first` to the `last` day of the calendar."""

    kind = "dates"

    first: datetime.date | None = None
    last: datetime.date | None = None
    on: str = "start"

    def __post_init__(self) -> None:
        in_order = not (self.first and self.last) or self.first <= self.last
        require(in_order and self.on in ENDS, "Dates are [first, last], in order.")


@dataclass(frozen=True)
class Observed(_Named):
    """The index lies in an observation period, with so many days of it before and after."""

    kind = "observed"

    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        require(min(self.before, self.after) >= 0, "Days of observation cannot be negative.")


@dataclass(frozen=True)
class Group(_Named):
    """From `least` to `most` of the parts hold; without either, all do. They see only `days`."""

    kind = "rule"

    parts: tuple["Criterion", ...]
    least: int | None = None
    most: int | None = None
    days: Days = ALWAYS

    def __post_init__(self) -> None:
        if self.least is None and self.most is not None:
            object.__setattr__(self, "least", 0)
        require(self.parts, "A rule needs at least one of: all, any, none, age, sex.")
        require_range("The number of parts that must hold", self.needs)
        require((self.least or 0) <= len(self.parts), "A rule needs more parts than it has.")
        require_range("A window", self.days)

    @classmethod
    def of(
        cls,
        all: Sequence["Criterion"] = (),
        any: Sequence["Criterion"] = (),
        none: Sequence["Criterion"] = (),
        days: Days = ALWAYS,
        age: Range = ALWAYS,
        sex: str | None = None,
        **names: Any,
    ) -> Self:
        """A rule by the keys of its YAML, every one of which must hold."""
        parts = [*all]
        parts += [Group(tuple(each), *needs) for each, needs in ((any, ANY), (none, NONE)) if each]
        parts += [Age(*age)] if tuple(age) != ALWAYS else []
        parts += [Sex(sex)] if sex else []
        first, last = days
        return cls(tuple(parts), days=(first, last), **names)

    @property
    def needs(self) -> Range:
        return self.least, self.most

    @property
    def codes(self) -> tuple[str, ...]:
        """Those of all its counts, at any depth."""
        return tuple(sorted(_codes_in(self.parts)))

    def to_json(self) -> dict[str, Any]:
        """A group that needs all its parts has the keys that `of` takes."""
        own = super().to_json()
        if self.needs != ALL:
            return own
        keys: dict[str, Any] = {"all": [], "any": [], "none": [], "age": [None, None], "sex": None}
        taken: set[str] = set()
        for part, encoded in zip(self.parts, own.pop("parts"), strict=True):
            if not (key := key_of(part)) or key in taken:
                keys["all"].append(encoded)
            else:
                ages = [encoded.get("least"), encoded.get("most")]
                keys[key] = encoded.get("parts") or encoded.get("sex") or ages
                taken.add(key)
        return {"kind": self.kind, "days": list(self.days)} | keys | own

    @classmethod
    def from_fields(cls, data: dict[str, Any]) -> Self:
        if "parts" in data:
            return super().from_fields(data)
        groups: dict[str, Any] = {
            key: list(map(from_json, data[key])) for key in ("all", "any", "none")
        }
        return cls.of(**data | groups)


Criterion = Count | Age | Sex | Dates | Observed | Group
Phenotype = Count | Group
"""A concept or a rule."""


def _codes_in(parts: Iterable[Criterion]) -> set[str]:
    codes: set[str] = set()
    for part in parts:
        if isinstance(part, Count):
            codes.update(part.codes, _codes_in(part.events.having))
        elif isinstance(part, Group):
            codes.update(_codes_in(part.parts))
    return codes


def key_of(part: Criterion) -> str | None:
    """The key of a rule's YAML that says this part, unless it can only be listed under `all`."""
    match part:
        case Group(days=(None, None), label="", name="") if part.needs in (ANY, NONE):
            return "any" if part.needs == ANY else "none"
        case Age(name="", by_year=False) | Sex(name=""):
            return part.kind
    return None
