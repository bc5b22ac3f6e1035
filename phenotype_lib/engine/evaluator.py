"""Says which definitions hold for which members. Every step of the product asks here."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import (
    ALWAYS,
    Age,
    Count,
    Criterion,
    Days,
    Group,
    Sex,
    has_window,
    windows_in,
    within,
)
from phenotype_lib.criteria.nodes import ALL
from phenotype_lib.criteria.windows import intersection
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.tally import PRESENCE, Tally
from phenotype_lib.engine.timeline import Flags, Integers, Timeline

Tallies = dict[tuple[Count, Days], Integers]
Recorded = pl.LazyFrame | pl.DataFrame | Timeline
"""A timeline must be that of the same members, inside the evaluator's `days`."""


class Evaluator:
    """Evaluates named definitions over one shard at a time. It pickles.

    `codes` has `code_id` and `code`. No definition sees an event outside `days`, whatever its
    own window. Events have `patient`, `code_id`, `date` and `count`, in any order, and only those
    with `code_ids` are needed. Members have `patient`, `index_date`, `age` and `sex`.
    """

    def __init__(
        self, definitions: Mapping[str, Criterion], codes: pl.DataFrame, days: Days = ALWAYS
    ) -> None:
        self.names, self.days = list(definitions), days
        self._criteria = [within(each, days) for each in definitions.values()]
        known = CodeIds(codes)
        self._ids = {
            pair: known.of(pair[0].events) for each in self._criteria for pair in windows_in(each)
        }
        self.code_ids = sorted({code for ids in self._ids.values() for code in ids})

    def holds(self, events: Recorded, members: pl.DataFrame) -> Flags:
        """Members × definitions."""
        tallied = self._tally(events, members)
        flags = np.empty((len(self.names), members.height), np.bool_)
        for number, criterion in enumerate(self._criteria):
            flags[number] = _holds(criterion, tallied, members)
        return flags.T

    def _tally(self, events: Recorded, members: pl.DataFrame) -> Tallies:
        self._require_index(members)
        timeline = (
            events if isinstance(events, Timeline) else Timeline.of(events, members, self.days)
        )
        passes: dict[tuple[Days, str], list[tuple[Count, Days]]] = {}
        for count, days in self._ids:
            unit = count.unit if timeline.dated else "events"
            if count.least <= 1 and count.most in (None, 0):
                unit = PRESENCE
            passes.setdefault((days, unit), []).append((count, days))
        tallied: Tallies = {}
        for (days, unit), counts in passes.items():
            narrower = ALWAYS if days == self.days else days
            tally = Tally([self._ids[count] for count in counts], unit, narrower)
            tallied.update(zip(counts, tally(timeline, members.height), strict=True))
        return tallied

    def _require_index(self, members: pl.DataFrame) -> None:
        if not members["index_date"].has_nulls():
            return
        for name, criterion in zip(self.names, self._criteria, strict=True):
            if has_window(criterion):
                raise PhenoloopError(
                    f"{name!r} has a time window, and these patients have no index date to count "
                    "it from. Use a cohort with an `index`, such as {date: 2020-01-01}."
                )


def _holds(
    criterion: Criterion, tallied: Tallies, members: pl.DataFrame, days: Days = ALWAYS
) -> Flags:
    match criterion:
        case Sex(sex):
            return members["sex"].cast(pl.String).eq_missing(sex).to_numpy()
        case Age():
            number = members["age"].cast(pl.Float32).to_numpy()  # NaN is in no range
        case Count():
            number = tallied[criterion, intersection(criterion.days, days)]
        case Group():
            days = intersection(criterion.days, days)
            met = [_holds(part, tallied, members, days) for part in criterion.parts]
            if criterion.needs == ALL:
                return reduce(np.logical_and, met)
            number = np.array(met).sum(axis=0, dtype=np.int16)
    enough = number >= (criterion.least or 0)
    return enough if criterion.most is None else enough & (number <= criterion.most)
