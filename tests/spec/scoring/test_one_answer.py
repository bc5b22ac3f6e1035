"""What would make `apply`, `score` and `explain` differ is read alike, or refused."""

import polars as pl
import pytest

from phenotype_lib import Phenoloop
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept, Rule
from phenotype_lib.models.model import Input
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.cohorts import CONDITIONS, OUTCOME_CODE, PSYCH, hospital_cohort, make_cohort
from tests.support.events import event_table, make_dataset, table
from tests.support.library import hospital_library, released
from tests.support.models import released_model, written

EVENTS = """
    patient_id | date       | code
    a          | 2010-03-01 | ICD9CM:311
    a          | 2010-03-01 | ICD9CM:311
    b          | 2012-06-30 | ward:east
"""
PATIENTS = """
    patient_id | birth_date
    a          | 1952-06-30
    b          | 1972-07-01
"""
AGE = Input("covariate", "age", 1.0, typical=50)
SAD = Concept(("ICD9CM:311",))


@pytest.fixture
def loop(workspace):
    return Phenoloop(workspace.root)


def ward_model(workspace, inputs, spec="", events=EVENTS, **options):
    make_dataset(workspace, events, patients=PATIENTS, **options)
    released_model(workspace, make_cohort(workspace, spec), inputs, intercept=0.0)


def scores(loop, events=EVENTS, patients=PATIENTS, **options):
    scored = loop.score(event_table(events), model="psych", patients=table(patients), **options)
    return scored["score"].to_list()


def test_without_an_index_ages_are_taken_where_the_models_data_ends(workspace, loop):
    ward_model(workspace, [AGE, ("sad", SAD, 2.0)])
    assert scores(loop) == pytest.approx([2 + 1.0, -1.1])
    later = EVENTS.replace("2012-06-30", "2022-07-01")
    with pytest.raises(PhenoloopError, match="Give the day as `as_of`"):
        scores(loop, later)
    assert scores(loop, later, as_of="2022-07-01") == pytest.approx([2 + 2.0, 0])


def test_an_imported_model_asks_for_the_day_of_ages(cli, workspace, tmp_path):
    ward_model(workspace, [AGE], events=EVENTS.replace("ward:east", "ICD9CM:401.9"))
    cli.json("library publish", tmp_path / "bundle")
    other = Phenoloop(tmp_path / "other")
    other.import_concepts(tmp_path / "bundle")
    events = EVENTS.replace("ward:east", "ICD9CM:401.9")
    with pytest.raises(PhenoloopError, match="Give the day as `as_of`"):
        scores(other, events)
    assert scores(other, events, as_of="2012-06-30") == pytest.approx([1.0, -1.1])


def test_a_rolling_index_asks_for_its_day(workspace, loop):
    spec = "{index: {date: 2012-06-30, rolling: true}, prior_observation: 0}"
    ward_model(workspace, [AGE], spec)
    with pytest.raises(PhenoloopError, match="Give that day as `as_of`"):
        scores(loop)
    assert scores(loop, as_of="2012-06-30") == pytest.approx([1.0, -1.1])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("diagnosis:311", "an unknown system"),
        ("ICD10CM:F32.9", "coded in ICD10CM"),
        ("Ward:east", "one letter case"),
    ],
)
def test_events_that_the_model_could_not_read_are_refused(workspace, loop, code, cause):
    ward_model(workspace, [("sad", SAD, 2.0), ("east", Concept(("ward:east",)), 1.0)])
    with pytest.raises(PhenoloopError, match=cause):
        scores(loop, EVENTS.replace("ICD9CM:311", code))


def test_stored_standard_and_allowed_systems_pass_unread(workspace, loop):
    ward_model(workspace, [("sad", SAD, 2.0)])
    more = EVENTS + "b | 2011-01-01 | CPT4:99213 \n b | 2011-01-01 | pulse:311"
    assert scores(loop, more, allow_missing="pulse") == [2, 0]


def test_drugs_that_the_dataset_keeps_as_written_are_not_rolled_up(workspace, loop, tmp_path):
    (tmp_path / "drugs.csv").write_text("code,name,parent\nNDC:00002143380,a pack,RxNorm:6470\n")
    add_vocabulary(workspace, tmp_path / "drugs.csv", name="drugs", user="ann")
    events = EVENTS.replace("ICD9CM:311", "NDC:00002143380")
    inputs = [("pack", Concept(("NDC:00002143380",)), 2.0)]
    ward_model(workspace, inputs, events=events, keep_drug_codes=True)
    assert scores(loop, events) == [2, 0]


def test_undated_events_are_not_taken_for_distinct_days(cli, workspace, loop):
    ward_model(workspace, [("sad", Concept(SAD.codes, 2), 2.0)])
    assert scores(loop) == [0, 0]
    undated = table(EVENTS).drop("date")
    with pytest.raises(PhenoloopError, match="need dates"):
        scores(loop, undated)
    make_dataset(workspace, undated, name="undated")
    assert "need dates" in cli.error("explain psych a --dataset undated")


