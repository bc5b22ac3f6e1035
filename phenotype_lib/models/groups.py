"""The bands of age and sex that reports are broken down by."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

AGE_LIMITS = (18, 35, 50, 65, 80)
UNKNOWN = "unknown"
AGE_BANDS = (
    f"under {AGE_LIMITS[0]}",
    *(f"{low} to {high - 1}" for low, high in pairwise(AGE_LIMITS)),
    f"{AGE_LIMITS[-1]} and over",
    UNKNOWN,
)
SEXES = ("female", "male", UNKNOWN)


def age_band(age: pl.Expr) -> pl.Expr:
    number = pl.sum_horizontal(age >= limit for limit in AGE_LIMITS)
    band = pl.when(age.is_null()).then(len(AGE_BANDS) - 1).otherwise(number)
    return band.replace_strict(dict(enumerate(AGE_BANDS)), return_dtype=pl.Enum(AGE_BANDS))


def sex_band(sex: pl.Expr) -> pl.Expr:
    names = {"F": "female", "M": "male"}
    return sex.cast(pl.String).replace_strict(names, default=UNKNOWN).cast(pl.Enum(SEXES))


BANDS = {"age": age_band(pl.col("age")), "sex": sex_band(pl.col("sex"))}


def by_band(patients: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """Each band's attribute, name and patients. An attribute that nobody has is passed over."""
    for by, band in BANDS.items():
        if not patients.select((band == UNKNOWN).all()).item():
            for part in patients.with_columns(group=band).sort("group").partition_by("group"):
                yield by, part["group"][0], part
