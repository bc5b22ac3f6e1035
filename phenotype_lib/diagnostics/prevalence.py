"""Whom definitions find in one shard, by year, age and sex. Shards' tables add up."""

import numpy as np
import polars as pl

from phenotype_lib.diagnostics.population import Everyone, Population, with_age
from phenotype_lib.features import Evaluator
from phenotype_lib.features.timeline import Flags
from phenotype_lib.models.groups import BANDS

YEAR = pl.col("index_date").dt.year()


def by_group(members: pl.DataFrame, flags: Flags, by: str, group: pl.Expr) -> pl.DataFrame:
    """`by`, `group`, `order`, `patients`, and a column of counts for each definition's number."""
    found = pl.DataFrame({str(number): column for number, column in enumerate(flags.T)})
    return (
        members.select(group=group)
        .hstack(found)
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
    events: pl.DataFrame,
    members: pl.DataFrame,
    flags: Flags,
) -> pl.DataFrame:
    """A cohort's years are those of its index dates. In a dataset, a year has the patients with
    any event in it, and a definition sees that year's events alone."""
    tables = [by_group(members, flags, by, band) for by, band in BANDS.items()]
    if isinstance(population, Everyone) and population.dataset.dated:
        members, events = _patient_years(population.events(shard), members, events)
        flags = evaluator.holds(events, members)
    return pl.concat([*tables, by_group(members, flags, "year", YEAR)])


def _patient_years(
    all_events: pl.LazyFrame, members: pl.DataFrame, events: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each year of a patient as a member of its own, so that one pass evaluates all years."""
    year = pl.col("date").dt.year().alias("year")
    years = (
        all_events.group_by("patient", year)
        .agg(index_date=pl.col("date").max())
        .join(members.lazy().select("patient", "birth_date", "sex"), on="patient")
        .collect()
    )
    years = years.with_columns(own=np.arange(years.height, dtype=np.uint32))
    keys = years.select("patient", "year", "own")
    moved = events.with_columns(year).join(keys, on=["patient", "year"], maintain_order="left")
    return with_age(years.with_columns(patient="own")), moved.with_columns(patient="own")
