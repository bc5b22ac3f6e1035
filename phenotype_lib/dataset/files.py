"""Reads a dataset's files from the store."""

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from phenotype_lib.dataset.layout import EVENTS, USUAL, Segment
from phenotype_lib.workspace.store import Store


def read(store: Store, path: str | None, schema: pl.Schema) -> pl.DataFrame:
    """A small table, which has no file when it is empty."""
    return store.scan(path).collect() if path else pl.DataFrame(schema=schema)


def with_columns(events: pl.LazyFrame, has: Sequence[str], wants: Sequence[str]) -> pl.LazyFrame:
    """Fills in the columns that were left out."""
    return events.select(
        pl.col(name) if name in has else pl.lit(USUAL[name], EVENTS[name]).alias(name)
        for name in wants
    )


def scan_events(
    store: Store,
    segments: Sequence[Segment],
    columns: Sequence[str],
    where: pl.Expr | None = None,
) -> pl.LazyFrame:
    parts = []
    for has, alike in groupby(segments, key=lambda segment: segment.columns):
        events = store.scan([segment.path for segment in alike])
        parts.append(with_columns(events if where is None else events.filter(where), has, columns))
    return pl.concat(parts) if parts else pl.LazyFrame(schema=EVENTS).select(columns)
