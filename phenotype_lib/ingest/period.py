"""The period that a dataset covers: as declared, as its source observes, or as its volume shows."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.layout import PERIODS
from phenotype_lib.ingest.options import Options

# An end is thin if it holds at most this share of the events...
FEW = 0.05
# ...at less than this share of the pace of those next to it...
THIN = 0.1
# ...for this many times as long as the data usually goes without an event.
GAPS = 5
_RECENT_DAYS = 365
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Period:
    start: date
    end: date
    declared: list[str]
    """Which of `data_start` and `data_end` were given, now or earlier."""


def period_of(
    days: pl.DataFrame,
    new_days: pl.DataFrame,
    observed: pl.DataFrame,
    options: Options,
    base: Dataset | None,
) -> Period:
    """`observed` has the `start` and `end` of the source's observation periods.

    A declared start stays. A declared end moves on when a later load brings real volume after it.
    """
    declared = set(base.manifest["declared"]) if base else set()
    settled = (base.data_start, base.data_end) if base else (None, None)
    if "data_end" in declared:  # what the declaration left out does not undo it
        counted = (pl.col("date") <= settled[1]) | pl.col("date").is_in(new_days["date"].implode())
        days = days.filter(counted) if days.select(counted.any()).item() else days
    dates, events = days.group_by("date").agg(pl.col("events").sum()).sort("date")
    numbers, counts = dates.to_physical().to_numpy(), events.to_numpy()
    start = dates[_thin_days(-numbers[::-1], counts[::-1], settled[0], sign=-1)]
    end = dates[-1 - _thin_days(numbers, counts, settled[1], sign=1)]
    if observed.height:
        start, end = _observed(observed, end)
    if "data_start" in declared:
        start = settled[0]
    if "data_end" in declared:
        end = max(end, settled[1] or end)
    declared |= {name for name in ("data_start", "data_end") if getattr(options, name)}
    start, end = options.data_start or start, options.data_end or end
    if declared and (start > dates[-1] or end < dates[0]):
        raise PhenoloopError("No event lies between --data-start and --data-end. Check both.")
    if start > end:  # the one end that was declared lies among the other's thin days
        start, end = (start, dates[-1]) if "data_start" in declared else (min(dates[0], end), end)
    return Period(start, end, sorted(declared))


def distinct_periods(periods: pl.LazyFrame) -> pl.DataFrame:
    return periods.group_by("start", "end").len("periods").collect()


NO_PERIODS = distinct_periods(PERIODS.to_frame(eager=False))


def _observed(observed: pl.DataFrame, last_event: date) -> tuple[date, date]:
    """While a period is open, or ends on a day still to come, the events show the end."""
    start, end = observed.select(pl.min("start"), pl.max("end")).row(0)
    # Dates that were shifted into the future have no today.
    today = date.today() if last_event <= date.today() else last_event + timedelta(_RECENT_DAYS)
    if observed["end"].has_nulls() or end > today:
        return start, max(start, last_event)
    # Periods that were derived from events reach as far as a patient's stray date.
    days, periods = observed.group_by("end").agg(pl.col("periods").sum()).sort("end")
    thin = _thin_days(days.to_physical().to_numpy(), periods.cast(pl.Int64).to_numpy(), None, 1)
    return start, max(days[-1 - thin], min(end, last_event))


def _thin_days(
    days: NDArray[np.int32], events: NDArray[np.int64], settled: date | None, sign: int
) -> int:
    """How many of the last days come after the real volume has ended. `days` rise: with a `sign`
    of -1 they are negated, to find the start. `settled` is that end before this load."""
    total, later = events.sum(), events.sum() - np.cumsum(events)
    first, last = (int(np.argmax(later <= total * share)) for share in (5 * FEW, FEW))
    if last in (0, len(days) - 1) and not later[last]:
        return 0
    gaps = np.diff(days[max(last - _RECENT_DAYS, 0) : last + 1])
    # Where years often pass between events, as in shifted dates, one more gap says nothing.
    usual = float(np.quantile(gaps, 0.99)) if len(gaps) else 1.0
    pace = events[first : last + 1].sum() / (days[last] - days[max(first - 1, 0)] or 1)
    length = days[-1] - days[last:]
    cut = int(np.argmax(THIN * pace * length - later[last:]))
    # A few thin days may be a weekend. They end a first load, but move no end that is settled.
    is_beyond = settled is not None and days[last + cut] >= sign * (settled - _EPOCH).days
    return len(length) - 1 - cut if length[cut] > GAPS * (usual - is_beyond) else 0