def test_the_dead_and_unborn_are_not_scored(workspace, loop):
    ward_model(workspace, [AGE], "{index: {date: 2012-06-30}, prior_observation: 0}")
    patients = (
        "patient_id | birth_date | death_date \n a | 1952-06-30 | 2012-06-29 \n b | 2012-07-01 |"
    )
    scored = loop.score(event_table(EVENTS), model="psych", patients=table(patients))
    assert scored["unscored"].to_list() == [
        "died before the index date",
        "born after the index date",
    ]


def test_a_model_is_bound_to_its_whole_outcome(cli, workspace, tmp_path):
    hospital_library(workspace, 150)
    outcome, line = PSYCH["outcome"], f"apply psych --out {tmp_path / 'out'}"
    for change in (
        {"codes": [OUTCOME_CODE, "local:other"]},
        {"days": [1, 180]},
        {"prior": "keep"},
        {"follow_up": "ignore"},
    ):
        make_cohort(workspace, **PSYCH | {"outcome": outcome | change})
        assert "made for another outcome" in cli.error(line)
    assert "made for another outcome" in cli.error("explain psych p1")
    released(workspace, "switch", [OUTCOME_CODE])
    for same in ({"concept": "switch", "days": [1, 365]}, None):
        make_cohort(workspace, **PSYCH | {"outcome": same})
        assert cli.json(line)["patients"] == 150


def test_a_model_remembers_its_outcomes_threshold(cli, workspace, tmp_path):
    rows = [(f"p{n}", "2010-01-01", "local:start") for n in range(9)]
    rows += [(f"p{n}", f"2010-01-0{2 + k}", "local:end") for n in range(9) for k in range(n % 3)]
    make_dataset(workspace, pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row"))
    spec = "{index: {first: [local:start]}, prior_observation: 0}"
    outcome = {"concept": "end", "days": [1, 2], "follow_up": "ignore"}
    released(workspace, "end", Concept(("local:end",), 2))
    released_model(workspace, make_cohort(workspace, spec, outcome=outcome), [("sad", SAD, 1.0)])
    assert cli.json("library card psych")["predicts"].startswith("local:end (on 2 or more days)")
    released(workspace, "end", Concept(("local:end",), 1))
    make_cohort(workspace, spec, outcome=outcome)
    error = cli.error("apply psych --out", tmp_path / "out")
    assert "another outcome (local:end (on 2 or more days)" in error


def test_a_model_is_bound_to_its_column_of_labels(workspace, loop):
    ids = hospital_cohort(workspace, 60).patients().select("patient_id").with_row_index("n")
    labels = ids.with_columns(died=pl.col("n") % 2, readmitted=pl.col("n") // 30)
    released(workspace, "anxiety", CONDITIONS["anxiety"])

    def build(labels, column):
        outcome = {"table": labels, "column": column}
        loop.build({"name": "listed", "dataset": "hospital", "outcome": outcome})

    build(labels, "died")
    loop.approve(loop.fit("listed")["name"])
    build(labels.head(50), "died")
    assert loop.apply("listed").predictions.height == 50
    for other in ((labels, "readmitted"), (labels.with_columns(died="n"), "died")):
        build(*other)
        with pytest.raises(PhenoloopError, match="made for another outcome"):
            loop.apply("listed")


@pytest.mark.parametrize("days", [(1, 365), (-365, 0), (-730, -1), (0, None)])
def test_a_rule_that_reaches_outside_the_feature_window_is_refused(cli, workspace, tmp_path, days):
    hospital_library(workspace, 60)
    released(workspace, "far", Rule(none=(Rule(all=(SAD,), days=days),)))
    for line in (
        f"apply psych --concepts far --out {tmp_path / 'out'}",
        "fit psych --concepts far --name other",
        "library diagnose far --cohort psych",
        "library diff far --cohort psych",
        f"library chart-review far --cohort psych --out {tmp_path / 'charts.csv'}",
    ):
        assert "would see only those on days -365 to -1" in cli.error(line)
    if days[0] == 1:
        assert "the patient's last event" in cli.error("library diagnose far")


def test_an_open_end_stops_with_the_feature_window(cli, workspace, tmp_path):
    hospital_library(workspace, 60)
    anxiety = Concept(tuple(CONDITIONS["anxiety"]))
    released(workspace, "open", Rule(all=(anxiety,), days=(-365, None)))
    cli.json("apply psych --concepts open,anxiety --out", tmp_path / "out")
    found = written(tmp_path / "out")
    assert found["open"].to_list() == found["anxiety"].to_list() and found["open"].sum()


def test_concepts_alone_stop_where_the_other_icd_era_has_their_patients(cli, workspace, tmp_path):
    make_dataset(workspace, EVENTS + "b | 2012-01-01 | ICD10CM:F32.9")
    make_cohort(workspace)
    released(workspace, "sad", SAD)
    released(workspace, "both", ["ICD9CM:311", "ICD10CM:F32.9"])
    released(workspace, "tense", ["ICD9CM:401.9"])
    line = f"apply psych --out {tmp_path / 'out'} --concepts"
    assert "--allow-missing ICD10CM" in cli.error(line, "sad")
    assert cli.json(line, "sad", "--allow-missing", "ICD10CM")["concepts"][0]["patients"] == 1
    assert cli.json(line, "both,tense")["concepts"][0]["patients"] == 2
