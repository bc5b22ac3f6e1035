"""A generated hospital in which patients are admitted again and again."""

import datetime

import numpy as np
import polars as pl

from phenotype_lib.criteria import ALWAYS
from phenotype_lib.criteria.parser import RuleKeys
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset

STAY, CREATININE, FAILURE, RARE = "Visit:IP", "LOINC:2160-0", "ICD9CM:428.0", "ICD9CM:277.30"
READMISSION = {
    "index": {"every": [STAY], "at": "end"},
    "prior_observation": 0,
    "features": {"days": [-60, 0], "min_patients": 2},
    "outcome": {"codes": [STAY], "days": [1, 30], "prior": "keep"},
}
RULES = {
    "high": {"codes": [CREATININE], "value": "above 2 mg/dL"},
    "long": {"codes": [STAY], "length": "at least 5", "same_visit": True},
    "failure": {"codes": [FAILURE]},
}


def rules():
    return {name: RuleKeys.model_validate(keys).criterion(ALWAYS) for name, keys in RULES.items()}


def stays(patients=150, seed=0):
    """Three patients have `RARE`, in each of their many stays."""
    random, rows = np.random.default_rng(seed), []

    def add(day, code, end=None, **more):
        dates = [datetime.date(2010, 1, 1) + datetime.timedelta(int(d)) for d in (day, end or day)]
        rows.append(
            {"patient_id": str(patient + 1), "date": str(dates[0]), "code": code, "visit": visit}
            | ({"end": str(dates[1])} if end else {})
            | more
        )

    for patient in range(patients):
        frail, day = random.random() < 0.4, random.integers(1, 200)
        for number in range(12 if patient < 3 else random.integers(1, 6)):
            visit, length = f"v{number}", random.integers(1, 9)
            add(day, STAY, day + length)
            add(day, CREATININE, value=f"{random.uniform(0.5, 2.3) + frail:.1f}", unit="mg/dL")
            for code, has in ((FAILURE, random.random() < 0.2 + 0.4 * frail), (RARE, patient < 3)):
                if has:
                    add(day, code)
            soon = random.random() < 0.15 + 0.6 * frail
            day += length + (random.integers(2, 30) if soon else random.integers(31, 120))
        add(2000, "ICD9CM:V70.0")
    return pl.DataFrame(rows, infer_schema_length=None)


def readmission_cohort(workspace, events=None, **keys):
    make_dataset(workspace, stays() if events is None else events, shards=2)
    return make_cohort(workspace, **READMISSION | keys)
