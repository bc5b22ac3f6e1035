"""Refuses a rule whose window asks for days that it would never be shown."""

from phenotype_lib.criteria.node import require
from phenotype_lib.criteria.nodes import Criterion
from phenotype_lib.criteria.trees import windows_in
from phenotype_lib.criteria.windows import Days, intersection, is_empty
from phenotype_lib.criteria.wording import days_text


def require_within(name: str, criterion: Criterion, seen: Days, advice: str) -> None:
    """Each day that a window names must lie in `seen`. An open end stops where `seen` does."""
    for _, days in windows_in(criterion):
        require(
            not is_empty(days),
            f"{name} holds windows that have no day in common. Check each `days`.",
        )
        require(
            not any(is_empty(intersection((day, day), seen)) for day in days if day is not None),
            f"{name} looks at events {days_text(days)}, and would see only those "
            f"{days_text(seen)}. {advice}",
        )


def require_reached(name: str, criterion: Criterion, last: int, why: str) -> None:
    """Where no event is hidden and none lies after day `last`, a window must open by then."""
    for _, days in windows_in(criterion):
        opens = not is_empty(intersection(days, (None, last)))
        require(opens, f"{name} looks at events {days_text(days)}, and {why}")
