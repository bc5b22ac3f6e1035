"""A shard's events as arrays, each tied to its member's row and index date."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.criteria import ALWAYS, Days
from phenotype_lib.engine.day_keys import Integers, keys_of, ranges

Flags = NDArray[np.bool_]

_FAR = 1 << 28  # more days than any window has
_SMALL_CHUNK = 4096


class PatientRowIndex:
    """Finds patients among members by an array look-up, where a join would hash every event.

    The numbers of one shard's patients end in the same bits. Without those, the array is as long
    as the shard and stays in the processor's cache, however large the dataset.
    """

    def __init__(self, members: pl.Series) -> None:
        rows = np.arange(len(members))
        if members.has_nulls():
            rows, members = rows[members.is_not_null().to_numpy()], members.drop_nulls()
        known = members.to_numpy()
        differing = int(np.bitwise_or.reduce(known ^ known[:1], initial=0))
        self._bits = max((differing & -differing).bit_length() - 1, 0)
        self._ending = int(known[0]) % (1 << self._bits) if len(known) else 0
        self._rows = np.full((int(known.max(initial=0)) >> self._bits) + 2, -1, np.int32)
        self._rows[self.slots(known)] = rows

    def slots(self, patients: Integers) -> Integers:
        return (patients >> self._bits).astype(np.intp, copy=False)

    def by_slot(self, values: Integers, otherwise: int) -> Integers:
        """The members' values, to `take` from by slot with the mode `clip`."""
        return np.append(values, values.dtype.type(otherwise)).take(self._rows)

    def rows(self, patients: Integers) -> Integers:
        """Each patient's row among the members, or -1. A member who is null has no events."""
        rows = self._rows.take(self.slots(patients), mode="clip")
        rows[patients & ((1 << self._bits) - 1) != self._ending] = -1
        return rows


