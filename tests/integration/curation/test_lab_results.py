"""Lab results in a concept: the saved rule holds for exactly the patients whom the session had."""

import datetime

import numpy as np
import polars as pl
import pytest

from phenotype_lib import Phenoloop, library
from phenotype_lib.criteria import Count, Group
from phenotype_lib.criteria.events import Between, Events
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset

DIABETES, HBA1C, SODIUM = "ICD9CM:250.00", "LOINC:4548-4", "LOINC:2951-2"
HIGH, LOW = f"above-range:{HBA1C}", f"below-range:{SODIUM}"


@pytest.fixture
def events(workspace):
    """Diabetics have high results. Some results lie on the limit, or have no value or range."""
    random, rows = np.random.default_rng(0), []
    for patient in range(300):
        ill = patient % 3 == 0
        for day in random.integers(0, 6, 5).tolist():
            key = str(patient), datetime.date(2020, 1, 1 + day)
            value = [5.0, 6.0, None, 9.0 if ill else 5.5, 8.0 if ill else 4.5][random.integers(5)]
            rows.append((*key, HBA1C, value, 4.0, None if random.random() < 0.2 else 6.0))
            rows.append((*key, SODIUM, float(random.integers(133, 145)), 135.0, 145.0))
            rows += [(*key, DIABETES, None, None, None)] * (ill and random.random() < 0.3)
    columns = ["patient_id", "date", "code", "value", "low", "high"]
    frame = pl.DataFrame(rows, schema=columns, orient="row", infer_schema_length=None)
    days = {"start": datetime.date(2018, 1, 1), "end": datetime.date(2020, 1, 6)}
    observed = frame.select(pl.col("patient_id").unique(), **days)
    make_dataset(workspace, frame, observation=observed, names=f"code | name\n{HBA1C} | HbA1c")
    return frame


@pytest.fixture
def cohort(workspace, events):
    return make_cohort(workspace, index={"date": "2020-01-05"}, features={"days": [-3, 0]})


@pytest.fixture
def loop(workspace, cohort):
    return Phenoloop(workspace.root, user="ann")


def test_a_high_result_is_proposed_and_saved_as_a_value_criterion(workspace, loop):
    session = loop.curate("psych", concepts=[{"concept": "diabetes", "codes": [DIABETES]}])
    view = session.view()
    while view["proposal"]["code"] != HIGH:
        assert view["step"] < 10
        view = session.decide({"action": "skip", **view["proposal"]["subject"]})
    assert view["proposal"]["name"] == "HbA1c, above its normal range"
    view = session.decide({"action": "accept", **view["proposal"]["subject"]})
    assert "or its lab result, above its normal range" in view["concepts"][0]["rule"]
    session.save()
    high = Count(Events((HBA1C,), where=(Between("value_less_high", above=0),)))
    assert library.get_draft(workspace, "diabetes").definition == Group(
        (Count.of([DIABETES]), high), least=1
    )
    loop.approve("diabetes")
    [again] = loop.curate("psych", versions=["diabetes@1"]).view()["concepts"]
    assert {each["code"] for each in again["codes"]} == {DIABETES, HIGH}


@pytest.mark.parametrize(("threshold", "unit"), [(1, "days"), (2, "days"), (2, "events")])
def test_the_saved_rule_holds_for_the_sessions_patients(
    workspace, loop, cohort, events, threshold, unit
):
    start = {"concept": "x", "codes": [DIABETES, HIGH, LOW], "threshold": threshold, "unit": unit}
    session = loop.curate("psych", concepts=[start])
    code, value = pl.col("code"), pl.col("value")
    parts = [code == DIABETES, (code == HBA1C) & (value > pl.col("high")), value < pl.col("low")]
    times = pl.col("date").n_unique() if unit == "days" else pl.len()
    seen = events.filter(pl.col("date").dt.day().is_between(2, 5))
    counted = pl.concat(seen.filter(p).group_by("patient_id").agg(n=times) for p in parts)
    expected = set(counted.filter(pl.col("n") >= threshold)["patient_id"])
    assert 0 < session.view()["concepts"][0]["patients"] == len(expected) < 300
    session.save()
    holds = cohort.holds({"x": library.get_draft(workspace, "x").phenotype})[:, 0]
    assert set(cohort.patients().filter(holds)["patient_id"]) == expected
