"""Dates that a table gives as the time since, or before, another."""

from functools import partial

import polars as pl

from phenotype_lib.tables.dates import read_dates
from phenotype_lib.tables.distinct import factorized
from phenotype_lib.tables.numbers import parse_numbers
from phenotype_lib.tables.table import filled

SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
UNITS = (*SECONDS, "months", "years")
_UNREADABLE = "?"
_MOST = {"d": 365_000, "mo": 12_000, "y": 1000}
_TIME = r"(?:^|[t\s:_])(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)?\s*([ap]m)?"


def shifted(
    origin: pl.Expr, time: pl.Expr, offset: pl.Expr, unit: str, sign: int, date_format: str | None
) -> pl.Expr:
    """The day, as text. Months and years count whole. `time` holds the origin's time of day."""
    cells = pl.struct(offset=offset.cast(pl.String), origin=origin, time=time.cast(pl.String))
    return cells.map_batches(partial(_shifted, unit, sign, date_format), pl.String)


def _shifted(unit: str, sign: int, date_format: str | None, cells: pl.Series) -> pl.Series:
    offset, origin, time = cells.struct.unnest()
    number = parse_numbers(offset, where="a column of offsets")
    if unit in SECONDS:
        seconds = number * (sign * SECONDS[unit]) + _seconds_into_day(time)
        steps, step = seconds // SECONDS["days"], "d"
    else:
        steps, step = number.floor() * sign, "mo" if unit == "months" else "y"
    whole = pl.when(steps.abs() < _MOST[step]).then(steps).cast(pl.Int64)
    day = pl.lit(read_dates(origin, date_format)[0]).dt.offset_by(pl.format(f"{{}}{step}", whole))
    is_given = filled(pl.lit(offset)).is_not_null() & filled(pl.lit(origin)).is_not_null()
    return pl.select(pl.when(is_given).then(day.cast(pl.String).fill_null(_UNREADABLE))).to_series()


def _seconds_into_day(times: pl.Series) -> pl.Series:
    distinct, places = factorized(times)
    *clock, half = distinct.str.to_lowercase().str.extract_groups(_TIME).struct.unnest()
    hour, minute, second = (part.cast(pl.Int64).fill_null(0) for part in clock)
    hour = (hour % 12 + (half == "pm").cast(pl.Int64) * 12).fill_null(hour)
    return (hour * 3600 + minute * 60 + second)[places]
