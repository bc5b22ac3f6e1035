"""Numbers with a decimal point or comma, and with or without thousands separators."""

import os
from dataclasses import astuple, dataclass
from operator import or_
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.reader import refuse_rows


def _read(text: pl.Series, decimal: str, thousands: str) -> pl.Series:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands} '’\xa0\u202f]\d{{3}})+)"
    fits = text.str.contains(rf"^[-+]?{whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?$")
    plain = text.str.replace_all(rf"[{thousands} '’\xa0\u202f]", "").str.replace(",", ".")
    numbers = plain.cast(pl.Float64, strict=False)
    return pl.select(pl.when(fits & numbers.is_finite()).then(numbers)).to_series()


@dataclass(frozen=True)
class CommaEvidence:
    """What some numbers show of their decimal mark."""

    needs_point: bool = False
    needs_comma: bool = False
    undecided: bool = False
    """Whether one such as 1,200 is among them."""
    matters: bool = False
    """Whether any reads differently under the two marks."""

    def __add__(self, other: "CommaEvidence") -> "CommaEvidence":
        return CommaEvidence(*map(or_, astuple(self), astuple(other)))

    def require_clear(self, where: str) -> None:
        if self.needs_point == self.needs_comma and (self.needs_point or self.undecided):
            raise PhenoloopError(
                f"A comma in {where} could mark decimals or thousands. "
                "Write the numbers with a decimal point and no thousands separator."
            )


def read_numbers(
    cells: pl.Series, decimal_comma: bool | None = None
) -> tuple[pl.Series, CommaEvidence]:
    """Floats, null where unreadable. Unless it is given, these cells decide the decimal mark."""
    text = cells.cast(pl.String).str.strip_chars().str.replace("−", "-")
    with_point, with_comma = _read(text, ".", ","), _read(text, ",", ".")
    evidence = CommaEvidence(
        needs_point=(with_point.is_not_null() & with_comma.is_null()).any(),
        needs_comma=(with_comma.is_not_null() & with_point.is_null()).any(),
        undecided=((with_point != with_comma) & text.str.contains(",")).any(),
        matters=with_point.ne_missing(with_comma).any(),
    )
    comma = evidence.needs_comma if decimal_comma is None else decimal_comma
    return (with_comma if comma else with_point).alias(cells.name), evidence


def parse_numbers(cells: pl.Series, *, where: str) -> pl.Series:
    """Floats, null where unreadable. The column as a whole decides what a comma means."""
    numbers, evidence = read_numbers(cells)
    evidence.require_clear(where)
    return numbers


def number_column(table: pl.DataFrame, column: str, path: str | os.PathLike[str]) -> pl.Series:
    """A column of `read_table` as floats. Empty cells are null, and unreadable ones raise."""
    numbers = parse_numbers(table[column], where=f"the {column!r} column of {Path(path).name}")
    unreadable = table.filter(numbers.is_null() & table[column].is_not_null())
    refuse_rows(
        path, unreadable, f"a {column!r} that is not a number", "Correct or empty the cell."
    )
    return numbers
