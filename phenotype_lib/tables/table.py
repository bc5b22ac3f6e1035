"""What every kind of table file offers: its columns, and its rows in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.encoding import FIX
from phenotype_lib.tables.header import column_name

ROW = "row"
"""The column of row numbers, as a spreadsheet shows them."""
RAGGED = "__ragged"
"""True where a row has more cells than the header, so that its cells may have shifted."""
FAILED_FORMULA = "#VALUE!"
NO_VALUE = (FAILED_FORMULA, "#N/A", "#REF!", "#NAME?", "#DIV/0!", "\\N")
"""What spreadsheets and database dumps write in place of a value."""
NULLS = ("NULL", "null", "Null", "(null)", "NaN", "nan", "NaT", "<NA>", ".", "\\N")
"""What SQL, pandas and SAS write for an empty cell."""
NULLS_OR_WORDS = (*NULLS, "NA", "na", "N/A", "n/a", "None", "none", "NONE")
"""With those of R and Python. A local code may be one of these: NA is sodium."""

SMALL_ROWS, JOINED_ROWS = 50_000, 250_000
"""Tables of up to the first number of rows are read together, up to the second."""

Piece = tuple[int, int]
"""A part of a file that can be read on its own: a range of bytes or of rows."""


@dataclass(frozen=True)
class Batch:
    rows: pl.DataFrame
    """`row` counts from 0 in this batch. Empty rows are left out."""
    length: int
    """The rows that it covers, empty ones included."""


@dataclass(frozen=True)
class Joined:
    """Several tables as one batch."""

    rows: pl.DataFrame
    lengths: list[int]
    """The rows of the batch that each covers."""


@dataclass(frozen=True)
class Table(ABC):
    """An opened table. It pickles, so that workers can read its pieces."""

    path: Path
    columns: tuple[str, ...]
    """The header, each name as `column_name` spells it."""
    first_row: int
    """The number of the first row below the header."""
    numeric: frozenset[str] = field(default=frozenset(), kw_only=True)
    """The columns that the file stores as numbers, which keep no zeros."""

    def has(self, name: str) -> bool:
        return column_name(name) in self.columns

    @abstractmethod
    def estimated_rows(self) -> int: ...

    @abstractmethod
    def pieces(self) -> list[Piece]: ...

    @abstractmethod
    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        """The columns, under the names given, with `row` and `RAGGED`.

        Cells are trimmed text, and null when empty. Typed dates and times come as dates.
        """

    @property
    def form(self) -> object:
        """Equal for tables that can be `joined`."""
        return type(self), self.columns

    def joined(self, others: Sequence[Self], columns: Sequence[str]) -> Joined | None:
        """This table and the others, unless they are larger than they seemed or differ in type."""
        frames, lengths, total = [], [], 0
        for table in (self, *others):
            start = total
            for piece in table.pieces():
                for batch in table.batches(piece, columns):
                    frames.append(batch.rows.with_columns(pl.col(ROW) + total))
                    total += batch.length
                    if total > 2 * JOINED_ROWS or batch.rows.schema != frames[0].schema:
                        return None
            lengths.append(total - start)
        return Joined(pl.concat(frames, rechunk=True), lengths) if frames else None

    def place(self, name: str) -> int:
        wanted = column_name(name)
        if self.columns.count(wanted) > 1:
            raise PhenoloopError(
                f"{self.path.name} has more than one {name!r} column. Remove or rename one."
            )
        return self.columns.index(wanted)


def trimmed(cell: pl.Expr) -> pl.Expr:
    text = cell.str.strip_chars()
    return pl.when(text != "").then(text)


def filled(cell: pl.Expr, nulls: Sequence[str] = NULLS_OR_WORDS) -> pl.Expr:
    """Null where the cell only says that it is empty."""
    return pl.when(~cell.cast(pl.String).is_in(nulls)).then(cell)


def without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers the rows, and drops those whose cells are all null."""
    numbered = frame.with_row_index(ROW)
    if any(column.null_count() == 0 for column in frame):
        return numbered
    return numbered.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))


@contextmanager
def readable(path: Path, kind: str, fix: str, *faults: type[BaseException]) -> Iterator[None]:
    """Turns a library's complaint, which may quote cells, into one that does not."""
    caught: tuple[type[BaseException], ...] = (pl.exceptions.PolarsError, *faults)
    try:
        yield
    except FileNotFoundError:
        raise PhenoloopError(f"Cannot find {path}. Check the path.") from None
    except caught as error:
        if isinstance(error, UnicodeError) or "invalid utf" in str(error).lower():
            kind, fix = "text", FIX
        raise PhenoloopError(f"{path.name} cannot be read as {kind}. {fix}") from None
