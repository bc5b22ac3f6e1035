"""A ward of 300 patients for chart reviews. Those numbered under 40 have the code of depression,
those from 40 to 79 only a sister code, and all a blood pressure diagnosis and a sodium result."""

import polars as pl

from tests.support.events import make_dataset
from tests.support.library import released

FOUND, NEAR, PATIENTS = 40, 40, 300


def number(patient_id):
    return int(patient_id.removeprefix("MRN"))


def stratum(patient_id):
    return (number(patient_id) >= FOUND) + (number(patient_id) >= FOUND + NEAR)


def truth(patient_id):
    """The cases are 30 of those found, 20 near misses, and nobody else."""
    return "yes" if 10 <= number(patient_id) < 60 else "no"


def ward_events():
    rows = []
    for n in range(PATIENTS):
        own = ["ICD9CM:296.20", "ICD9CM:296.21", None][stratum(f"MRN{n:04}")]
        rows += [
            (f"MRN{n:04}", "2020-03-04", own, None, None),
            (f"MRN{n:04}", "2019-01-02", "ICD9CM:401.9", None, None),
            (f"MRN{n:04}", "2020-05-06", "LAB:sodium", "141", "mmol/L"),
        ]
    columns = ["patient_id", "date", "code", "value", "unit"]
    return pl.DataFrame(rows, columns, orient="row").drop_nulls("code")


def make_ward(workspace):
    make_dataset(workspace, ward_events(), shards=2)
    released(workspace, "depression", ["ICD9CM:296.20"])
    return workspace
