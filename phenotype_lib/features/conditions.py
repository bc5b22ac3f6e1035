"""What can be asked about a patient. Concepts, library rules and cohort rules all become these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from phenotype_lib.features.windows import ALWAYS, Days, intersection


@dataclass(frozen=True)
class Count:
    """From `least` to `most` events, or distinct days, with any of the codes."""

    codes: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    unit: str = "days"
    least: int = 1
    most: int | None = None
    days: Days = ALWAYS

    @property
    def entries(self) -> tuple[str, ...]:
        return self.codes + self.patterns


@dataclass(frozen=True)
class Age:
    """Completed years at the index, both ends included. An unknown age does not hold."""

    least: int | None
    most: int | None


@dataclass(frozen=True)
class Sex:
    sex: str


@dataclass(frozen=True)
class Group:
    needs: Literal["all", "any", "none"]
    parts: tuple["Condition", ...]


Condition = Count | Age | Sex | Group


def within(condition: Condition, days: Days) -> Condition:
    """The same condition, blind to events outside `days`."""
    if isinstance(condition, Count):
        return replace(condition, days=intersection(condition.days, days))
    if isinstance(condition, Group):
        return replace(condition, parts=tuple(within(part, days) for part in condition.parts))
    return condition


def leaves(condition: Condition) -> Iterator[Count | Age | Sex]:
    if isinstance(condition, Group):
        for part in condition.parts:
            yield from leaves(part)
    else:
        yield condition


def counts_in(condition: Condition) -> list[Count]:
    return [leaf for leaf in leaves(condition) if isinstance(leaf, Count)]
