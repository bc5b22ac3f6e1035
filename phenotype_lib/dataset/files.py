"""Reads a dataset's files from the store."""

from collections.abc import Sequence

import polars as pl

from phenotype_lib.core.passes import once
from phenotype_lib.dataset.layout import EVENT_ORDER, EVENTS, USUAL, Segment
from phenotype_lib.workspace.store import Store


def read(store: Store, path: str | None, schema: pl.Schema) -> pl.DataFrame:
    """A small table, which has no file when it is empty. A column that it lacks is null."""
    if not path:
        return pl.DataFrame(schema=schema)
    table = store.scan(path).match_to_schema(
        schema, missing_columns="insert", extra_columns="ignore"
    )
    return once((path, *schema), table.collect).clone()


def scan_events(
    store: Store,
    segments: Sequence[Segment],
    columns: Sequence[str],
    where: pl.Expr | None = None,
) -> pl.LazyFrame:
    """The columns asked for, with those that a segment leaves out filled in."""
    parts = []
    for segment in segments:
        events = store.scan(segment.path)
        if segment.has_ingredients:
            events = _as_written(events, segment)
        usual = USUAL | {"file": segment.files[0]}
        parts.append(
            (events if where is None else events.filter(where)).select(
                name if name in segment.columns else pl.lit(usual[name], EVENTS[name]).alias(name)
                for name in columns
            )
        )
    return pl.concat(parts) if parts else pl.LazyFrame(schema=EVENTS).select(columns)


def _as_written(events: pl.LazyFrame, segment: Segment) -> pl.LazyFrame:
    events = events.filter(~pl.col("extra")) if "extra" in segment.columns else events
    return events.with_columns(code_id=pl.coalesce("written", "code_id")).sort(EVENT_ORDER)
