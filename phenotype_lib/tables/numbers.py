"""Numbers with a decimal point or comma, and with or without thousands separators."""

import os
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


def parse_numbers(cells: pl.Series, *, where: str) -> pl.Series:
    """Floats, null where unreadable. The column as a whole decides what a comma means."""
    text = cells.cast(pl.String).str.strip_chars().str.replace("−", "-")
    with_point, with_comma = _read(text, ".", ","), _read(text, ",", ".")
    needs_point = (with_point.is_not_null() & with_comma.is_null()).any()
    needs_comma = (with_comma.is_not_null() & with_point.is_null()).any()
    undecided = ((with_point != with_comma) & text.str.contains(",")).any()
    if (needs_point and needs_comma) or (undecided and not (needs_point or needs_comma)):
        raise PhenoloopError(
            f"A comma in {where} could mark decimals or thousands. "
            "Write the numbers with a decimal point and no thousands separator."
        )
    return (with_comma if needs_comma else with_point).alias(cells.name)


def number_column(table: pl.DataFrame, column: str, path: str | os.PathLike[str]) -> pl.Series:
    """A column of `read_table` as floats. Empty cells are null, and unreadable ones raise."""
    numbers = parse_numbers(table[column], where=f"the {column!r} column of {Path(path).name}")
    unreadable = table.filter(numbers.is_null() & table[column].is_not_null())
    refuse_rows(
        path, unreadable, f"a {column!r} that is not a number", "Correct or empty the cell."
    )
    return numbers
