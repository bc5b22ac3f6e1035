"""Stops a load that brings far fewer events than it should, as a cut-off export does."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from phenotype_lib.dataset import Dataset
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.ingest.options import MAX_DROP, Options
from phenotype_lib.ingest.tally import Days

# Below this many expected events, a drop may be chance.
MIN_EXPECTED = 50
RECENT_DAYS = 28
# The share of a day's events that its first extract is expected to hold. Others are recorded late.
PROMPT = 0.75


@dataclass(frozen=True)
class Volume:
    previous: Dataset
    options: Options
    days: Days

    def check(self, end: date | None) -> list[str]:
        """Raises, or returns a note for a load by hand that may well mean to be small.

        `end` is the last day that the load's files should cover, if it has any.
        """
        options, days = self.options, self.days
        if not options.append:
            stops = options.max_drop is not None
            return self._compare(self.previous.volume(), days.all, "the snapshot before", stops)
        self._compare(days.replaced, days.new, "those that it replaces", stops=True)
        if not end:
            return []
        stored = self.previous.volume().filter(pl.col("system").is_in(self._systems()))
        last = stored.filter(pl.col("date") <= self.previous.data_end).select(pl.max("date")).item()
        if not last:
            return []
        end = max(end, last + timedelta(1)) if days.new.is_empty() else end
        stops = options.max_drop is not None or bool(options.key or options.replace_dates)
        later = days.all.filter(pl.col("date") > last)
        return self._compare(_expected(stored, last, end), later, "the weeks before suggest", stops)

    def _systems(self) -> Collection[str]:
        """Those of the load, and those that last came together with one of them."""
        feeds: dict[str, int] = self.previous.manifest["feeds"]
        brought = set(self.days.new["system"]) or set(feeds)
        together = {feeds[system] for system in brought if system in feeds}
        companions = {system for system, feed in feeds.items() if feed in together}
        return list(self.options.replace_systems or brought | companions)

    def _compare(
        self, expected: pl.DataFrame, found: pl.DataFrame, what: str, stops: bool
    ) -> list[str]:
        limit = MAX_DROP if self.options.max_drop is None else self.options.max_drop
        has = _by_system(found)
        short = {
            system: f"{system} {has.get(system, 0):,} for {events:,}"
            for system, events in _by_system(expected).items()
            if events >= MIN_EXPECTED and has.get(system, 0) < events * (1 - limit)
        }
        if short and stops:
            raise PhenoloopError(
                f"This load has far fewer events than {what}: {'; '.join(short.values())}. Nothing "
                "was stored. Check that the export is whole, or allow the drop with --max-drop 1 "
                "(in a pipeline, max_drop: 1)."
            )
        note = f"This load has far fewer {', '.join(short)} events than {what}. Is it whole?"
        return [note] if short else []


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
