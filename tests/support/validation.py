"""A ward whose 2 × 2 tables can be worked out by hand."""

import polars as pl

from tests.support.events import make_dataset
from tests.support.library import drafted, released

CODE, DRUG, EVERYONE = "ICD9CM:250.00", "RxNorm:6809", "ICD9CM:401.9"
CASES, CODED, TREATED = range(120), [*range(70), *range(120, 123)], range(40, 140)


def ids(numbers):
    return [f"{n:05}" for n in numbers]


LABELS = pl.DataFrame({"patient_id": ids(range(300)), "label": [1] * 120 + [0] * 180})


def diabetes_ward(workspace):
    """Of 310 patients, 300 have a label. Even numbers are women of 40, and odd ones men of 70."""
    having = {CODE: [*CODED, 305], DRUG: TREATED, EVERYONE: range(310)}
    rows = [(patient, "2020-06-01", code) for code in having for patient in ids(having[code])]
    patients = {
        "patient_id": ids(range(310)),
        "sex": ["F", "M"] * 155,
        "birth_date": ["1980-01-01", "1950-01-01"] * 155,
    }
    events = pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")
    make_dataset(workspace, events, patients=pl.DataFrame(patients), shards=2)
    released(workspace, "diabetes", [CODE])
    drafted(workspace, "treated", [DRUG])
    return workspace
