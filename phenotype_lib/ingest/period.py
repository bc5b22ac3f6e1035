"""The period that a dataset covers, and stray dates that would stretch it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.dataset import Dataset
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.ingest.options import Options

STRETCH_DAYS = 730
STRAY_SHARE = 0.001


@dataclass(frozen=True)
class Period:
    start: date
    end: date
    declared: list[str]
    """Which of `data_start` and `data_end` were given, now or earlier."""


def period_of(
    days: pl.DataFrame, new_days: pl.DataFrame, options: Options, base: Dataset | None
) -> Period:
    """What was declared, else the first and last dates.

    A declared start stays. A declared end moves on when a later load brings later events.
    """
    declared = set(base.manifest["declared"]) if base else set()
    if base:  # strays that were seen and passed over do not count again
        counted = pl.col("date").is_between(base.data_start, base.data_end)
        counted |= pl.col("date").is_in(new_days["date"].implode())
        days = days.filter(counted) if days.select(counted.any()).item() else days
    dates, events = days.group_by("date").agg(pl.col("events").sum()).sort("date")
    start = options.data_start or (base.data_start if base and "data_start" in declared else None)
    end = options.data_end
    numbers, counts = dates.to_physical().to_numpy(), events.to_numpy()
    early = 0 if start else _strays(numbers, counts)
    late = 0 if end else _strays(-numbers[::-1], counts[::-1])
    if base:
        early, late = early * (dates[0] < base.data_start), late * (dates[-1] > base.data_end)
    if early or late:
        _ask(dates, counts, early, late)
    if not end and base and base.data_end and "data_end" in declared:
        end = max(base.data_end, dates[-1])
    start, end = start or dates[0], end or dates[-1]
    if start > dates[-1] or end < dates[0]:
        raise PhenoloopError("No event lies between --data-start and --data-end. Check both.")
    declared |= {name for name in ("data_start", "data_end") if getattr(options, name)}
    return Period(start, end, sorted(declared))


def _strays(days: NDArray[np.int32], events: NDArray[np.int64]) -> int:
    """How many of the first days hold only a few events, years before the rest begin."""
    total = int(events.sum())
    few = max(int(total * STRAY_SHARE), min(5, total // 20))
    first = int(np.searchsorted(np.cumsum(events), few, side="right"))
    last = len(days) - 1 - int(np.searchsorted(np.cumsum(events[::-1]), few, side="right"))
    gaps = np.diff(days)
    # Where years often pass between events, as in shifted dates, one more gap says nothing.
    usual = int(gaps[first:last].max(initial=0))
    wide = np.flatnonzero(gaps[:first] > max(30, 5 * usual))
    if not len(wide):
        return 0
    strays = int(wide[-1]) + 1
    return strays if days[strays] - days[0] >= max(STRETCH_DAYS, 10 * usual) else 0


def _ask(dates: pl.Series, events: NDArray[np.int64], early: int, late: int) -> None:
    """Names the month in which the rest begin or end: a day could be one patient's."""
    sides, flags = [], []
    if early:
        sides.append(f"{events[:early].sum():,} before {dates[early]:%B %Y}")
        flags.append("--data-start")
    if late:
        sides.append(f"{events[-late:].sum():,} after {dates[-late - 1]:%B %Y}")
        flags.append("--data-end")
    raise PhenoloopError(
        f"A few stray dates would stretch the dataset by years (events: {', '.join(sides)}). "
        "Prior observation and follow-up are counted from its ends, so declare the period that "
        f"the export covers with {' and '.join(f'{flag} YYYY-MM-DD' for flag in flags)}. "
        "Nothing was stored."
    )
