"""Scores from the API are those of `apply`."""

import io
import math

import polars as pl
import pytest

from phenotype_lib import scoring
from phenotype_lib.workspace import audit
from tests.support.cohorts import hospital_tables
from tests.support.events import event_table
from tests.support.service import as_batch, ok, refusal

SCORES = "/api/v1/scores"


@pytest.fixture(scope="module")
def applied(stocked, tmp_path_factory):
    out = tmp_path_factory.mktemp("applied")
    scoring.apply(stocked, cohort="psych", out=out)
    return {name: pl.read_parquet(out / f"{name}.parquet") for name in ("features", "predictions")}


@pytest.fixture(scope="module")
def patients():
    """The hospital's raw rows, as another program would send them."""
    tables = hospital_tables()
    known = tables["patients"].rows_by_key("patient_id", named=True, unique=True)
    return [each | known[each["patient_id"]] for each in as_batch(event_table(tables["events"]))]


def test_a_batch_scores_as_apply_does_to_the_last_bit(service, applied, patients):
    batch = {"model": "psych@1", "patients": patients}
    results = ok(service.client("paul").post(SCORES, json=batch))["results"]
    assert len(results) == 400
    assert {r["patient_id"]: r["probability"] for r in results} == dict(
        applied["predictions"].rows()
    )
    features = applied["features"].rows_by_key("patient_id", named=True, unique=True)
    assert {result["patient_id"]: result["features"] for result in results} == features


def test_one_patient_scores_alike_sent_or_stored_and_the_reasons_add_up(service, applied, patients):
    client = service.client("paul")
    anxious = applied["features"].filter(anxiety=1)["patient_id"][0]
    sent = {"model": "psych@1", "patients": [p for p in patients if p["patient_id"] == anxious]}
    [result] = ok(client.post(SCORES, json=sent))["results"]
    asked = {"model": "psych@1", "patient_id": anxious}
    stored = ok(client.post("/api/v1/cohorts/psych/explanations", json=asked))
    assert result == {key: stored[key] for key in result}
    assert result["probability"] == dict(applied["predictions"].rows())[anxious]

    intercept = ok(client.get("/api/v1/library/psych@1/card"))["intercept"]
    log_odds = intercept + sum(reason["contribution"] for reason in result["reasons"])
    assert result["probability"] == pytest.approx(1 / (1 + math.exp(-log_odds)))
    assert next(r for r in result["reasons"] if r["name"] == "anxiety")["codes"]
    trail = audit.entries(service.workspace, limit=2)
    assert [(e["user"], e["action"]) for e in trail] == [("paul", "explain"), ("paul", "score")]
    assert f"'{anxious}'" not in str(trail)


def test_a_cohorts_predictions_are_the_file_that_apply_writes(service, applied):
    path = "/api/v1/cohorts/psych/predictions"
    answer = service.client("paul").post(path, json={"model": "psych@1"})
    assert pl.read_parquet(io.BytesIO(answer.content)).equals(applied["predictions"])
    [last] = audit.entries(service.workspace, limit=1)
    assert (last["user"], last["action"]) == ("paul", "apply")


def test_a_patient_without_an_index_date_is_named_and_not_scored(service):
    batch = {"model": "psych@1", "patients": [{"patient_id": "007", "events": []}]}
    answer = ok(service.client("paul").post(SCORES, json=batch))
    assert answer["results"] == []
    assert [each["patient_id"] for each in answer["unscored"]] == ["007"]


@pytest.mark.parametrize(
    ("model", "event", "status", "cause"),
    [
        ("psych", {}, 422, "NAME@V"),
        ("psych@draft", {}, 422, "NAME@V"),
        ("psych@9", {}, 404, "no version 9"),
        ("anxiety@1", {}, 422, "not a model"),
        ("psych@1", {"date": "2013-02-30"}, 422, "date"),
        ("psych@1", {"date": None}, 422, "need dates"),
        ("psych@1", {"code": "38.9"}, 422, "events"),
        ("psych@1", {"system": "ICD9"}, 422, "ICD9CM"),
    ],
)
def test_what_cannot_be_scored_is_refused_without_quoting_it(service, model, event, status, cause):
    event = {"date": "2013-01-05", "system": "ICD9CM", "code": "300.00"} | event
    batch = {"model": model, "patients": [{"patient_id": "MRN123", "events": [event]}]}
    error = refusal(service.client("paul").post(SCORES, json=batch), status)
    assert cause in error
    assert not any(value in error for value in ("MRN123", "2013-0", "38.9"))
