"""Dates as people write them. The day is the one written: a time or a zone never moves it."""

import os
import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.distinct import factorized
from phenotype_lib.tables.reader import refuse_rows

# Wide enough for de-identified data, whose dates are shifted; 0001 and 9999 stand for "none".
EARLIEST, LATEST = date(1800, 1, 1), date(2399, 12, 31)
DAY_FIRST, MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"
_TIME = r"(?i)(?:[T_:]|,?\s+)\d{1,2}:\d{2}.*$|T\d{4,6}.*$|(?:Z|[+-]\d{2}:\d{2})$"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_YEAR_LAST = r"^(\d{1,2})[-/. ] ?(\d{1,2})[-/. ] ?(\d{4})$"
_SHORT_YEAR = r"^\d{1,2}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]\d{2}$"
_PLAIN_SHAPES = (
    r"^(?<y>\d{4})[-/.](?<m>\d{1,2}|[a-z]{3,9})[-/.](?<d>\d{1,2})$",
    r"^(?<y>\d{4})(?<m>\d{2})(?<d>\d{2})(?:\d{4}|\d{6}|\.0)?$",
    r"^(?:[a-z]+,? )?(?<d>\d{1,2})(?:st|nd|rd|th|\.)?[-/ ]?(?<m>[a-z]{3,9})[-/., ]*(?<y>\d{4})$",
    r"^(?:[a-z]+,? )?(?<m>[a-z]{3,9})[-/. ]+(?<d>\d{1,2})(?:st|nd|rd|th)?[-/, ]+(?<y>\d{4})$",
)


