"""Refuses a rule whose window asks for days that it would never be shown."""

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import counts_in
from phenotype_lib.features.definitions import Definition, condition_of
from phenotype_lib.features.windows import Days, days_text, intersection, is_empty


def require_within(name: str, definition: Definition, seen: Days, advice: str) -> None:
    """Each day that a window names must lie in `seen`. An open end stops where `seen` does."""
    for count in counts_in(condition_of(definition)):
        if is_empty(count.days):
            raise PhenoloopError(
                f"{name} holds windows that have no day in common. Check each `days`."
            )
        named = [day for day in count.days if day is not None]
        if any(is_empty(intersection((day, day), seen)) for day in named):
            raise PhenoloopError(
                f"{name} looks at events {days_text(count.days)}, and would see only those "
                f"{days_text(seen)}. {advice}"
            )


def require_reached(name: str, definition: Definition, last: int, why: str) -> None:
    """Where no event is hidden and none lies after day `last`, a window must open by then."""
    for count in counts_in(condition_of(definition)):
        if is_empty(intersection(count.days, (None, last))):
            raise PhenoloopError(f"{name} looks at events {days_text(count.days)}, and {why}")
