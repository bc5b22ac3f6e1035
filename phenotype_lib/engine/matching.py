"""Which events belong to which member, and so which criteria hold. It answers every node."""

import weakref
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from phenotype_lib.criteria import (
    ALWAYS,
    Age,
    Count,
    Criterion,
    Dates,
    Days,
    Events,
    Group,
    Observed,
    Sex,
    Window,
)
from phenotype_lib.criteria.nodes import ALL, ANY
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import FAR, keys_of, ranges
from phenotype_lib.engine.doubled import sources_of, written_first
from phenotype_lib.engine.filters import passes
from phenotype_lib.engine.index_dates import age_at
from phenotype_lib.engine.records import Records, Spans
from phenotype_lib.engine.timeline import Flags, Integers, starts_of_runs

_KEPT_SELECTIONS = 256
_FEW_ANCHORS = 2000


class Visible(NamedTuple):
    """For each anchor, the first and last day on which any criterion may see an event."""

    first: Integers
    last: Integers
    known: Integers | None = None
    """If given, an end date after this day is not yet known."""

    def of(self, anchors: Integers) -> "Visible":
        known = None if self.known is None else self.known.take(anchors)
        return Visible(self.first.take(anchors), self.last.take(anchors), known)


class Matcher:
    """An anchor is what a criterion is asked of: a member, or an event that it hangs on."""

    def __init__(self, records: Records, code_ids: CodeIds) -> None:
        self.records, self.code_ids = records, code_ids
        own = weakref.proxy(self)  # in a cycle, each shard's events would outlive its step
        self.candidates = lru_cache(_KEPT_SELECTIONS)(partial(Matcher._candidates, own))
        self.select = lru_cache(_KEPT_SELECTIONS)(partial(Matcher._select, own))

    def _candidates(self, events: Events) -> Spans:
        """Those that pass all but `having`, by patient and day."""
        if events.any_code and events.domain == "death":
            found = self.records.deaths(events.lasts)
        elif events.domain == "observation_period":
            found = self.records.periods
        else:
            found = self.records.with_codes(self.code_ids.of(events), events.lasts)
        if events.first_ever:
            found = found.sorted()
            found = found[self.pick(found, "first")]
        for test in events.where:
            found = found[passes(test, self.records, found)]
        found = found.sorted()  # only now, when they are fewest
        if doubled := self.code_ids.doubled(events):
            ids = self.records.numbers("code_id", found.row).astype(np.intp)
            found = found[written_first(sources_of(doubled, ids), found.patient, found.start, ids)]
        if any(days := (events.starts_on, events.ends_on)):
            found = found.including(days[0]).including(days[1]).cut(*days)
        return found

    def _select(self, events: Events) -> Spans:
        found = self.candidates(events)
        return found[self.holds(Group(events.having), found)] if events.having else found

    def pick(self, spans: Spans, which: str) -> Integers:
        """The places of each patient's `first`, `last` or `all`. Within a day, `order` decides."""
        if which == "all" or not len(spans):
            return np.arange(len(spans))
        starts = starts_of_runs(spans.patient)
        day = spans.keys.take(starts if which == "first" else np.append(starts[1:], len(spans)) - 1)
        tied, patient = ranges(
            *(np.searchsorted(spans.keys, day, side) for side in ("left", "right"))
        )
        if len(tied) > len(day):
            order = self.records.numbers("order", spans.row.take(tied))
            tied = tied.take(np.lexsort((order, patient)))
        return tied.take(starts_of_runs(patient))

    def holds(self, criterion: Criterion, anchors: Spans, visible: Visible | None = None) -> Flags:
        if not len(anchors):
            return np.zeros(0, np.bool_)
        match criterion:
            case Group():
                return self._group(criterion, anchors, _narrowed(visible, anchors, criterion.days))
            case Count():
                return _between(self._count_if_any(criterion, anchors, visible), criterion)
            case Age():
                return _between(self._age(anchors, by_year=criterion.by_year), criterion)
            case Sex(sex):
                return self.records.attribute("sex", anchors).eq_missing(sex).to_numpy()
            case Dates(first, last, on):
                day = getattr(anchors, on).astype("datetime64[D]")
                return (day >= np.datetime64(first or "0001")) & (
                    day <= np.datetime64(last or "9999-12-31")
                )
            case Observed(before, after):
                start, end = self.records.period_of(anchors)
                return (start + before <= anchors.start) & (anchors.start + after <= end)

    def matches(
        self, count: Count, anchors: Spans, visible: Visible | None = None
    ) -> tuple[Integers, Spans]:
        """The events that count for each anchor, and the anchor's place beside each."""
        events, first, stop = self._starting_inside(count, anchors, visible)
        places, owner = ranges(first, stop)
        found, kept = events[places], np.ones(len(places), np.bool_)
        if visible and visible.known is not None:
            goes_on = self.records.numbers("end", found.row) > visible.known.take(owner)
            found = replace(found, end=np.where(goes_on, FAR, found.end))
            kept &= ~(goes_on & _tests_length(count))
        if ends := [window for window in count.windows if window.on == "end"]:
            low, high = self._limits(ends, anchors, same_period=count.same_period)
            kept &= (low.take(owner) <= found.end) & (found.end <= high.take(owner))
        if count.same_visit:
            visit = self.records.numbers("visit", anchors.row).take(owner)
            kept &= visit == self.records.numbers("visit", found.row)
        if not kept.all():
            found, owner = found[kept], owner[kept]
        if visible and count.events.having:  # what an event has then depends on who sees it
            kept = self.holds(Group(count.events.having), found, visible.of(owner))
            found, owner = found[kept], owner[kept]
        return owner, found

    def count(self, count: Count, anchors: Spans, visible: Visible | None = None) -> Integers:
        unit = "events" if count.unit == "days" and not self.records.dated else count.unit
        by_pair = count.same_visit or any(window.on == "end" for window in count.windows)
        by_pair |= bool(visible and visible.known is not None and _tests_length(count))
        if by_pair or unit in ("codes", "visits") or (visible and count.events.having):
            owner, found = self.matches(count, anchors, visible)
            if unit == "events":
                return np.bincount(owner, self._weights(found), len(anchors)).astype(np.int64)
            distinct = self._distinct_by(unit, found)
            pairs = pl.DataFrame({"owner": owner, "of": distinct}, nan_to_null=True).drop_nulls()
            return np.bincount(pairs.unique()["owner"].to_numpy(), minlength=len(anchors))
        events, first, stop = self._starting_inside(count, anchors, visible)
        if count.least <= 1 and not count.most:  # only whether there is any
            return np.maximum(stop - first, 0)
        weights = (
            self._weights(events) if unit == "events" else np.diff(events.keys, prepend=-1) > 0
        )
        before = np.concatenate([[0], np.cumsum(weights)]).astype(np.int64)
        return np.maximum(before.take(stop) - before.take(first), 0)

    def _count_if_any(self, count: Count, anchors: Spans, visible: Visible | None) -> Integers:
        """As `count`, but no window is worked out for the many patients without such events."""
        patients = self.candidates(count.events).patient
        if len(anchors) < max(len(patients), _FEW_ANCHORS):
            return self.count(count, anchors, visible)
        has_any = np.zeros(int(patients.max(initial=0)) + 2, np.bool_)
        has_any[patients] = True
        asked = np.flatnonzero(has_any.take(anchors.patient, mode="clip"))
        counts = np.zeros(len(anchors), np.int64)
        if len(asked):
            counts[asked] = self.count(count, anchors[asked], visible and visible.of(asked))
        return counts

    def _distinct_by(self, unit: str, events: Spans) -> Any:
        if unit == "days":
            return events.start
        if unit == "visits":
            return self.records.numbers("visit", events.row)
        return self.code_ids.standard(self.records.numbers("code_id", events.row))

    def _weights(self, events: Spans) -> Any:
        return np.nan_to_num(self.records.numbers("count", events.row), nan=1)

    def _starting_inside(
        self, count: Count, anchors: Spans, visible: Visible | None
    ) -> tuple[Spans, Integers, Integers]:
        """The events, and each anchor's range of those that start inside its windows."""
        events = self.candidates(count.events) if visible else self.select(count.events)
        starts = [Window(count.days), *(each for each in count.windows if each.on == "start")]
        low, high = self._limits(starts, anchors, same_period=False)
        for limits in (visible, self.records.period_of(anchors) if count.same_period else None):
            if limits:
                low, high = np.maximum(low, limits[0]), np.minimum(high, limits[1])
        first = np.searchsorted(events.keys, keys_of(anchors.patient, low))
        return events, first, np.searchsorted(events.keys, keys_of(anchors.patient, high), "right")

    def _limits(
        self, windows: list[Window], anchors: Spans, *, same_period: bool
    ) -> tuple[Integers, Integers]:
        low, high = np.full(len(anchors), -FAR, np.int32), np.full(len(anchors), FAR, np.int32)
        open_ends = self.records.period_of(anchors) if same_period else (low, high)
        for window in windows:
            day, (first, last) = getattr(anchors, window.anchor), window.days
            low = np.maximum(low, open_ends[0] if first is None else day + first)
            high = np.minimum(high, open_ends[1] if last is None else day + last)
        return low, high

    def _group(self, group: Group, anchors: Spans, visible: Visible | None) -> Flags:
        if group.needs not in (ALL, ANY):
            return _between(
                sum(self.holds(p, anchors, visible).astype(int) for p in group.parts), group
            )
        settles, open_ = group.needs == ANY, np.arange(len(anchors))
        result = np.full(len(anchors), settles)
        for part in group.parts:  # each is asked only about the anchors that are still open
            unsettled = np.flatnonzero(self.holds(part, anchors, visible) != settles)
            if len(unsettled) < len(anchors):
                open_, anchors = open_.take(unsettled), anchors[unsettled]
                visible = visible and visible.of(unsettled)
        result[open_] = not settles
        return result

    def _age(self, anchors: Spans, *, by_year: bool) -> Any:
        day = pl.Series("index_date", anchors.start, pl.Int32).cast(pl.Date)
        born = self.records.attribute("birth_date", anchors)
        if by_year:
            return (day.dt.year() - born.dt.year()).to_numpy()
        return pl.DataFrame([day, born]).select(age_at()).to_series().to_numpy()


def _narrowed(visible: Visible | None, anchors: Spans, days: Days) -> Visible | None:
    if days == ALWAYS:
        return visible
    first, last = (far if day is None else day for day, far in zip(days, (-FAR, FAR), strict=True))
    own = Visible(anchors.start + first, anchors.start + last)
    if visible is None:
        return own
    first_day, last_day = np.maximum(own.first, visible.first), np.minimum(own.last, visible.last)
    return Visible(first_day, last_day, visible.known)


def _tests_length(count: Count) -> bool:
    return any(test.field == "length" for test in count.events.where)


def _between(number: Any, limits: Count | Age | Group) -> Flags:
    """NaN is in no range."""
    least = -np.inf if limits.least is None else limits.least
    return (number >= least) & (number <= (np.inf if limits.most is None else limits.most))
