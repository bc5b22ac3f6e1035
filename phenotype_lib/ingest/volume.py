"""Stops a load that would lose much of a dataset, or that is cut off."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NoReturn

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.layout import Shard
from phenotype_lib.ingest.count_changes import Days
from phenotype_lib.ingest.options import COVERED, MAX_DROP, Options

# Below this many expected events, a drop may be chance, unless it loses most of the dataset.
MIN_EXPECTED = 50
RECENT_DAYS = 28
# The share of a day's events that its first extract is expected to hold. Others are recorded late.
PROMPT = 0.75
_WHOLE = (
    "Check that the export is whole, or allow the drop with --max-drop 1 "
    "(in a pipeline, max_drop: 1)."
)
_MEANT = (
    "Give --append to add to the dataset, or --replace if this export is meant to take its place "
    "(in a pipeline, append: true or replace: true)."
)


@dataclass(frozen=True)
class Volume:
    previous: Dataset
    options: Options
    days: Days

    def check_snapshot(self) -> None:
        """Month by month, so that the export of another period cannot pass for the whole."""
        before, after = self.previous.volume(), self.days.all
        if before["date"].has_nulls() == after["date"].has_nulls():
            after = _by_month(before).join(_by_month(after), ["system", "date"], nulls_equal=True)
            after = after.select("system", events=pl.min_horizontal("events", "events_right"))
        for named in (pl.col("system"), pl.lit("all systems").alias("system")):
            if short := self._short(before.with_columns(named), after.with_columns(named)):
                _stop("events, month by month, than the snapshot before", short, _MEANT)

    def check_append(self, end: date | None, data_end: date | None) -> list[str]:
        """Raises, or returns a note for a load by hand that is too thin to move `data_end`.

        `end` is the last day that the load's files should cover, if it has any.
        """
        options, days = self.options, self.days
        if short := self._short(days.replaced, days.new):
            _stop("events than those that it replaces", short, _WHOLE)
        if options.replace_dates == COVERED:  # a stray date would stretch what it covers
            emptied = days.replaced.join(days.new, on="date", how="anti")
            if short := self._short(emptied, emptied.clear()):
                _stop("events than it replaces, on days that it skips", short, _WHOLE)
        if not end:
            return []
        stored = self.previous.volume().filter(pl.col("system").is_in(self._systems()))
        last = stored.filter(pl.col("date") <= self.previous.data_end).select(pl.max("date")).item()
        if not last:
            return []
        end = max(end, last + timedelta(1)) if days.new.is_empty() else end
        found = days.all.filter(pl.col("date") > last)
        short = self._short(_expected(stored, last, end), found)
        strict = options.max_drop is not None or options.key or options.replace_dates
        if short and (strict or data_end != self.previous.data_end):
            _stop("events than the weeks before suggest", short, _WHOLE)
        note = f"This load has far fewer {', '.join(short)} events than the weeks before suggest."
        return [note] if short else []

    def check_patients(self, shards: Sequence[Shard], edits: pl.DataFrame) -> None:
        """Another site's export may have as many events as the snapshot that it would replace."""
        previous = self.previous
        before, after = (
            previous.store.scan([shard.patients_path for shard in of if shard.patients_path])
            .select("patient_id")
            .drop_nulls()
            for of in (map(previous.shard, range(previous.shards)), shards)
        )
        before = before.join(edits.lazy(), on="patient_id", how="anti")
        expected, found = (
            rows.select(pl.len()).collect(engine="streaming").item()
            for rows in (before, before.join(after, on="patient_id", how="semi"))
        )
        if self._is_drop(expected, found, expected):
            _stop(
                "of the dataset's patients than it had", {"": f"{found:,} of {expected:,}"}, _MEANT
            )

    def _systems(self) -> Collection[str]:
        """Those of the load, and those that last came together with one of them."""
        feeds: dict[str, int] = self.previous.manifest["feeds"]
        brought = set(self.days.new["system"]) or set(feeds)
        together = {feeds[system] for system in brought if system in feeds}
        companions = {system for system, feed in feeds.items() if feed in together}
        return list(self.options.replace_systems or brought | companions)

    def _short(self, expected: pl.DataFrame, found: pl.DataFrame) -> dict[str, str]:
        has = _by_system(found)
        return {
            system: f"{system} {has.get(system, 0):,} for {events:,}"
            for system, events in _by_system(expected).items()
            if self._is_drop(events, has.get(system, 0), self.previous.manifest["events"])
        }

    def _is_drop(self, expected: int, found: int, in_dataset: int) -> bool:
        matters = expected >= MIN_EXPECTED or expected - found > in_dataset / 2
        limit = MAX_DROP if self.options.max_drop is None else self.options.max_drop
        return matters and found < expected * (1 - limit)


def _stop(what: str, short: dict[str, str], advice: str) -> NoReturn:
    figures = "; ".join(short.values())
    raise PhenoloopError(f"This load has far fewer {what}: {figures}. Nothing was stored. {advice}")


def _by_month(days: pl.DataFrame) -> pl.DataFrame:
    return days.group_by("system", pl.col("date").dt.month_start()).agg(pl.col("events").sum())


def _by_system(days: pl.DataFrame) -> dict[str, int]:
    return dict(days.group_by("system").agg(pl.col("events").sum()).sort("system").iter_rows())


def _expected(stored: pl.DataFrame, last: date, end: date) -> pl.DataFrame:
    """What the days after `last` should hold: each as much as the second quietest of the last
    four such weekdays."""
    weekday = pl.col("date").dt.weekday().alias("weekday")
    recent = stored.filter(pl.col("date").is_between(last - timedelta(RECENT_DAYS - 1), last))
    quiet = pl.col("events").sort(descending=True).get(2, null_on_oob=True)
    usual = recent.group_by("system", weekday).agg((quiet * PROMPT).cast(pl.Int64))
    days = pl.date_range(last, end, closed="right", eager=True).alias("date").to_frame()
    return days.select(weekday).join(usual, on="weekday").drop_nulls()
