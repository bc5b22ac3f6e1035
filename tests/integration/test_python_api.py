"""The Python API takes its arguments in the forms that a notebook has at hand."""

import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.pipelines import Hospital


@pytest.fixture
def hospital(tmp_path):
    return Hospital(tmp_path / "hospital")


@pytest.fixture
def loop(hospital, workspace):
    return hospital.approve_model(workspace)


def test_score_accounts_for_every_patient_of_a_frame_or_a_file(loop, hospital, tmp_path):
    member = loop.cohort("psych").patients.row(0, named=True)
    known = hospital.events.filter(patient_id=member["patient_id"])
    stranger = known.filter(system="ICD9CM").with_columns(patient_id=pl.lit("no index"))
    events = pl.concat([stranger, known])
    scored = loop.score(events, model="psych")
    assert scored["patient_id"].to_list() == [member["patient_id"], "no index"]
    assert scored["index_date"].to_list() == [member["index_date"], None]
    assert scored["probability"].is_null().to_list() == [False, True]
    assert scored["unscored"].str.starts_with("no index date").to_list() == [None, True]

    events.write_csv(tmp_path / "events.csv")
    for form in (events.lazy(), tmp_path / "events.csv"):
        assert_frame_equal(loop.score(form, model="psych"), scored)
    early = loop.score(known, model="psych", as_of=datetime.date(1990, 1, 1))
    assert early["unscored"].count() == 1


def test_one_name_stands_for_a_list(loop):
    assert [each["name"] for each in loop.fit("psych", concepts="anxiety")["inputs"]] == ["anxiety"]
    assert loop.approve(["psych"]) == ["psych@2"]
    assert loop.apply("psych", concepts="anxiety").features.columns == ["patient_id", "anxiety"]


def test_a_frame_deletes_patients(loop, hospital):
    leaving = loop.cohort("psych").patients.select("patient_id").head(2)
    assert loop.ingest(None, name="hospital", delete=leaving)["removed_patients"] == 2
    assert loop.build(hospital.cohort).patients.join(leaving, on="patient_id").is_empty()


def test_apply_warns_as_the_command_does(cli, loop):
    cli.json("library deprecate psych@1 --reason superseded")
    with pytest.warns(UserWarning, match="deprecated"):
        loop.apply("psych", model="psych@1")
