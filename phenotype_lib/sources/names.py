"""Names that a source gives beside its codes."""

from collections.abc import Iterable

import polars as pl

from phenotype_lib.tables import Table
from phenotype_lib.vocabulary.scanning import tally

NAMES = pl.Schema(dict.fromkeys(("system", "code", "name"), pl.String))


def names_in(table: Table, *, system: pl.Expr, code: pl.Expr, name: str) -> pl.DataFrame:
    """`system`, `code` and the name that most of the code's rows give it."""
    if not table.has(name):
        return NAMES.to_frame()
    columns = dict.fromkeys([*system.meta.root_names(), *code.meta.root_names(), name])
    rows = tally(table, list(columns)).select("uses", system=system, code=code, name=pl.col(name))
    commonest_first = rows.drop_nulls().sort("uses", "name", descending=[True, False])
    return commonest_first.unique(["system", "code"], keep="first").select(NAMES.names())


def dictionary(parts: Iterable[pl.DataFrame]) -> pl.LazyFrame:
    """Of two names for a code, the earlier part's."""
    rows = pl.concat([NAMES.to_frame(), *parts])
    return rows.unique(["system", "code"], keep="first").sort("system", "code").lazy()
