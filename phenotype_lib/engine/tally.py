"""Counts code sets over a timeline."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from phenotype_lib.criteria import ALWAYS, Days
from phenotype_lib.engine.doubled import sources_of, written_first
from phenotype_lib.engine.timeline import Integers, Timeline, starts_of_runs

PRESENCE = "presence"


class Tally:
    """Counts per member and code set: `events`, distinct `days`, or `presence` (0 or 1)."""

    def __init__(
        self,
        code_sets: Sequence[Sequence[int]],
        unit: str,
        days: Days = ALWAYS,
        doubled: Sequence[Mapping[int, int]] = (),
    ) -> None:
        """`doubled` has what `CodeIds.doubled` says of each set."""
        self.code_sets = [np.array(codes, np.uint32) for codes in code_sets]
        self.unit, self.days, self.doubled = unit, days, doubled

    def __call__(self, timeline: Timeline, members: int) -> Integers:
        """An array of code sets × members."""
        kind = np.bool_ if self.unit == PRESENCE else np.int64
        counts: Integers = np.zeros((len(self.code_sets), members), kind)
        for count, codes, doubled in zip_longest(counts, self.code_sets, self.doubled):
            if not (runs := timeline.runs_of(codes)):
                continue
            if self.unit == PRESENCE:
                [row] = self._read(timeline, runs, timeline.row)
                count[row.astype(np.intp)] = True
            elif self.unit == "days":
                row, day = self._read(timeline, runs, timeline.row, timeline.day)
                count[:] = np.bincount(_row_of_each_day(row, day, members), minlength=members)
            elif doubled:
                columns = timeline.row, timeline.day, timeline.code, timeline.count
                row, day, code, weight = self._read(timeline, runs, *columns)
                kept = written_first(sources_of(doubled, code), row, day, code)
                count[:] = np.bincount(row[kept], weight[kept], members)
            elif timeline.counted:
                row, weight = self._read(timeline, runs, timeline.row, timeline.count)
                count[:] = np.bincount(row, weight, members)
            else:
                [row] = self._read(timeline, runs, timeline.row)
                count[:] = np.bincount(row, minlength=members)
        return counts

    def _read(self, timeline: Timeline, runs: list[slice], *columns: Integers) -> list[Integers]:
        """The columns' values in those runs, and inside the window."""

        def joined(column: Integers) -> Integers:
            return np.concatenate([column[run] for run in runs])

        if self.days == ALWAYS:
            return list(map(joined, columns))
        day, (start, end) = joined(timeline.day), self.days
        inside = (True if start is None else day >= start) & (True if end is None else day <= end)
        kept = np.flatnonzero(inside)
        return [joined(column).take(kept) for column in columns]


def _row_of_each_day(row: Integers, day: Integers, members: int) -> Integers:
    if not len(day):
        return row
    day -= day.min()
    bits = int(day.max()).bit_length()
    keys: Integers = row.astype(np.int32 if members << bits < 2**31 else np.int64)  # sorts faster
    keys <<= bits
    keys |= day
    keys.sort()
    return keys.take(starts_of_runs(keys)) >> bits
