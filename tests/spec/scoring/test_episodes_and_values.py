"""A model of readmission, with rules on values and visits, through the whole loop."""

import datetime

import polars as pl
import pytest

from phenotype_lib import Phenoloop, review, scoring
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.criteria import Group
from phenotype_lib.diagnostics.chart_review import draw
from phenotype_lib.diagnostics.diagnose import diagnose
from phenotype_lib.disclosure.small_tables import small_inputs
from phenotype_lib.library import Concept
from phenotype_lib.models.card import card
from phenotype_lib.models.estimator import estimator_of, histories
from phenotype_lib.models.fitting import fit
from phenotype_lib.workspace import Workspace
from tests.support.episodes import CREATININE, RARE, STAY, readmission_cohort, rules, stays
from tests.support.events import event_table, make_dataset
from tests.support.library import released
from tests.support.service import add_staff, as_batch, ok, serving

KEY = ["patient_id", "index_date"]
EVENTS = event_table(stays()).rename({"end": "end_date", "visit": "visit_id"})


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("episodes") / "workspace")
    readmission_cohort(workspace)
    for name, rule in rules().items():
        released(workspace, name, Group((rule,)))
    released(workspace, "rare", Concept((RARE,)))
    fit(workspace, cohort="psych", user="ann", concepts=list(rules()))
    review.approve(workspace, "psych", user="bob", release=True)
    return workspace


@pytest.fixture(scope="module")
def applied(workspace):
    scored = scoring.score_cohort(workspace, cohort="psych")
    return scored.features.collect().join(scored.predictions, on=KEY).sort(KEY)


def test_the_features_are_those_of_a_plain_join(applied):
    events = stays().with_columns(pl.col("date", "end").str.to_date(), pl.col("value").cast(float))
    index = events.filter(code=STAY).select(
        "patient_id", index_date="end", long=(pl.col("end") - pl.col("date")).dt.total_days() >= 5
    )
    ago = (pl.col("index_date") - pl.col("date")).dt.total_days()
    high = ago.is_between(0, 60) & (pl.col("code") == CREATININE) & (pl.col("value") > 2)
    expected = index.join(events, on="patient_id").group_by(*KEY, "long").agg(high=high.any())
    found = applied.select(*KEY, pl.col("long", "high").cast(bool))
    assert found.rows() == expected.sort(KEY).rows()
    assert 0 < found["high"].mean() < 1


@pytest.mark.parametrize("given", [False, True])
def test_sent_events_score_as_stored_ones(workspace, applied, given):
    patients = applied[KEY] if given else None
    scored = Phenoloop(workspace.root).score(EVENTS, model="psych", patients=patients)
    assert scored.sort(KEY)[*KEY, "probability"].equals(applied[*KEY, "probability"])


def test_the_http_api_takes_values_and_several_index_dates(workspace, applied):
    own = applied.filter(patient_id="1").with_columns(pl.col("index_date").cast(pl.String))
    events = EVENTS.filter(patient_id="1").cast({"value": float})
    sent = [as_batch(events)[0] | {"index_dates": own["index_date"].to_list()}]
    add_staff(workspace)
    with serving(workspace) as service:
        post, asked = service.client("paul").post, {"model": "psych@1"}
        results = ok(post("/api/v1/scores", json=asked | {"patients": sent}))["results"]
        asked |= own[KEY].row(-1, named=True)
        stored = ok(post("/api/v1/cohorts/psych/explanations", json=asked))
    assert [result["probability"] for result in results] == own["probability"].to_list()
    assert stored["reasons"] == results[-1]["reasons"]


def test_scoring_on_the_day_of_discharge_gives_what_training_saw(workspace, applied):
    day = applied["index_date"].median().date()
    scored = scoring.score_cohort(workspace, cohort="psych", as_of=day)
    open_ = applied.filter(pl.col("index_date").is_between(day - datetime.timedelta(30), day))
    assert scored.predictions.sort(KEY)[*KEY, "probability"].equals(open_[*KEY, "probability"])


