"""Windows of days around a patient's index date, and ages."""

import polars as pl

Days = tuple[int | None, int | None]
"""The first and last day, counted from the index. Both belong to the window; None is open."""

ALWAYS: Days = (None, None)


def intersection(one: Days, other: Days) -> Days:
    starts = [day for day in (one[0], other[0]) if day is not None]
    ends = [day for day in (one[1], other[1]) if day is not None]
    return max(starts, default=None), min(ends, default=None)


def is_empty(days: Days) -> bool:
    start, end = days
    return start is not None and end is not None and start > end


def days_text(days: Days) -> str:
    """
    >>> days_text((None, 0)), days_text((1, 365))
    ('up to day 0', 'on days 1 to 365')
    """
    start, end = days
    if start is None:
        return "at any time" if end is None else f"up to day {end}"
    return f"from day {start}" if end is None else f"on days {start} to {end}"


def age_at(birth: pl.Expr, date: pl.Expr) -> pl.Expr:
    """Completed years. Someone born on 29 February turns older on 1 March."""

    def digits(day: pl.Expr) -> pl.Expr:
        return day.dt.year() * 10_000 + day.dt.month().cast(pl.Int32) * 100 + day.dt.day()

    return ((digits(date) - digits(birth)) // 10_000).cast(pl.Int16)
