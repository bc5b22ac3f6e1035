"""Each patient's index date and age."""

import datetime
from collections.abc import Callable

import numpy as np
import polars as pl

from phenotype_lib.criteria import Count, Index
from phenotype_lib.engine.records import Records, Spans
from phenotype_lib.engine.timeline import Integers, has_repeats, rows_and_days

INDEX_EVENT = ("index_end", "index_visit")
"""What members keep of the event that they entered by, for criteria that go by it."""


def as_dates(name: str, days: Integers) -> pl.Series:
    return pl.Series(name, days.astype(np.int32, copy=False)).cast(pl.Date)


def index_columns(entries: Spans, records: Records) -> list[pl.Series]:
    """`index_date` and the columns of `INDEX_EVENT`."""
    columns = [as_dates("index_date", entries.start), as_dates("index_end", entries.end)]
    return [*columns, records.texts("visit", entries.row).cast(pl.Int64).alias("index_visit")]


def with_index(
    people: pl.DataFrame,
    index: Index | None,
    as_of: datetime.date | None,
    events_of: Callable[[Count], pl.DataFrame],
) -> pl.DataFrame:
    """Adds `index_date`: a patient's `listed_date` if there is one, else the rule's, else null.

    This is the fast path, for the first or last day on which a plain count is met.
    """
    dates: list[pl.Expr | pl.Series] = [pl.lit(index and index.fixed_day(as_of), pl.Date)]
    if index and isinstance(match := index.match, Count):
        dates = [pick_dates(_days_met(events_of(match), match), people["patient"], index.pick)]
    if index and "listed_date" in people.columns:
        dates.insert(0, people["listed_date"])
    return people.with_columns(index_date=pl.coalesce(dates))


def pick_dates(events: pl.DataFrame, patients: pl.Series, pick: str) -> pl.Series:
    """Each patient's `first` or `last` day with any of the events, or null."""
    if has_repeats(patients):
        distinct = patients.drop_nulls().unique()
        return patients.replace_strict(distinct, pick_dates(events, distinct, pick), default=None)
    limits = np.iinfo(np.int32)
    choose, none = (np.minimum, limits.max) if pick == "first" else (np.maximum, limits.min)
    days = np.full(len(patients) + 1, none, np.int32)  # the last is everyone else's
    for rows, day in rows_and_days(events, patients):
        choose.at(days, rows, day)
    dates = pl.Series("index_date", days[:-1])
    return dates.set(dates == none, None).cast(pl.Date)


def with_first_events(roster: pl.DataFrame, events: pl.LazyFrame) -> pl.DataFrame:
    """A shard's table of patients. Its events are read only if `first_event` has gaps."""
    if not (roster["first_event"].is_null() & (roster["rows"] > 0)).any():
        return roster
    dated = events.select("patient", "date").drop_nulls().collect()
    return roster.with_columns(first_event=pick_dates(dated, roster["patient"], "first"))


def _days_met(events: pl.DataFrame, match: Count) -> pl.DataFrame:
    """The days with a matching event by which a patient's count has reached its threshold."""
    if match.least <= 1:
        return events
    count = pl.col("count").cast(pl.Int64)
    days = events.group_by("patient", "date").agg(count.sum()).sort("patient", "date")
    so_far = count.cum_sum() if match.unit == "events" else count.cum_count()
    return days.filter(so_far.over("patient") >= match.least)


def age_at(otherwise: datetime.date | None = None) -> pl.Expr:
    """Completed years at the index or, for a member without one, on the day `otherwise`.

    Someone born on 29 February turns older on 1 March.
    """

    def digits(day: pl.Expr) -> pl.Expr:
        return day.dt.year() * 10_000 + day.dt.month().cast(pl.Int32) * 100 + day.dt.day()

    today = pl.coalesce("index_date", pl.lit(otherwise, pl.Date))
    return ((digits(today) - digits(pl.col("birth_date"))) // 10_000).cast(pl.Int16).alias("age")
