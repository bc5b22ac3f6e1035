"""Hides what was not yet known on the as-of day."""

import datetime

import numpy as np
import polars as pl

from phenotype_lib.engine.day_keys import FAR
from phenotype_lib.engine.matching import Visible
from phenotype_lib.engine.timeline import Integers

Day = datetime.date | None


def deaths_known_by(patients: pl.DataFrame, as_of: Day) -> pl.DataFrame:
    death = pl.col("death_date")
    return patients.with_columns(pl.when(death <= as_of).then(death)) if as_of else patients


def ends_known_by(events: pl.DataFrame, as_of: Day) -> pl.DataFrame:
    """A later end becomes `FAR`: the event goes on, and has no length yet."""
    if not as_of or "end" not in events.columns:
        return events
    end, far = pl.col("end"), pl.lit(FAR, pl.Int32).cast(pl.Date)
    return events.with_columns(end=pl.when(end > as_of).then(far).otherwise(end))


def ends_known_on(days: Integers) -> Visible:
    """Hides no event from some anchors, but every end date after each one's day."""
    return Visible(np.full(len(days), -FAR), np.full(len(days), FAR), days)


def periods_known_by(periods: pl.DataFrame, as_of: Day, data_end: Day) -> pl.DataFrame:
    """A period that lasts until the data ends is taken to go on to the as-of day."""
    if not as_of:
        return periods
    goes_on = pl.col("end") >= min(as_of, data_end or as_of)
    begun = periods.filter(pl.col("start") <= as_of)
    return begun.with_columns(end=pl.when(goes_on).then(as_of).otherwise("end"))