@dataclass(frozen=True)
class Timeline:
    row: Integers
    code: Integers
    day: Integers
    """Days from the member's index; from 1970 without an index; 0 on undated data."""
    count: Integers
    dated: bool
    counted: bool
    """False if every count is 1."""

    @classmethod
    def of(
        cls, events: pl.LazyFrame | pl.DataFrame, members: pl.DataFrame, days: Days = ALWAYS
    ) -> "Timeline":
        """The members' events inside the window, in the order of `events`."""
        frame = events.collect() if isinstance(events, pl.LazyFrame) else events
        first, last = -_FAR if days[0] is None else days[0], _FAR if days[1] is None else days[1]
        patient, index = members["patient"], day_numbers(members["index_date"])
        if has_repeats(patient):
            return cls._of_episodes(frame, patient, index, first, last)
        timeline = cls._inside(frame, patient, index + first, last - first)
        np.add(timeline.day, first, out=timeline.day)
        return timeline

    @classmethod
    def _inside(
        cls, frame: pl.DataFrame, patients: pl.Series, first: Integers, width: int | Integers
    ) -> "Timeline":
        """From each patient's `first` day to `width` days later. `day` counts from the first."""
        roll = PatientRowIndex(patients)
        # Everyone else's window opens after all events, so one comparison tests all three things.
        opens = roll.by_slot(first, 4 * _FAR)
        widths = None if isinstance(width, int) else roll.by_slot(width.astype(np.uint32), 0)
        counted = frame.select(pl.col("count").max()).item() not in (None, 1)
        columns = [frame["patient"], _numbered(frame["date"]), frame["code_id"]]
        parts = []
        for patient, date, *others in _chunks([*columns, frame["count"]] if counted else columns):
            day = opens.take(slots := roll.slots(patient), mode="clip")
            np.subtract(date, day, out=day)
            most = width if widths is None else widths.take(slots, mode="clip")
            kept = np.flatnonzero(day.view(np.uint32) <= most)
            part = [patient, day, *others]
            parts.append(part if len(kept) == len(day) else [each.take(kept) for each in part])
        patient, day, code, *counts = map(np.concatenate, zip(*parts, strict=True))
        count = counts[0] if counted else np.ones(len(day), np.uint32)
        row = roll.rows(patient)
        if row.min(initial=0) < 0:  # a patient of another shard had a member's slot
            row, code, day, count = (array[row >= 0] for array in (row, code, day, count))
        return cls(row, code, day, count, not frame["date"].has_nulls(), counted)

    @classmethod
    def _of_episodes(
        cls, frame: pl.DataFrame, patients: pl.Series, index: Integers, first: int, last: int
    ) -> "Timeline":
        """An event belongs to each of its patient's members in whose window it lies."""
        keys = keys_of(patients.cast(pl.Int64).fill_null(-1).to_numpy(), index)
        rows = np.argsort(keys, kind="stable")[patients.null_count() :].astype(np.int32)
        keys, index, patients = keys.take(rows), index.take(rows), patients.gather(rows)
        starts = starts_of_runs(numbers := patients.to_numpy())
        opens, closes = index.take(starts) + first, np.maximum.reduceat(index, starts) + last
        near = cls._inside(frame, patients.gather(starts), opens, closes - opens)
        patient, date = numbers.take(starts).take(near.row), near.day + opens.take(near.row)
        place, event = ranges(
            np.searchsorted(keys, keys_of(patient, date - last)),
            np.searchsorted(keys, keys_of(patient, date - first), "right"),
        )
        code, day, count = near.code.take(event), date.take(event), near.count.take(event)
        return cls(rows.take(place), code, day - index.take(place), count, near.dated, near.counted)

    def runs_of(self, code_ids: Integers) -> list[slice]:
        """Where the events with these codes lie. Stored events have one run a code and segment."""
        codes, edges, size = self._runs
        wanted = np.zeros(size, np.bool_)
        wanted[code_ids[code_ids < size]] = True
        # Neighbouring runs, such as those of a family of codes, become one.
        turns = np.flatnonzero(np.diff(wanted.take(codes), prepend=False, append=False))
        ends = edges.take(turns).tolist()
        return list(map(slice, ends[::2], ends[1::2]))

    @cached_property
    def _runs(self) -> tuple[Integers, Integers, int]:
        starts = starts_of_runs(self.code)
        codes = self.code.take(starts).astype(np.intp)
        return codes, np.append(starts, len(self.code)), int(codes.max(initial=0)) + 1


def has_repeats(patients: pl.Series) -> bool:
    """Members mostly come in the order of their patients, which settles it without hashing."""
    known = patients.drop_nulls().to_numpy()
    return not (known[1:] > known[:-1]).all() and len(np.unique(known)) < len(known)


def _chunks(columns: list[pl.Series]) -> Iterator[list[Integers]]:
    """The columns in the pieces that were read, which need no copy and fit in the cache."""
    lengths = columns[0].chunk_lengths()
    aligned = all(column.chunk_lengths() == lengths for column in columns)
    if not aligned or sum(lengths) < len(lengths) * _SMALL_CHUNK:
        columns = [column.rechunk() for column in columns]
    for chunks in zip(*(column.get_chunks() for column in columns), strict=True):
        yield [chunk.to_numpy() for chunk in chunks]


def rows_and_days(events: pl.DataFrame, members: pl.Series) -> Iterator[tuple[Integers, Integers]]:
    """Each event's row among the members, or -1, and its day number, a piece at a time."""
    roll = PatientRowIndex(members)
    for patient, day in _chunks([events["patient"], _numbered(events["date"])]):
        yield roll.rows(patient), day


def day_numbers(dates: pl.Series) -> Integers:
    return _numbered(dates).to_numpy()


def _numbered(dates: pl.Series) -> pl.Series:
    return dates.cast(pl.Int32).fill_null(0) if dates.has_nulls() else dates.to_physical()


def rows_of(members: pl.Series, patients: Integers) -> Integers:
    return PatientRowIndex(members).rows(patients)


def starts_of_runs(keys: Integers) -> Integers:
    """The positions at which a key differs from the one before."""
    is_start = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)
