"""Whom definitions find in one shard, by year, age and sex. Shards' tables add up."""

import numpy as np
import polars as pl

from phenotype_lib.diagnostics.patient_copies import Read, events_of, of_copies
from phenotype_lib.diagnostics.population import DatasetPatients, Population, last_days
from phenotype_lib.engine import Evaluator, age_at
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags, day_numbers, rows_of
from phenotype_lib.models.groups import BANDS

YEAR = pl.col("index_date").dt.year()


def by_group(members: pl.DataFrame, flags: Flags, by: str, group: pl.Expr) -> pl.DataFrame:
    """`by`, `group`, `order`, `patients`, and a column of counts for each definition's number."""
    found = pl.DataFrame({str(number): column for number, column in enumerate(flags.T)})
    rows = members.select(group=group).hstack(found)
    if RowOwners.of(members).repeat:  # one counts in each group that has an episode
        rows = (
            rows.hstack(members[["patient_id"]]).group_by("group", "patient_id").agg(pl.all().any())
        )
    return (
        rows.drop("patient_id", strict=False)
        .drop_nulls("group")
        .group_by("group")
        .agg(pl.len().alias("patients"), pl.all().sum())
        .with_columns(
            pl.col("group").cast(pl.String),
            by=pl.lit(by),
            order=pl.col("group").to_physical().cast(pl.Int64),
        )
    )


def groups_in(
    population: Population,
    shard: int,
    evaluator: Evaluator,
    events: Read,
    members: pl.DataFrame,
    flags: Flags,
) -> pl.DataFrame:
    """A cohort's years are those of its index dates. In a dataset, a year has the patients with
    any event in it, and a definition sees that year's events alone."""
    tables = [by_group(members, flags, by, band) for by, band in BANDS.items()]
    if isinstance(population, DatasetPatients) and population.dataset.dated:
        members, events = _patient_years(population.events(shard), members, events)
        flags = evaluator.holds(events, members)
    return pl.concat([*tables, by_group(members, flags, "year", YEAR)])


def _patient_years(
    all_events: pl.LazyFrame, members: pl.DataFrame, read: Read
) -> tuple[pl.DataFrame, Read]:
    """Each year of a patient as a member of its own, so that one pass evaluates all years."""
    everything = all_events.select("patient", "date").collect()
    days = day_numbers(everything["date"])
    first = int(days.min()) if len(days) else 0
    calendar = pl.Series(np.arange(first, days.max(initial=first) + 1, dtype=np.int32))
    year_of_day = calendar.cast(pl.Date).dt.year().to_numpy()
    year_of_day = year_of_day - year_of_day[0]
    years = int(year_of_day[-1]) + 1

    def moved(events: pl.DataFrame) -> pl.DataFrame:
        row = rows_of(members["patient"], events["patient"].to_numpy())
        year = year_of_day.take(day_numbers(events["date"]) - first)
        return events.with_columns(patient=(row * years + year).astype(np.uint32))

    last = last_days(
        moved(everything), pl.int_range(members.height * years, dtype=pl.UInt32, eager=True)
    )
    seen = last.is_not_null().arg_true()
    copies = members[seen // years].with_columns(copy=seen, index_date=last[seen])
    of_years = of_copies(read, moved(events_of(read)), copies)
    return copies.drop("patient_id").with_columns(age_at(), patient="copy"), of_years
