"""Figures that a dataset's small tables lack, counted from its events once in each process."""

from collections.abc import Callable, Sequence

import polars as pl

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.dataset.layout import DAYS

Shards = Sequence[pl.LazyFrame]
_KEPT = 8
_counted: dict[str, pl.DataFrame] = {}


def remembered(key: Sequence[object], count: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """`key` names immutable files, and the question."""
    if (found := _counted.get(name := content_hash(list(key)))) is None:
        if len(_counted) >= _KEPT:
            _counted.clear()
        found = _counted[name] = count()
    return found


def patients_by(shards: Shards, named: pl.DataFrame) -> pl.DataFrame:
    """`code, patients`: those with an event whose `code_id` has that `code` in `named`."""
    groups = named.lazy().select("code_id", group=pl.col("code").rank("dense"))
    counted = _summed(
        [
            events.select("code_id", "patient")
            .join(groups, on="code_id")
            .group_by("group")
            .agg(patients=pl.col("patient").n_unique())
            for events in shards
        ],
        "group",
    )
    codes = named.select(pl.col("code").unique().sort()).with_row_index("group", 1)
    return codes.join(counted, on="group").drop("group")


def by_coding(shards: Shards) -> pl.DataFrame:
    """`code_id, events, patients`."""
    figures = {"events": pl.len(), "patients": pl.col("patient").n_unique()}
    return _summed([events.group_by("code_id").agg(**figures) for events in shards], "code_id")


def by_day(shards: Shards, codes: pl.DataFrame) -> pl.DataFrame:
    """`layout.DAYS`."""
    systems, keys = codes.lazy().select("code_id", "system"), ("system", "date")
    days = [events.join(systems, on="code_id").group_by(keys).len("events") for events in shards]
    return _summed(days, *keys).select(*DAYS).sort(keys)


def _summed(parts: Shards, *keys: str) -> pl.DataFrame:
    """One shard is in memory at a time."""
    return pl.concat([p.collect() for p in parts]).group_by(keys).agg(pl.all().cast(pl.Int64).sum())
