"""A shard's events as arrays, each tied to its member's row and index date.

A join would hash every event. Patients are small integers, so an array look-up does it instead.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.features.windows import ALWAYS, Days

Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Timeline:
    row: Integers
    code: Integers
    day: Integers
    """Days from the member's index; from 1970 without an index; 0 on undated data."""
    count: Integers
    dated: bool

    @classmethod
    def of(
        cls, events: pl.LazyFrame | pl.DataFrame, members: pl.DataFrame, days: Days = ALWAYS
    ) -> "Timeline":
        """The members' events inside the window, in the order of `events`."""
        frame = events.lazy().select("patient", "code_id", "date", "count").collect()
        row = rows_of(members["patient"], frame["patient"].to_numpy())
        code, count = frame["code_id"].to_numpy(), frame["count"].to_numpy()
        dated = not frame["date"].has_nulls()
        ours = cls(row, code, day_numbers(frame["date"]), count, dated).where(row >= 0)
        day = ours.day - day_numbers(members["index_date"]).take(ours.row)
        return replace(ours, day=day).during(days)

    def where(self, keep: Flags) -> "Timeline":
        if keep.all():
            return self
        chosen = np.flatnonzero(keep)
        row, code, day, count = (
            part.take(chosen) for part in (self.row, self.code, self.day, self.count)
        )
        return Timeline(row, code, day, count, self.dated)

    def during(self, days: Days) -> "Timeline":
        start, end = days
        if start is None:
            return self if end is None else self.where(self.day <= end)
        return self.where(self.day >= start if end is None else between(self.day, start, end))


def between(values: Integers, least: int, most: int) -> Flags:
    return (values >= least) & (values <= most)


def day_numbers(dates: pl.Series) -> Integers:
    return dates.cast(pl.Int32).fill_null(0).to_numpy()


def rows_of(members: pl.Series, patients: Integers) -> Integers:
    """Each patient's row among the members, or -1. A member who is null has no events."""
    known = members.drop_nulls().to_numpy()
    row = np.full(int(known.max(initial=0)) + 2, -1, np.int32)
    row[known] = np.flatnonzero(members.is_not_null().to_numpy())
    return row.take(patients, mode="clip")


def starts_of_runs(*keys: Integers) -> Integers:
    """The positions at which any key differs from the one before."""
    is_start = np.zeros(len(keys[0]), np.bool_)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)
