"""Parquet and xlsx, whose cells have types. They are read as the text that they stand for."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.header import TOP_ROWS, find_header, names_in
from phenotype_lib.tables.table import (
    FAILED_FORMULA,
    RAGGED,
    Batch,
    Piece,
    Table,
    readable,
    trimmed,
    without_empty_rows,
)

if TYPE_CHECKING:
    import fastexcel

PIECE_ROWS = 1_500_000
# Beyond these, a float has lost digits. It is then spelled with an exponent, as damage is.
_EXACT_BELOW: dict[pl.DataType, int] = {pl.Float32(): 2**24, pl.Float64(): 2**53}


def as_text(cell: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Whole numbers have no decimals, and a time is its date in its own zone."""
    if dtype in (pl.Date, pl.Datetime):
        return cell.dt.date()
    if dtype.is_integer():
        return cell.cast(pl.String)
    if dtype.is_float():
        number = cell.fill_nan(None)
        whole = number.cast(pl.Int64, strict=False).cast(pl.String)
        return (
            pl.when(number.abs() >= _EXACT_BELOW.get(dtype, 0))
            .then(pl.coalesce(whole + "E+0", number.cast(pl.String)))
            .when(number == number.floor())
            .then(whole)
            .otherwise(number.cast(pl.String))
        )
    if dtype.is_decimal():
        return cell.cast(pl.String).str.replace(r"\.0+$", "")
    return cell if dtype.is_nested() else trimmed(cell.cast(pl.String))


def typed_batch(frame: pl.LazyFrame, places: dict[str, int]) -> Batch:
    types = frame.collect_schema().dtypes()
    cells = frame.select(as_text(pl.nth(n), types[n]).alias(name) for name, n in places.items())
    rows = cells.collect()
    return Batch(without_empty_rows(rows).with_columns(pl.lit(False).alias(RAGGED)), rows.height)


@dataclass(frozen=True)
class Parquet(Table):
    rows: int

    def estimated_rows(self) -> int:
        return self.rows

    def pieces(self) -> list[Piece]:
        return [(start, start + PIECE_ROWS) for start in range(0, self.rows, PIECE_ROWS)]

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        places = {name: self.place(name) for name in columns}
        with _as_parquet(self.path):
            yield typed_batch(_scan(self.path).slice(piece[0], piece[1] - piece[0]), places)


def open_parquet(path: Path) -> Parquet:
    with _as_parquet(path):
        schema = _scan(path).collect_schema()
        rows = _scan(path).select(pl.len()).collect().item()
    numeric = frozenset(names_in([name for name, dtype in schema.items() if dtype.is_numeric()]))
    return Parquet(path, tuple(names_in(schema.names())), 1, rows, numeric=numeric)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _as_parquet(path: Path) -> AbstractContextManager[None]:
    return readable(path, "Parquet", "It may have been cut short: export it again.")


@dataclass(frozen=True)
class Sheet(Table):
    cells: pl.DataFrame

    def estimated_rows(self) -> int:
        return self.cells.height

    def pieces(self) -> list[Piece]:
        return [(0, self.cells.height)]

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        yield typed_batch(self.cells.lazy(), {name: self.place(name) for name in columns})


def open_sheet(path: Path, wanted: Sequence[str], sheet: str | None) -> Sheet:
    """The named sheet, else the one whose header fits best."""
    import fastexcel

    def load(name: str, as_: "fastexcel.DType") -> "fastexcel.ExcelSheet":
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=as_)

    with readable(path, "a workbook", "Unzip it, or save it as xlsx.", fastexcel.FastExcelError):
        book = fastexcel.read_excel(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise PhenoloopError(
                f"{path.name} has no sheet {sheet!r} (found: {', '.join(book.sheet_names)})."
            )
        sheets = {n: _texts(load(n, "string")) for n in ([sheet] if sheet else book.sheet_names)}
    headers = {
        name: find_header(cells.head(TOP_ROWS).rows(), wanted)
        for name, cells in sheets.items()
        if cells.height
    }
    if not headers:
        raise PhenoloopError(f"{path.name} is empty. It needs a header and rows.")
    most = max(hits for _, (hits, _) in headers.values())
    best = [name for name, (_, (hits, _)) in headers.items() if hits == most]
    if most and len(best) > 1:
        raise PhenoloopError(
            f"{path.name} has such a table on several sheets ({', '.join(best)}). "
            "Save each in a file of its own."
        )
    cells, place = sheets[best[0]], headers[best[0]][0]
    columns = tuple(names_in(cells.row(place)))
    # Read as booleans, cells of text are null and those that hold numbers are not.
    numbers = load(best[0], "boolean").to_polars()[place + 1 :].select(pl.all().is_not_null())
    numeric = frozenset(name for name, held in zip(columns, numbers, strict=True) if held.any())
    cells = cells[place + 1 :].with_columns(_marked_if_rounded(held) for held in numbers)
    return Sheet(path, columns, place + 2, cells, numeric=numeric)


def _texts(sheet: "fastexcel.ExcelSheet") -> pl.DataFrame:
    """A formula that failed must not pass for an empty cell."""
    batch, errors = sheet.to_arrow_with_errors()
    failed: dict[int, list[int]] = {}
    for row, column in (error.offset_position for error in (errors.errors if errors else ())):
        failed.setdefault(column, []).append(row)
    cells = pl.DataFrame(batch)
    return cells.with_columns(
        cells[:, n].scatter(rows, FAILED_FORMULA) for n, rows in failed.items()
    )


def _marked_if_rounded(is_number: pl.Series) -> pl.Expr:
    """A spreadsheet keeps 15 digits of a number."""
    cell = pl.col(is_number.name)
    rounded = cell.str.contains(r"^\d{16,}$") & is_number
    return pl.when(rounded).then(cell + "E+0").otherwise(cell)
