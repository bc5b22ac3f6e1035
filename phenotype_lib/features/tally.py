"""Counts many code sets in one pass over a timeline."""

from collections.abc import Iterator, Sequence

import numpy as np

from phenotype_lib.features.timeline import Integers, Timeline, starts_of_runs

PRESENCE = "presence"


class Tally:
    """Counts per member and code set: `events`, distinct `days`, or `presence` (0 or 1)."""

    def __init__(self, code_sets: Sequence[Sequence[int]], unit: str) -> None:
        self.unit, self.width = unit, len(code_sets)
        owners: dict[int, list[int]] = {}
        for number, codes in enumerate(code_sets):
            for code in codes:
                owners.setdefault(code, []).append(number)
        # Sets may share a code: layer k names the k-th set that holds it, or -1.
        depth = max(map(len, owners.values()), default=1)
        self.layers = np.full((depth, max(owners, default=0) + 2), -1, np.int32)
        for code, numbers in owners.items():
            self.layers[: len(numbers), code] = numbers

    def __call__(self, timeline: Timeline, members: int) -> Integers:
        """An array of code sets × members."""
        size = self.width * members
        counts = np.zeros(size, np.bool_ if self.unit == PRESENCE else np.int64)
        if self.unit == "days":
            counts += np.bincount(self._cell_of_each_day(timeline, members), minlength=size)
        else:
            for cell, events in self._matches(timeline, members):
                if self.unit == PRESENCE:
                    counts[cell] = True
                else:
                    counts += np.bincount(cell, events.count, size).astype(np.int64)
        return counts.reshape(self.width, members)

    def _matches(self, timeline: Timeline, members: int) -> Iterator[tuple[Integers, Timeline]]:
        """For each layer, its events and the cell of the result that each belongs to."""
        for layer in self.layers:
            number = layer.take(timeline.code, mode="clip")
            matched = number >= 0
            timeline = timeline.where(matched)
            yield number[matched] * np.int64(members) + timeline.row, timeline

    def _cell_of_each_day(self, timeline: Timeline, members: int) -> Integers:
        first = int(timeline.day.min(initial=0))
        bits = (int(timeline.day.max(initial=0)) - first).bit_length()
        matches = self._matches(timeline, members)
        keys = np.concatenate([(cell << bits) | (found.day - first) for cell, found in matches])
        keys.sort()
        return keys.take(starts_of_runs(keys)) >> bits
