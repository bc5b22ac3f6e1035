"""Makes several patients of one, so that one pass evaluates several versions of a history."""

import polars as pl

from phenotype_lib.engine.index_dates import as_dates
from phenotype_lib.engine.records import Records

Read = pl.DataFrame | Records
"""A shard's events, with the rest of its records if some definition is not plain."""


def events_of(read: Read) -> pl.DataFrame:
    return read.events if isinstance(read, Records) else read


def of_copies(read: Read, events: pl.DataFrame, copies: pl.DataFrame) -> Read:
    """`copies` has each `copy`'s number and its `patient`. `events` are already the copies'."""
    if not isinstance(read, Records):
        return events
    spans = read.periods
    periods = pl.DataFrame(
        [
            pl.Series("patient", spans.patient).cast(pl.UInt32),
            as_dates("start", spans.start),
            as_dates("end", spans.end),
        ]
    )
    patients, periods = (
        table.join(copies.select("patient", "copy"), on="patient").with_columns(patient="copy")
        for table in (read.patients, periods)
    )
    return Records(events, patients, periods)
