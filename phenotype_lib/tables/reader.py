"""Opens any table that a user hands in."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.delimited import open_delimited
from phenotype_lib.tables.header import require_columns
from phenotype_lib.tables.statistical import READERS, open_statistical
from phenotype_lib.tables.table import RAGGED, ROW, Table
from phenotype_lib.tables.typed import open_parquet, open_sheet

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".xlsm", ".xls", *READERS)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_table(path: Path) -> bool:
    """Whether a file in a folder is a table, and not an editor's hidden copy of one."""
    name = path.name.lower()
    return name.endswith(_SUFFIXES) and not name.startswith((".", "~$")) and path.is_file()


def open_table(
    path: str | os.PathLike[str],
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    sheet: str | None = None,
    separator: str | None = None,
    quoted: bool = True,
) -> Table:
    """Read the header of a table file of any kind. The names help to find it."""
    path = Path(path).absolute()
    if not path.is_file():
        raise PhenoloopError(f"Cannot find the file {path}. Check the path.")
    with path.open("rb") as file:
        magic = file.read(4)
    wanted = [*required, *optional]
    table: Table
    if magic == b"PAR1":
        table = open_parquet(path)
    elif magic in _WORKBOOKS:
        table = open_sheet(path, wanted, sheet)
    elif path.suffix.lower() in READERS:
        table = open_statistical(path)
    else:
        table = open_delimited(path, wanted, separator, quoted)
    require_columns(path, table.columns, required)
    return table


def read_table(
    path: str | os.PathLike[str],
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    others: bool = False,
) -> pl.DataFrame:
    """A whole table as trimmed text, with empty cells null and `row` holding the row numbers.

    It has the required columns and those optional ones that the file has, spelled as asked.
    With `others`, or when none is named, it has the file's other columns too.
    """
    table = open_table(path, required=required, optional=optional)
    names = list(dict.fromkeys([*required, *filter(table.has, optional)]))
    if others or not (required or optional):
        taken = {table.columns[table.place(name)] for name in names} | {"", ROW}
        names += [name for name in dict.fromkeys(table.columns) if name not in taken]
    return pl.concat(text_batches(table, names))


def text_batches(
    table: Table, columns: Sequence[str], *, checked_later: bool = False
) -> Iterator[pl.DataFrame]:
    """`row` and the columns as text. The first batch is empty, so that there is always one.

    A row whose cells may have shifted is refused, unless ingest will reject it later.
    """
    yield pl.DataFrame(schema={ROW: pl.Int64} | dict.fromkeys(columns, pl.String))
    first = table.first_row
    for piece in table.pieces():
        for batch in table.batches(piece, columns):
            rows = batch.rows.with_columns(pl.col(ROW).cast(pl.Int64) + first)
            if not checked_later:
                fix = "Put quotes around a cell that contains the separator."
                refuse_rows(table.path, rows.filter(RAGGED), "more cells than the header", fix)
            first += batch.length
            yield rows.select(ROW, pl.col(columns).cast(pl.String))


def refuse_rows(path: str | os.PathLike[str], rows: pl.DataFrame, fault: str, fix: str) -> None:
    """Raise if there are any `rows`, naming them by number: "F has FAULT in rows 3, 4. FIX"."""
    if rows.height:
        shown = ", ".join(map(str, rows[ROW].head(5)))
        more = f" and {rows.height - 5:,} more" if rows.height > 5 else ""
        where = f"row{'s' * (rows.height > 1)} {shown}{more}"
        raise PhenoloopError(f"{Path(path).name} has {fault} in {where}. {fix}")
