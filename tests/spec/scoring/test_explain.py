"""One small ward, scored by hand. Each patient's index is their first sertraline."""

import math

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept, Rule
from phenotype_lib.models.model import Input
from phenotype_lib.scoring import score_events
from phenotype_lib.vocabulary.releases import add_vocabulary
from phenotype_lib.workspace import audit
from tests.support.cohorts import make_cohort
from tests.support.events import event_table, make_dataset, table
from tests.support.models import released_model

EVENTS = """
    patient_id | date       | code
    007        | 2020-06-01 | RxNorm:36437
    007        | 2020-05-31 | ICD9CM:300.02
    007        | 2020-05-31 | RxNorm:6470
    007        | 2020-03-03 | ICD9CM:300.02
    007        | 2020-03-02 | ICD9CM:780.52
    007        | 2020-04-01 | ICD9CM:780.52
    7          | 2020-06-01 | RxNorm:36437
    7          | 2020-05-31 | ICD9CM:300.02
    7          | 2020-05-31 | RxNorm:6470
    7          | 2020-06-01 | ICD9CM:300.02
    7          | 2020-05-30 | ICD9CM:780.52
    outsider   | 2020-05-30 | ICD9CM:780.52
"""
PATIENTS = """
    patient_id | birth_date | sex
    007        | 1950-06-01 | F
"""
ANXIETY = Concept(("ICD9CM:300.02", "RxNorm:6470"), threshold=2)
RECENT_INSOMNIA = Rule(all=(Concept(("ICD9CM:780.52",)),), days=(-7, None))


@pytest.fixture(autouse=True)
def ward(workspace):
    make_dataset(workspace, EVENTS, patients=PATIENTS)
    spec = "{index: {first: [RxNorm:36437]}, prior_observation: 0, features: {days: [-90, -1]}}"
    age = Input("covariate", "age", 0.25, typical=50)
    inputs = [("anxiety", ANXIETY, 2.0), ("insomnia", RECENT_INSOMNIA, -0.75), age]
    released_model(workspace, make_cohort(workspace, spec), inputs)


def reasons(result):
    return [
        (r["name"], r["contribution"], [(c["code"], c["events"], c["first"]) for c in r["codes"]])
        for r in result["reasons"]
    ]


def test_each_reason_has_its_share_and_the_events_inside_its_window(cli):
    found = cli.json("explain psych 007")
    assert found["probability"] == pytest.approx(1 / (1 + math.exp(-(-1 + 2 + 0.5))))
    assert reasons(found) == [
        ("anxiety", 2, [("ICD9CM:300.02", 2, "2020-03-03"), ("RxNorm:6470", 1, "2020-05-31")]),
        ("age", 0.5, []),
    ]
    assert found["features"] == {"anxiety": 1, "insomnia": 0}


def test_a_near_miss_and_an_unknown_age_are_shown(cli):
    assert cli.json("explain psych 7")["score"] == -1.75
    text = cli.run("explain psych 7").stdout
    assert "+0.00  anxiety: does not meet any of its 2 codes (on 2 or more days)" in text
    assert "unknown, so the training average stands in" in text
    assert "ICD9CM:780.52 Insomnia, unspecified × 1, 2020-05-30" in text


def test_no_id_reaches_an_error_or_the_audit_trail(cli, workspace):
    assert "does not meet the rules" in (refusal := cli.error("explain psych outsider"))
    assert "no such patient" in (refusal := refusal + cli.error("explain psych stranger"))
    cli.json("explain psych 007")
    [entry] = [each for each in audit.entries(workspace) if each["action"] == "explain"]
    assert not any(
        word in refusal + str(entry["detail"]) for word in ("outsider", "stranger", "007")
    )


def scores(workspace, events=EVENTS, patients=PATIENTS, **options):
    events, patients = event_table(events), patients and table(patients)
    return score_events(workspace, model="psych@1", events=events, patients=patients, **options)


def test_given_events_have_the_reasons_of_stored_ones(cli, workspace):
    answer = scores(workspace)
    assert [reasons(each) for each in answer["results"]] == [
        reasons(cli.json("explain psych", each)) for each in ("007", "7")
    ]
    assert answer["unscored"] == [
        {"patient_id": "outsider", "reason": "no index date, which is the first of RxNorm:36437"}
    ]


def test_a_given_index_date_takes_the_place_of_the_rule(workspace):
    patients = (
        "patient_id | index_date | birth_date \n 7 | 2020-06-02 | 1970-01-01 \n new | 2020-06-02 |"
    )
    answer = scores(workspace, patients=patients)
    assert [each["score"] for each in answer["results"]] == [0.25, -1, 1]
    assert "no event at all" in answer["warnings"][0]


def test_codes_are_spelled_and_rolled_up_as_ingest_would(workspace, tmp_path):
    expected = scores(workspace)["results"]
    (tmp_path / "drugs.csv").write_text("code,name,parent\nNDC:00002143380,a pack,RxNorm:6470\n")
    add_vocabulary(workspace, tmp_path / "drugs.csv", name="drugs", user="ann")
    events = event_table(EVENTS.replace("RxNorm:6470", "NDC:0002-1433-80")).with_columns(
        pl.col("system").str.to_lowercase(), pl.col("code").str.replace(".", "", literal=True)
    )
    assert scores(workspace, events)["results"] == expected


@pytest.mark.parametrize(
    ("events", "patients", "cause"),
    [
        (EVENTS.replace("780.52", "78.052"), PATIENTS, "misplaced dot.* in rows 5, 6, 11, 12"),
        (EVENTS.replace("2020-03-03", "2020-02-30"), PATIENTS, "impossible date.* in row 4"),
        ("patient_id | code \n 007 | RxNorm:36437", PATIENTS, "need dates"),
        ("patient | code \n 007 | RxNorm:36437", PATIENTS, "no 'patient_id' column"),
        (EVENTS, PATIENTS + "007 | 1960-01-01 | M", "repeated patient_id in row 2"),
        (EVENTS, PATIENTS.replace("1950-06-01", "soon"), "birth_date"),
        (EVENTS, None, "age of far fewer patients"),
        (EVENTS.replace("RxNorm:6470", "NDC:00002143380"), PATIENTS, "RxNorm is mapped for"),
    ],
)
def test_what_could_lower_a_score_unseen_is_refused(workspace, events, patients, cause):
    with pytest.raises(PhenoloopError, match=cause) as refusal:
        scores(workspace, events, patients)
    assert "007" not in str(refusal.value) and "--max" not in str(refusal.value)


def test_nothing_to_score_is_no_error(workspace):
    answer = score_events(workspace, model="psych", events=pl.DataFrame())
    assert answer["results"] == answer["unscored"] == []
