"""Says which definitions hold for which members. Every step of the product asks here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from itertools import compress

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import (
    ALWAYS,
    Age,
    Count,
    Criterion,
    Dates,
    Days,
    Group,
    Observed,
    Sex,
    has_window,
    windows_in,
    within,
)
from phenotype_lib.criteria.nodes import ALL
from phenotype_lib.criteria.trees import is_plain
from phenotype_lib.criteria.windows import intersection
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import FAR
from phenotype_lib.engine.matching import Matcher, Visible
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.records import Records, Spans
from phenotype_lib.engine.tally import PRESENCE, Tally
from phenotype_lib.engine.timeline import Flags, Integers, Timeline, day_numbers

Tallies = dict[tuple[Count, Days], Integers]
Recorded = pl.LazyFrame | pl.DataFrame | Timeline | Records
"""A timeline must be that of the same members, inside the evaluator's `days`. Only `Records` will
do for an evaluator that is not plain."""


class Evaluator:
    """Evaluates named definitions over one shard at a time. It pickles.

    `codes` is as `CodeIds` takes it. No definition sees an event outside `days`, whatever its
    own window, nor an end date after them. Events have `patient`, `code_id`, `date` and `count`,
    in any order, and only those with `code_ids` are needed. Members have `patient`, `index_date`,
    `age` and `sex`, and may have `index_end` and `index_visit`.

    The array kernel answers the plain definitions, and the `Matcher` the rest.
    """

    def __init__(
        self,
        definitions: Mapping[str, Criterion],
        codes: pl.DataFrame | CodeIds,
        days: Days = ALWAYS,
    ) -> None:
        self.names, self.days = list(definitions), days
        self._criteria = [within(each, days) for each in definitions.values()]
        self.needs = Needs.of(self._criteria, codes)
        self.code_ids = self.needs.code_ids
        self._plain = list(map(is_plain, self._criteria))
        self.is_plain = all(self._plain)
        self._ids = {
            pair: self.needs.known.of(pair[0].events)
            for each in compress(self._criteria, self._plain)
            for pair in windows_in(each)
        }

    def holds(self, events: Recorded, members: pl.DataFrame) -> Flags:
        """Members × definitions."""
        self._require_index(members)
        flags = np.empty((len(self.names), members.height), np.bool_)
        tallied = self._tally(events, members) if self._ids else {}
        if not self.is_plain:
            assert isinstance(events, Records)
            matcher, anchors, visible = self.matching(events, members)
        for number, criterion in enumerate(self._criteria):
            if self._plain[number]:
                flags[number] = _holds(criterion, tallied, members)
            else:
                flags[number] = matcher.holds(criterion, anchors, visible)
        return flags.T

    def matching(
        self, records: Records, members: pl.DataFrame
    ) -> tuple[Matcher, Spans, Visible | None]:
        """The members as anchors, and what they may see."""
        anchors = Spans.of(members["patient"], members["index_date"], members["index_date"])
        if "index_end" in members.columns:
            anchors = replace(anchors, end=day_numbers(members["index_end"]))
        asked = self.needs.columns.intersection(records.events.columns)
        if "index_visit" in members.columns and "visit" in asked:
            anchors = replace(anchors, row=records.rows_of_visits(members["index_visit"]))
        if self.days == ALWAYS:
            return Matcher(records, self.needs.known), anchors, None
        first, last = self.days
        until = anchors.start + (FAR if last is None else last)
        goes_on = anchors.end > np.maximum(until, anchors.start)
        anchors = replace(anchors, end=np.where(goes_on, FAR, anchors.end))
        visible = Visible(anchors.start + (-FAR if first is None else first), until, until)
        return Matcher(records, self.needs.known), anchors, visible

    def _tally(self, events: Recorded, members: pl.DataFrame) -> Tallies:
        events = events.events if isinstance(events, Records) else events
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
            doubled = [self.needs.known.doubled(c.events) for c, _ in counts if unit == "events"]
            tally = Tally([self._ids[count] for count in counts], unit, narrower, doubled)
            tallied.update(zip(counts, tally(timeline, members.height), strict=True))
        return tallied

    def _require_index(self, members: pl.DataFrame) -> None:
        if not members["index_date"].has_nulls():
            return
        for name, criterion in zip(self.names, self._criteria, strict=True):
            if needs_index(criterion):
                raise PhenoloopError(
                    f"{name!r} has a time window, and these patients have no index date to count "
                    "it from. Use a cohort with an `index`, such as {date: 2020-01-01}."
                )


def needs_index(criterion: Criterion) -> bool:
    """Whether it goes by the index's day. What hangs on another event does not."""
    match criterion:
        case Group():
            return has_window(criterion) or any(map(needs_index, criterion.parts))
        case Count():
            tied = criterion.windows or criterion.same_visit or criterion.same_period
            return bool(tied) or has_window(criterion)
    return isinstance(criterion, Dates | Observed)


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
        case _:
            raise TypeError(f"{criterion.kind} is not plain.")
    enough = number >= (criterion.least or 0)
    return enough if criterion.most is None else enough & (number <= criterion.most)
