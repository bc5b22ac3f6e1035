"""A dataset's events by month, with the patients that the small-cell gate goes by."""

from typing import cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Episodes
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.dataset import Dataset, tallies


class MonthEvents(TypedDict):
    month: str
    """As YYYY-MM."""
    patients: Counted
    """Those with an event that starts in it."""
    events: Episodes
    """Those that start in it. One stay can have thousands, so they are hidden with `patients`."""


class SystemMonths(TypedDict):
    system: str
    """The code system that was loaded, whatever its codes map to."""
    months: list[MonthEvents]
    """Those with any event, in order."""


class MonthlyEvents(TypedDict):
    months: list[MonthEvents]
    """All systems together: the months with any event, in order. Empty for undated data."""
    systems: list[SystemMonths]
    """The same for each code system."""


def monthly_events(dataset: Dataset) -> MonthlyEvents:
    """With exact counts. The first call for a revision reads its events."""
    counted = _counted(dataset).drop_nulls("month")
    return MonthlyEvents(
        months=_rows(counted.filter(pl.col("system").is_null())),
        systems=[
            SystemMonths(system=own["system"][0], months=_rows(own))
            for own in counted.drop_nulls("system").partition_by("system")
        ],
    )


def thin_years(dataset: Dataset, gate: Gate) -> set[tuple[str, int]]:
    """Each system and year whose events are those of too few patients to be shown."""
    if gate.is_exact:
        return set()
    years = _counted(dataset).drop_nulls("year").select("system", "year", "patients")
    return {(system, year) for system, year, patients in years.rows() if gate.hides(patients)}


def _counted(dataset: Dataset) -> pl.DataFrame:
    return tallies.remembered([dataset.artefact.hash, "months"], lambda: _count(dataset))


def _count(dataset: Dataset) -> pl.DataFrame:
    """`system`, a `month` or a `year`, `patients` and `events`. A null system stands for all."""
    systems = dataset.codings.table.lazy().select("code_id", "system").drop_nulls()
    systems = systems.cast({"system": pl.Categorical})
    totals = {"patients": pl.col("patient").n_unique(), "events": pl.col("events").sum()}
    keys, parts = ("system", "month", "year"), []
    for shard in range(dataset.shards):
        events = dataset.events(shard).drop_nulls("date").join(systems, on="code_id")
        month = pl.col("date").dt.month_start().alias("month")
        each = events.group_by("system", month, "patient").len("events").collect()
        each = each.with_columns(year=pl.col("month").dt.year())
        groups = (["system", "month"], ["month"], ["system", "year"])
        parts += [each.group_by(group).agg(**totals) for group in groups]
    counted = pl.concat(parts, how="diagonal").cast({"system": pl.String})
    return counted.group_by(keys).agg(pl.all().cast(pl.Int64).sum()).sort(keys)


def _rows(counted: pl.DataFrame) -> list[MonthEvents]:
    rows = counted.select(pl.col("month").dt.strftime("%Y-%m"), "patients", "events")
    return cast(list[MonthEvents], rows.to_dicts())
