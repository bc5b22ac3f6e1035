"""The names that a source gives its codes."""

import polars as pl

from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.spellings import spelled
from phenotype_lib.ingest.validate import as_texts
from phenotype_lib.sources.source import Source
from phenotype_lib.tables.table import trimmed


def dictionary(source: Source, reads: Reads, stored: pl.DataFrame) -> pl.DataFrame:
    """`code, name`: from the source's dictionary, else from its rows, else as stored."""
    names = [reads.codes.select("code", "name").drop_nulls()]
    if source.names is not None:
        rows = source.names.select("system", "code", "name").collect()
        rows = as_texts(rows, *rows.columns)
        names.insert(0, spelled(rows["system"], rows["code"]).select("code", rows["name"]))
    every = pl.concat([*names, stored]).with_columns(name=trimmed(pl.col("name")))
    return every.drop_nulls().unique("code", keep="first").sort("code")