def test_explain_takes_one_episode_and_shows_only_the_values_that_count(workspace, applied):
    row = applied.filter(high=1, patient_id="1").row(-1, named=True)
    asked = {"cohort": "psych", "patient_id": "1"}
    found = scoring.explain(workspace, **asked, index_date=row["index_date"])
    assert found["probability"] == row["probability"]
    [code] = next(reason for reason in found["reasons"] if reason["name"] == "high")["codes"]
    ago = (row["index_date"] - pl.col("date").str.to_date()).dt.total_days()
    own = EVENTS.filter(ago.is_between(0, 60), pl.col("value").cast(float) > 2, patient_id="1")
    assert code["events"] == own.height
    with pytest.raises(PhenoloopError, match="several episodes"):
        scoring.explain(workspace, **asked)


def test_what_lacks_values_is_refused_by_name(workspace):
    bare, loop = EVENTS.drop("value", "unit"), Phenoloop(workspace.root)
    make_dataset(workspace, stays().drop("value", "unit"), name="bare")
    for attempt in (
        lambda: loop.score(bare, model="psych"),
        lambda: scoring.score_cohort(workspace, cohort="psych", dataset="bare"),
        lambda: diagnose(workspace, ["high"], gate=EXACT, dataset="bare"),
    ):
        with pytest.raises(PhenoloopError, match=r"high@1 needs .*`value`"):
            attempt()
    with pytest.raises(PhenoloopError, match="ask for more: high, long"):
        estimator_of(workspace, "psych").predict(histories(open_cohort(workspace, "psych")))


def test_the_estimator_scores_each_episode_as_apply_does(workspace):
    fit(workspace, cohort="psych", user="ann", concepts=["failure"], name="plain")
    review.approve(workspace, "plain", user="bob")
    scored = scoring.score_cohort(workspace, cohort="psych", model="plain")
    predicted = estimator_of(workspace, "plain").predict_proba(histories(scored.cohort))[:, 1]
    assert predicted.tolist() == scored.predictions["probability"].to_list()
    assert len(set(predicted)) == 2


def test_a_request_says_that_some_units_do_not_convert(workspace):
    odd = EVENTS.with_columns(pl.col("unit").replace("mg/dL", "furlongs"))
    scored = scoring.score_events(workspace, model="psych", events=odd)
    assert not any(result["features"]["high"] for result in scored["results"])
    assert any("In high, some values" in warning for warning in scored["warnings"])


def test_diagnostics_and_charts_count_patients(workspace, applied, tmp_path):
    high, rare = diagnose(workspace, ["high", "rare"], gate=EXACT, cohort="psych")["definitions"]
    found = applied.filter(high=1)["patient_id"].n_unique()
    assert (high["patients"], high["found_patients"], rare["found_patients"]) == (150, found, 3)
    assert [code["lost_patients"] for code in high["codes"]] == [found]
    assert all(group["found_patients"] <= 3 for group in rare["groups"])
    sample = draw(workspace, "rare", out=tmp_path / "charts.csv", user="ann", cohort="psych")
    assert sample["found_patients"] == sample["drawn_patients"] == 3


def test_a_rule_on_values_is_diagnosed_on_a_whole_dataset(workspace):
    [high] = diagnose(workspace, ["high"], gate=EXACT, dataset="hospital")["definitions"]
    own = EVENTS.filter(pl.col("value").cast(float) > 2)
    years = own.group_by(pl.col("date").str.head(4)).agg(pl.col("patient_id").n_unique())
    assert high["found_patients"] == own["patient_id"].n_unique()
    found = {row["group"]: row["found_patients"] for row in high["groups"] if row["found_patients"]}
    assert found == dict(years.rows())


def test_many_episodes_of_three_patients_are_a_small_cell(workspace):
    entry = fit(workspace, cohort="psych", user="ann", concepts=["rare"], name="few")
    [exact], [gated] = (card(workspace, "few", gate=gate)["inputs"] for gate in (EXACT, Gate()))
    assert 0 < exact["patients"] <= 3
    assert gated["patients"] is gated["interval"] is None
    assert [each.name for each in small_inputs(workspace, entry)] == ["rare"]


def test_sessions_count_patients(workspace):
    loop = Phenoloop(workspace.root, user="ann")
    view = loop.curate("psych", concepts=[{"concept": "amyloid", "codes": [RARE]}]).view()
    [concept] = view["concepts"]
    assert (view["patients"], concept["patients"], concept["codes"][0]["patients"]) == (150, 3, 3)
    assert 0 < concept["cell_patients"] <= 3
    training = loop.cohort("psych").patients.filter(split="train").drop_nulls("label")
    view = loop.elicit("psych").view()
    assert view["training_patients"] == training["patient_id"].n_unique() < training.height
