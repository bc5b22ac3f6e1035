"""Reads what is needed of a large table without holding the table in memory."""

from collections.abc import Iterator, Sequence

import polars as pl

from phenotype_lib.tables import ROW, Table, refuse_rows
from phenotype_lib.tables.table import RAGGED


def batches(
    table: Table, columns: Sequence[str], *, checked_later: bool = False
) -> Iterator[pl.DataFrame]:
    """The columns as text. The first batch is empty, so that there is always one.

    A row whose cells may have shifted is refused, unless ingest will reject it later.
    """
    yield pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    first = table.first_row
    for piece in table.pieces():
        for batch in table.batches(piece, columns):
            if not checked_later:
                ragged = batch.rows.filter(RAGGED).select(pl.col(ROW) + first)
                fix = "Put quotes around a cell that contains the separator."
                refuse_rows(table.path, ragged, "more cells than the header", fix)
            first += batch.length
            yield batch.rows.select(pl.col(columns).cast(pl.String))


def whole_number(cell: pl.Expr) -> pl.Expr:
    """An integer's text. Exports that went through floats write 4180628 as 4180628.0."""
    return cell.str.strip_suffix(".0")
