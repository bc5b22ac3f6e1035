"""Reads the events of one shard that a cohort may see."""

import datetime
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import polars as pl

from phenotype_lib.core.passes import is_shared, once
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.index_dates import with_first_events

# With more codes than this, few row groups could be skipped.
FEW_CODES = 32


@dataclass
class ShardEvents:
    dataset: Dataset
    shard: int
    as_of: datetime.date | None
    all_needed: bool = False
    """Whether `everything` will be read anyway."""

    def scan(
        self, code_ids: Sequence[int] | None = None, columns: Sequence[str] = ()
    ) -> pl.LazyFrame:
        return self._visible(self.dataset.events(self.shard, code_ids, columns=columns))

    def everything(self) -> pl.DataFrame:
        return self._visible(self._stored.lazy()).collect() if self.as_of else self._stored

    @cached_property
    def roster(self) -> pl.DataFrame:
        """The table of patients. `first_event` is null for one who has none by the as-of day."""
        dataset, shard = self.dataset, self.shard
        roster = self._once(
            lambda: with_first_events(dataset.roster(shard), dataset.events(shard)), "roster"
        )
        first = pl.col("first_event")
        return (
            roster.with_columns(pl.when(first <= self.as_of).then(first)) if self.as_of else roster
        )

    def with_codes(self, code_ids: Sequence[int]) -> pl.DataFrame:
        if not (self.all_needed or is_shared()) and len(code_ids) <= FEW_CODES:
            return self.scan(code_ids).collect()
        # A segment is sorted by code, so each code's events are one slice of it.
        ids = set(code_ids)
        edges = pl.Series(sorted(ids ^ {n + 1 for n in ids}), dtype=pl.UInt32)
        parts = [self._stored.clear()]
        for segment in self._segments:
            places = segment["code_id"].search_sorted(edges, "left").to_numpy().reshape(-1, 2)
            parts += [segment.slice(a, b - a) for a, b in places.tolist() if b > a]
        events = pl.concat(parts)
        return self._visible(events.lazy()).collect() if self.as_of else events

    @cached_property
    def _stored(self) -> pl.DataFrame:
        return self._once(self.dataset.events(self.shard).collect, "events")

    def _once(self, read: Callable[[], pl.DataFrame], *part: Hashable) -> pl.DataFrame:
        return once((self.dataset.artefact.id, self.shard, *part), read)

    @cached_property
    def _segments(self) -> list[pl.DataFrame]:
        """The stretches of `_stored` that are sorted by code."""
        sizes = [segment.rows for segment in self.dataset.shard(self.shard).segments]
        if self.dataset.has_ingredients:  # it is read as fewer rows than it has
            return [self._stored.sort("code_id", maintain_order=True)]
        starts = accumulate(sizes, initial=0)
        return [self._stored.slice(*each) for each in zip(starts, sizes, strict=False)]

    def _visible(self, events: pl.LazyFrame) -> pl.LazyFrame:
        return events.filter(pl.col("date") <= self.as_of) if self.as_of else events
