"""How a load changes the counts of a dataset. Changes add up over shards and revisions.

Every frame of events here is sorted by code and patient.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.dataset.layout import DAYS
from phenotype_lib.tables.distinct import run_starts


@dataclass(frozen=True)
class Days:
    """Tables of `system, date, events`."""

    all: pl.DataFrame
    """Of a dataset, its events; of a shard, how they changed."""
    new: pl.DataFrame
    """The events of this load's files, even those that a later one of them replaces."""
    replaced: pl.DataFrame


def code_changes(
    added: pl.DataFrame, removed: pl.DataFrame, kept: Iterable[pl.DataFrame], codes: int
) -> NDArray[np.int32]:
    """The change in events (row 0) and patients (row 1) of each code."""
    gained, lost = _Pairs(added, codes), _Pairs(removed, codes)
    for events in kept:
        held = _Pairs(events, codes)
        gained.strike(held)
        lost.strike(held)
    return (gained.counts() - lost.counts()).astype(np.int32)


class _Pairs:
    """The pairs of code and patient in some events."""

    def __init__(self, events: pl.DataFrame, codes: int) -> None:
        self.codes, self.patients = events["code_id"].to_numpy(), events["patient"].to_numpy()
        self.starts = np.searchsorted(self.codes, np.arange(codes + 1, dtype=np.uint32))
        self.struck: list[NDArray[np.intp]] = []

    def _firsts(self) -> NDArray[np.bool_]:
        """Whether each row is the first of a pair that still counts, and a spare at the end."""
        firsts = np.ones(len(self.codes) + 1, bool)
        np.not_equal(self.patients[1:], self.patients[:-1], out=firsts[1:-1])
        firsts[self.starts] = True
        for rows in self.struck:
            firsts[rows] = False
        return firsts

    def strike(self, held: "_Pairs") -> None:
        """Those that `held` has too no longer count. One binary search, for all rows at once."""
        rows = np.flatnonzero(self._firsts()[:-1])
        codes, patients = self.codes[rows], self.patients[rows]
        low, end = held.starts[codes], held.starts[codes + 1]
        size = end - low
        while size.any():
            half = size >> 1
            beyond = (held.patients.take(low + half, mode="clip") < patients) & (size > 0)
            low += beyond * (size - half)
            size = half
        self.struck.append(rows[(low < end) & (held.patients.take(low, mode="clip") == patients)])

    def counts(self) -> NDArray[np.int64]:
        events = np.diff(self.starts)
        patients = np.add.reduceat(self._firsts(), self.starts, dtype=np.int32)[:-1]
        return np.stack([events, patients * (events > 0)])


def daily(events: pl.DataFrame, systems: pl.Series) -> pl.DataFrame:
    """`system, date, events`. `systems` has the system of each coding, or null to omit it."""
    if events.is_empty():
        return pl.DataFrame(schema=DAYS)
    days = events["date"].to_physical().fill_null(0).to_numpy()
    first, length = int(days.min()), int(days.max()) - int(days.min()) + 1
    codes = run_starts(systems)
    edges = [*np.searchsorted(events["code_id"].to_numpy(), codes), events.height]
    totals: dict[str, NDArray[np.int64]] = {}
    for system, (start, end) in zip(systems[codes], pairwise(edges), strict=True):
        if end > start and system:
            counts = np.bincount(days[start:end] - first, minlength=length)
            totals[system] = totals.get(system, 0) + counts
    if not totals:
        return pl.DataFrame(schema=DAYS)
    found = {system: np.flatnonzero(counts) for system, counts in totals.items()}
    places = np.repeat(np.arange(len(found)), [len(where) for where in found.values()])
    frame = pl.DataFrame(
        {
            "system": pl.Series(list(found))[places],
            "date": (np.concatenate(list(found.values())) + first).astype("M8[D]"),
            "events": np.concatenate([totals[system][where] for system, where in found.items()]),
        }
    )
    return frame.with_columns(date=pl.lit(None, pl.Date)) if events["date"].has_nulls() else frame


def combined(plus: Sequence[pl.DataFrame], minus: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    """To be summed later."""
    negated = [days.with_columns(-pl.col("events")) for days in minus if days.height]
    return pl.concat([pl.DataFrame(schema=DAYS), *plus, *negated])


def summed(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    days = combined(parts)
    total = days.group_by("system", "date").agg(pl.col("events").sum())
    return total.filter(pl.col("events") != 0).sort("system", "date")
