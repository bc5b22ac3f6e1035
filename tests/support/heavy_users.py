"""Generated patients who differ in how much care they use, so that all their codes go together.

Each code belongs to one of twelve conditions. A patient's codes grow with their visits and with
how bad each condition is. The outcome follows the conditions, and not the visits.
"""

import datetime

import numpy as np
import polars as pl

from tests.support.cohorts import INDEX_CODE, OUTCOME_CODE, make_cohort
from tests.support.corpora import Corpus
from tests.support.events import make_dataset

CONDITIONS = 12


def records(patients, codes, seed=0):
    """Patients × codes, whether each is present, and each patient's risk with a variance of 1."""
    random = np.random.default_rng(seed)
    visits = random.gamma(1.5, 1 / 1.5, (patients, 1))
    frailty = random.standard_normal((patients, 1))
    leaning = np.resize([0.8, 0.6, -0.5, 0.3], CONDITIONS)
    illness = leaning * frailty + np.sqrt(1 - leaning**2) * random.standard_normal(
        (patients, CONDITIONS)
    )
    telling = random.uniform(0, 0.8, codes) * illness[:, np.arange(codes) % CONDITIONS]
    present = random.poisson(visits * random.lognormal(-1.8, 0.7, codes) * np.exp(telling)) > 0
    risk = frailty[:, 0] + 0.4 * illness[:, 3]
    return present, risk / risk.std()


def _events(present):
    patient, code = np.nonzero(present)
    return pl.DataFrame({"patient_id": patient, "code": code}).select(
        pl.format("p{}", "patient_id").alias("patient_id"), code=pl.format("c{}", "code")
    )


def heavy_users(patients=2500, codes=457):
    """Undated, with a numeric label."""
    present, risk = records(patients, codes)
    label = risk + 0.7 * np.random.default_rng(1).standard_normal(patients)
    labels = pl.DataFrame({"patient_id": [f"p{n}" for n in range(patients)], "label": label})
    return Corpus("heavy", _events(present).with_columns(system=pl.lit("local"), count=1), labels)


def dated_cohort(workspace, patients=3000, codes=457):
    """The cohort `psych`: a year of codes before the index, and an outcome in the year after."""
    present, risk = records(patients, codes, seed=2)
    random, index = np.random.default_rng(3), datetime.date(2015, 1, 1)
    before = _events(present).with_columns(code="local:" + pl.col("code"))
    before = before.with_columns(day=-random.integers(1, 366, len(before)))
    everyone = pl.DataFrame({"patient_id": [f"p{n}" for n in range(patients)]})
    ill = everyone.filter(1.5 * risk + random.logistic(size=patients) > 1.3)
    marks = [
        (everyone, "local:visit", -400),
        (everyone, INDEX_CODE, 0),
        (ill, OUTCOME_CODE, 100),
        (everyone, "local:visit", 400),
    ]
    events = pl.concat(
        [before, *(who.with_columns(code=pl.lit(code), day=day) for who, code, day in marks)],
        how="vertical_relaxed",
    )
    date = (pl.lit(index) + pl.duration(days="day")).cast(pl.String)
    make_dataset(workspace, events.select("patient_id", "code", date=date))
    return make_cohort(
        workspace,
        index={"first": [INDEX_CODE]},
        features={"days": [-365, -1]},
        outcome={"codes": [OUTCOME_CODE], "days": [1, 365], "follow_up": "ignore"},
    )
