"""How a load changes the counts of a dataset. Changes add up over shards and revisions."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.dataset.layout import DAYS

Pairs = NDArray[np.uint64]


def pairs_of(events: pl.DataFrame) -> Pairs:
    """Code and patient in one integer, which is sorted if the events are."""
    pairs = events["code_id"].to_numpy().astype(np.uint64)
    pairs <<= np.uint64(32)
    pairs |= events["patient"].to_numpy()
    return pairs


def code_changes(
    added: pl.DataFrame, removed: pl.DataFrame, kept: Iterable[pl.DataFrame], codes: int
) -> NDArray[np.int64]:
    """The change in events (row 0) and patients (row 1) of each code. All frames are sorted."""
    gained, lost = _distinct(pairs_of(added)), _distinct(pairs_of(removed))
    for events in kept:
        held = pairs_of(events)
        gained, lost = _absent(gained, held), _absent(lost, held)

    def by_code(ids: NDArray[np.integer]) -> NDArray[np.int64]:
        return np.bincount(ids.astype(np.intp), minlength=codes)

    events_change = by_code(added["code_id"].to_numpy()) - by_code(removed["code_id"].to_numpy())
    return np.stack([events_change, by_code(gained >> 32) - by_code(lost >> 32)])


def _distinct(pairs: Pairs) -> Pairs:
    is_first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
    return pairs[is_first]


def _absent(pairs: Pairs, held: Pairs) -> Pairs:
    return pairs[held.take(np.searchsorted(held, pairs), mode="clip") != pairs]


def daily(events: pl.DataFrame, systems: pl.Series) -> pl.DataFrame:
    """`system, date, events`."""
    if events.is_empty():
        return pl.DataFrame(schema=DAYS)
    days = events["date"].to_physical().fill_null(0).to_numpy()
    first, length = int(days.min()), int(days.max()) - int(days.min()) + 1
    starts = systems.to_physical().to_numpy().astype(np.int64) * length - first
    cells = pl.Series("cell", starts[events["code_id"].to_numpy()] + days).value_counts()
    day = (pl.col("cell") % length + first).cast(pl.Date)
    return cells.select(
        system=pl.lit(systems.dtype.categories).gather(pl.col("cell") // length),  # type: ignore[attr-defined]
        date=pl.lit(None, pl.Date) if events["date"].has_nulls() else day,
        events=pl.col("count").cast(pl.Int64),
    )


def summed(plus: Sequence[pl.DataFrame], minus: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    negated = [days.with_columns(-pl.col("events")) for days in minus]
    days = pl.concat([pl.DataFrame(schema=DAYS), *plus, *negated])
    total = days.group_by("system", "date").agg(pl.col("events").sum())
    return total.filter(pl.col("events") != 0).sort("system", "date")
