"""Stops a load that brings far fewer events than it should, as a cut-off export does."""

from datetime import date, timedelta

import polars as pl

from phenotype_lib.errors import PhenoloopError

DEFAULT_MAX_DROP = 0.25
# Below this many expected events, a drop may be chance.
MIN_EXPECTED = 50
RECENT_DAYS = 28


def drops(expected: pl.DataFrame, found: pl.DataFrame, max_drop: float | None) -> list[str]:
    """The systems whose events fall short, each with its two counts."""
    limit = DEFAULT_MAX_DROP if max_drop is None else max_drop
    has = _by_system(found)
    return [
        f"{system} {has.get(system, 0):,} for {events:,}"
        for system, events in _by_system(expected).items()
        if events >= MIN_EXPECTED and has.get(system, 0) < events * (1 - limit)
    ]


def _by_system(days: pl.DataFrame) -> dict[str, int]:
    return dict(days.group_by("system").agg(pl.col("events").sum()).sort("system").iter_rows())


def expected_after(stored: pl.DataFrame, old_end: date, new_end: date) -> pl.DataFrame:
    """The least that the new days should hold: for each, the second quietest of the last four
    such weekdays, halved to allow for holidays and events that are recorded late."""
    weekday = pl.col("date").dt.weekday().alias("weekday")
    recent = stored.filter(
        pl.col("date").is_between(old_end - timedelta(RECENT_DAYS - 1), old_end)
    ).group_by("system", weekday)
    usual = recent.agg(pl.col("events").sort(descending=True).get(2, null_on_oob=True) // 2)
    days = pl.date_range(old_end, new_end, closed="right", eager=True).alias("date").to_frame()
    return days.select(weekday).join(usual, on="weekday").drop_nulls()


def stop_on(short: list[str], what: str) -> None:
    if short:
        raise PhenoloopError(
            f"This load has far fewer events than {what}: {'; '.join(short)}. Nothing was stored. "
            "Check that the export is whole, or allow the drop with --max-drop 1."
        )
