"""Reads what is needed of a large table without holding the table in memory."""

from collections.abc import Iterator, Sequence

import polars as pl

from phenotype_lib.tables import Table


def batches(table: Table, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The columns as text. The first batch is empty, so that there is always one."""
    yield pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    for piece in table.pieces():
        for batch in table.batches(piece, columns):
            yield batch.rows.select(pl.col(columns).cast(pl.String))


def whole_number(cell: pl.Expr) -> pl.Expr:
    """An integer's text. Exports that went through floats write 4180628 as 4180628.0."""
    return cell.str.strip_suffix(".0")