@dataclass(frozen=True)
class DateEvidence:
    """How many distinct dates of a column speak for each order of day and month."""

    day_first: int = 0
    month_first: int = 0
    either: int = 0
    short_years: int = 0
    total: int = 0

    def __add__(self, other: "DateEvidence") -> "DateEvidence":
        return DateEvidence(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def needs_order(self) -> bool:
        return bool(self.day_first or self.month_first or self.either)

    @property
    def order(self) -> str | None:
        """The order that the dates prove. Three days in five prove theirs, so a stray typing
        error among many does not count as proof."""
        most, least = sorted((self.day_first, self.month_first), reverse=True)
        if most == 0 or least * 20 > most or most * 10 < self.either:
            return None
        return DAY_FIRST if self.day_first > self.month_first else MONTH_FIRST

    def require_clear(self, where: str, option: str) -> None:
        if self.short_years * 2 > self.total:
            fault, example = "have two-digit years", "%d/%m/%y or %m/%d/%y"
        elif self.order or not self.needs_order:
            return
        elif self.day_first and self.month_first:
            fault, example = "mix day-first and month-first", f"{DAY_FIRST} or {MONTH_FIRST}"
        else:
            fault, example = "could be day-first or month-first", f"{DAY_FIRST} or {MONTH_FIRST}"
        how = (
            f"Give the date format with {option}, such as {example}, or write"
            if option
            else "Write"
        )
        raise PhenoloopError(f"The dates in {where} {fault}. {how} them as YYYY-MM-DD.")


def read_dates(
    cells: pl.Series, format: str | None = None, order: str | None = None
) -> tuple[pl.Series, DateEvidence]:
    """Dates, null where unreadable or impossible, and what they show of their order.

    `format` is the user's, in strftime's notation; YYYY-MM-DD is read beside it. Without one,
    dates such as 01/02/2024 follow `order`, else the order that these cells prove, if any.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return _possible(cells.dt.date()), DateEvidence()
    distinct, places = factorized(cells.cast(pl.String))
    days, evidence = _read_distinct(distinct, format, order)
    return _possible(days)[places], evidence


def _read_distinct(
    text: pl.Series, format: str | None, order: str | None
) -> tuple[pl.Series, DateEvidence]:
    days = _iso(text)
    if format:
        days = _formatted(text, format).fill_null(days)
    if days.null_count() == text.null_count():
        return days, DateEvidence(total=days.count())
    bare, places = factorized(text.str.strip_chars().str.replace(_TIME, ""))
    more, evidence = _read_bare(bare.str.to_lowercase(), format, order)
    return days.fill_null(more[places]), evidence


def _read_bare(
    bare: pl.Series, format: str | None, order: str | None
) -> tuple[pl.Series, DateEvidence]:
    """Dates in lower case, without a time."""
    days = _iso(bare)
    if format:
        # Spreadsheets change the separator and add a time, but keep the order.
        loose = re.split(r"[ T]%-?[HIT]", format)[0].replace("-", "/").replace(".", "/")
        loose = loose.replace("%/", "%-")
        return days.fill_null(_formatted(bare.str.replace_all("[-.]", "/"), loose)), DateEvidence()
    for shape in _PLAIN_SHAPES:
        if days.has_nulls():
            parts = bare.str.extract_groups(shape).struct.unnest()
            days = days.fill_null(_assembled(parts["y"], parts["m"], parts["d"]))
    evidence = _evidence(bare.drop_nulls())
    order = order or evidence.order
    if order or not evidence.needs_order:  # 05/05/2024 reads the same either way
        first, second, year = bare.str.extract_groups(_YEAR_LAST).struct.unnest()
        day, month = (first, second) if order == DAY_FIRST else (second, first)
        days = days.fill_null(_assembled(year, month, day))
    return days, evidence


def _iso(text: pl.Series) -> pl.Series:
    days = text.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    fits = text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[T ][0-9])")
    return days if fits.all() else days.set(~fits.fill_null(False), None)


def require_format(format: str) -> None:
    try:
        pl.Series(["1"]).str.to_date(format, strict=False)
        has_parts = all(re.search(part, format) for part in ("%[YyFD]", "%-?[deFDj]"))
    except pl.exceptions.PolarsError:
        has_parts = False
    if not has_parts:
        raise PhenoloopError(f"{format!r} is not a date format. Write one like %d/%m/%Y.")


def _formatted(text: pl.Series, format: str) -> pl.Series:
    require_format(format)
    days = text.str.to_date(format, strict=False)
    if "%y" not in format:
        return days
    day = pl.first()  # 55 would be 2055
    past = pl.when(day.dt.year() > date.today().year).then(day.dt.offset_by("-100y")).otherwise(day)
    return days.to_frame().select(past).to_series()


def _assembled(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    month = month.replace({name: str(number) for name, number in _MONTH_NUMBERS.items()})
    return (year + "-" + month + "-" + day).str.to_date("%Y-%m-%d", strict=False)


def _evidence(bare: pl.Series) -> DateEvidence:
    first, second, year = bare.str.extract_groups(_YEAR_LAST).struct.unnest()
    by_day, by_month = _assembled(year, second, first), _assembled(year, first, second)
    return DateEvidence(
        day_first=int((by_day.is_not_null() & by_month.is_null()).sum()),
        month_first=int((by_month.is_not_null() & by_day.is_null()).sum()),
        either=int((by_day != by_month).sum()),
        short_years=int(bare.str.contains(_SHORT_YEAR).sum()),
        total=len(bare),
    )


def _possible(days: pl.Series) -> pl.Series:
    if days.is_between(EARLIEST, LATEST).all():
        return days
    day = pl.first()
    return days.to_frame().select(pl.when(day.is_between(EARLIEST, LATEST)).then(day)).to_series()


def parse_dates(
    cells: pl.Series, *, where: str, format: str | None = None, option: str = "date_format"
) -> pl.Series:
    """Dates, null where unreadable. Ambiguous ones raise, naming `where` and the `option`."""
    days, evidence = read_dates(cells, format)
    evidence.require_clear(where, option)
    return days.alias(cells.name).cast(pl.Date)


def date_column(
    table: pl.DataFrame,
    column: str,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    option: str = "date_format",
) -> pl.Series:
    """A column of `read_table` as dates. Empty cells are null, and unreadable ones raise."""
    where = f"the {column!r} column of {Path(path).name}"
    days = parse_dates(table[column], where=where, format=format, option=option)
    unreadable = table.filter(days.is_null() & table[column].is_not_null())
    refuse_rows(path, unreadable, f"an unreadable or impossible {column!r}", "Write YYYY-MM-DD.")
    return days


def parse_day(value: str | date, what: str) -> date:
    """One date from an option or a YAML key, named `what` in the error."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    day = parse_dates(pl.Series([str(value)]), where=what, option="").item()
    if day is None:
        raise PhenoloopError(f"{what} is not a date. Write it as YYYY-MM-DD.")
    return day
