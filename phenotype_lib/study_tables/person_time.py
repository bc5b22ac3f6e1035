"""A cohort's days at risk, cut at new years and at the birthdays that start an age band."""

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.follow_up import OUTCOME
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.models.groups import AGE_LIMITS, BANDS

_FIRST, _LAST = pl.col("first"), pl.col("last")


def time_at_risk(cohort: Cohort) -> pl.DataFrame:
    """`owner`, `birth_date`, `sex`, the `first` and `last` day at risk, and whether the `outcome`
    falls on the last. Where a patient's episodes overlap, a day belongs to the earliest."""
    members = cohort.patients(follow_up=True)
    if not (cohort.spec.index and (outcome := cohort.spec.outcome)):
        raise PhenoloopError(
            f"Incidence needs dates, and the cohort {cohort.name!r} has no `index`."
        )
    opens = (outcome.days[0] or 0) if outcome.days else 1
    people = pl.concat(
        cohort.dataset.patients(n).select("patient", "birth_date") for n in cohort.shards
    )
    index, days = (
        pl.col("index_date").cast(pl.Int32),
        pl.col("follow_up_days").ceil().cast(pl.Int32),
    )
    happened = pl.col("event") == OUTCOME
    # A label file may give an event on day 0, which then counts as one day at risk.
    first = pl.when(happened).then(pl.min_horizontal(opens, days)).otherwise(opens)
    spans = (
        members.drop_nulls(["follow_up_days", "event"])
        .join(people, on="patient", how="left", maintain_order="left")
        .select(
            "birth_date",
            owner=pl.col("patient_id").rle_id(),
            sex=BANDS["sex"],
            first=index + first,
            last=index + days,
            outcome=happened,
        )
        .filter(_FIRST <= _LAST)
    )
    if cohort.repeats:
        taken = _LAST.cum_max().shift().over("owner")
        spans = spans.with_columns(first=pl.max_horizontal(_FIRST, taken + 1))
    return spans.filter(_FIRST <= _LAST)


def cut(spans: pl.DataFrame) -> pl.DataFrame:
    """`owner`, `year`, `age`, `sex`, `days` and `events`, for each piece of the spans."""
    first_year, last_year = (day.cast(pl.Date).dt.year() for day in (_FIRST, _LAST))
    year, age = pl.col("year"), pl.col("age")
    yearly = (
        spans.lazy()
        .with_columns(year=pl.int_ranges(first_year, last_year + 1, dtype=pl.Int32))
        .explode("year")
    )
    yearly = _within(yearly, _day(year, 1, 1), _day(year + 1, 1, 1))
    born = pl.col("birth_date").dt
    # Someone born on 29 February turns older on 1 March.
    yearly = yearly.with_columns(
        age=year - born.year(), birthday=_day(year, born.month(), 1) + born.day() - 1
    )
    turns = age.is_in(list(AGE_LIMITS)).fill_null(False)
    birthday = pl.col("birthday")
    pieces = [
        yearly.filter(~turns),
        _within(yearly.filter(turns), _FIRST, birthday).with_columns(age - 1),
        _within(yearly.filter(turns), birthday, _LAST + 1),
    ]
    return (
        pl.concat(pieces)
        .select(
            "owner",
            "year",
            BANDS["age"].alias("age"),
            "sex",
            days=(_LAST - _FIRST + 1).cast(pl.Int64),
            events=pl.col("outcome").cast(pl.Int64),
        )
        .collect()
    )


def _day(year: pl.Expr, month: pl.Expr | int, day: int) -> pl.Expr:
    return pl.date(year, month, day).cast(pl.Int32)


def _within(spans: pl.LazyFrame, start: pl.Expr, stop: pl.Expr) -> pl.LazyFrame:
    """The part of each span from `start` to the day before `stop`."""
    return spans.with_columns(
        first=pl.max_horizontal(_FIRST, start),
        last=pl.min_horizontal(_LAST, stop - 1),
        outcome=pl.col("outcome") & (stop > _LAST),
    ).filter(_FIRST <= _LAST)
