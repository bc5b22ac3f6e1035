"""Ranges of days around a member's index date."""

Range = tuple[int | None, int | None]
"""Both ends belong to it, and None is open."""
Days = Range
"""The first and last day, counted from the index, which is day 0."""

ALWAYS: Days = (None, None)
UP_TO_INDEX: Days = (None, 0)


def intersection(one: Days, other: Days) -> Days:
    starts = [day for day in (one[0], other[0]) if day is not None]
    ends = [day for day in (one[1], other[1]) if day is not None]
    return max(starts, default=None), min(ends, default=None)


def is_empty(days: Range) -> bool:
    start, end = days
    return start is not None and end is not None and start > end


def looks_ahead(days: Days) -> bool:
    return days[1] is None or days[1] > 0
