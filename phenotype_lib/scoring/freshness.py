"""Finds data that has stopped arriving. Over a long window, the total volume hides that."""

import datetime
from collections.abc import Iterator, Sequence

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.models.model import Input
from phenotype_lib.scoring.data_shift_checks import MissingData, feed

RECENT_DAYS, EARLIER_DAYS = 30, 365
LEAST_SHARE = 0.2
"""Of the events that a system would have had lately, had it kept pace with the others."""
LEAST_EXPECTED = 100


def stopped_feeds(
    cohort: Cohort, members: pl.DataFrame, inputs: Sequence[Input], systems: Sequence[str]
) -> Iterator[MissingData]:
    end, last_read = cohort.dataset.data_end, _last_day_read(cohort, members)
    if end is None or last_read is None:
        return
    if cohort.spec.index and (last_read - end).days > RECENT_DAYS:
        text = f"The data ends on {end}, over {RECENT_DAYS} days before the feature window does."
        yield MissingData("recent", text)
    last_read = min(last_read, end)
    ago = (last_read - pl.col("date")).dt.total_days()
    year = cohort.dataset.volume().filter(ago.is_between(0, RECENT_DAYS + EARLIER_DAYS - 1))
    recent, earlier = year.filter(ago < RECENT_DAYS), year.filter(ago >= RECENT_DAYS)
    pace = _events(recent) / max(_events(earlier), 1)
    for system in systems:
        ours = pl.col("system").is_in(cohort.dataset.codings.stored_under(feed(system, inputs)))
        expected = _events(earlier.filter(ours)) * pace
        if expected >= LEAST_EXPECTED and _events(recent.filter(ours)) < expected * LEAST_SHARE:
            text = f"{system} has all but stopped in the last {RECENT_DAYS} days that are scored."
            yield MissingData(system, text)


def _events(volume: pl.DataFrame) -> int:
    return int(volume["events"].sum())


def _last_day_read(cohort: Cohort, members: pl.DataFrame) -> datetime.date | None:
    today, last = cohort.as_of or cohort.dataset.data_end, cohort.spec.days[1]
    if today is None or members.is_empty():
        return None
    latest = members.select(pl.col("index_date").max()).item()
    if latest is None or last is None:
        return today
    return today + datetime.timedelta(min((latest - today).days + last, 0))
