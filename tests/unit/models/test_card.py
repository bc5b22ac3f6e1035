"""A card's figures equal scikit-learn's, and a gated card gives no small count away."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from phenotype_lib import library, review
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.models.card import card
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.groups import BANDS
from phenotype_lib.models.performance import gated, measure
from phenotype_lib.models.validation import card_on
from phenotype_lib.publishing import publish
from phenotype_lib.scoring import score_cohort
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import CONDITIONS, NOISE, hospital_cohort, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import hospital_library, released
from tests.support.models import written

NAMES = sorted(CONDITIONS)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("card"))
    hospital_library(workspace, 1500)
    found = score_cohort(workspace, cohort="psych")
    table = found.members.hstack(found.flags).with_columns(found.predictions["probability"])
    return workspace, table.drop_nulls("label")


def assert_measures(figures, table):
    label, probability = table["label"], table["probability"]
    assert (figures["patients"], figures["positive_patients"]) == (len(label), label.sum())
    assert figures["auroc"] == pytest.approx(metrics.roc_auc_score(label, probability))
    assert figures["auroc_low"] < figures["auroc"] < figures["auroc_high"]
    assert figures["auprc"] == pytest.approx(metrics.average_precision_score(label, probability))
    assert figures["brier"] == pytest.approx(metrics.brier_score_loss(label, probability))
    assert figures["mean_predicted"] == pytest.approx(probability.mean())
    assert figures["mean_observed"] == pytest.approx(label.mean())


def test_a_version_is_measured_on_the_test_part_by_age_and_sex(hospital):
    workspace, table = hospital
    shown, test = card(workspace, "psych", gate=EXACT), table.filter(split="test")
    measured = shown["performance"]
    assert shown["evaluated_on"] == "test"
    assert_measures(measured["overall"], test)
    groups = {(group["by"], group["group"]): group for group in measured["groups"]}
    assert_measures(groups["sex", "female"], test.filter(sex="F"))
    assert_measures(groups["age", "50 to 64"], test.filter(pl.col("age").is_between(50, 64)))
    assert sum(each["patients"] for each in measured["calibration"]) == test.height
    odds = np.log(test["probability"] / (1 - test["probability"])).to_numpy()[:, None]
    slope = LogisticRegression(C=1e9).fit(odds, test["label"]).coef_[0, 0]
    assert measured["overall"]["calibration_slope"] == pytest.approx(slope, abs=1e-3)


def test_a_draft_shows_nothing_of_the_test_part(hospital):
    workspace, table = hospital
    fit(workspace, cohort="psych", name="trial", user="ann")
    shown = card(workspace, "trial", gate=EXACT)
    assert (shown["evaluated_on"], shown["out_of_time"]) == ("valid", None)
    assert_measures(shown["performance"]["overall"], table.filter(split="valid"))


def test_out_of_time_fits_on_earlier_years_and_tests_on_the_latest(hospital):
    workspace, table = hospital
    later = card(workspace, "psych", gate=EXACT)["out_of_time"]
    assert later["from_year"] == 2013
    year, training = pl.col("index_date").dt.year(), pl.col("split") == "train"
    earlier, latest = table.filter(training, year < 2013), table.filter(~training, year >= 2013)
    plain = LogisticRegression(tol=1e-10).fit(earlier[NAMES], earlier["label"])
    probability = plain.predict_proba(latest[NAMES])[:, 1]
    assert later["patients"] == latest.height
    assert later["auroc"] == pytest.approx(metrics.roc_auc_score(latest["label"], probability))
    assert later["mean_predicted"] == pytest.approx(probability.mean(), abs=1e-4)


def test_the_interval_of_one_concept_is_close_to_woolfs(hospital):
    workspace, table = hospital
    fit(workspace, cohort="psych", name="single", concepts=["anxiety"], user="ann")
    [shown] = card(workspace, "single", gate=EXACT)["inputs"]
    cells = table.filter(split="train").group_by("anxiety", "label").len().sort("anxiety", "label")
    a, b, c, d = cells["len"]
    margin = 1.96 * np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    woolf = np.log(a * d / (b * c)) + np.array([-margin, margin])
    np.testing.assert_allclose(np.log(shown["interval"]), woolf, atol=0.07)


def counts_in(value, counted=False):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from counts_in(item, key.endswith("patients"))
    elif isinstance(value, list):
        for item in value:
            yield from counts_in(item)
    elif counted and value is not None:
        yield value


def test_a_gated_card_has_only_round_counts_and_no_measure_of_a_small_group(workspace):
    hospital_library(workspace, 300)
    released(workspace, "rare", library.Concept(tuple(CONDITIONS["anxiety"][:1]), 3))
    released(workspace, "absent", ["ICD9CM:042"])
    fit(workspace, cohort="psych", user="ann")
    review.approve(workspace, "psych", user="bob")
    exact, shown = (card(workspace, "psych", gate=gate) for gate in (EXACT, Gate()))
    assert any(0 < count < 11 for count in counts_in(exact))
    assert all(count == 0 or (count >= 20 and count % 10 == 0) for count in counts_in(shown))
    rare = next(each for each in shown["inputs"] if each["name"] == "rare")
    assert (rare["patients"], rare["interval"], shown["thin_inputs"]) == (None, None, ["rare"])
    assert ["absent" in shown["cautions"][0], "rare" in shown["cautions"][1]] == [True, True]
    pairs = zip(exact["performance"]["groups"], shown["performance"]["groups"], strict=True)
    small = [gated for group, gated in pairs if 0 < group["positive_patients"] < 11]
    assert small and all(g["auroc"] is g["mean_observed"] is g["brier"] is None for g in small)
    assert '"p1' not in json.dumps(shown)


@pytest.mark.parametrize("patients", [1, 7, 10])
def test_the_rows_of_a_gated_card_do_not_count_a_few_patients(patients):
    n = pl.int_range(patients)
    few = pl.select(score=n / 10, label=n % 2, age=n * 9, sex=pl.lit("F"))
    measured = measure(few, "binary")
    assert len(gated(measured, EXACT)["calibration"]) == patients
    shown = gated(measured, Gate())
    assert (shown["overall"]["patients"], shown["calibration"], shown["groups"]) == (None, [], [])


def test_another_site_measures_an_imported_model_on_all_its_patients(cli, hospital, tmp_path):
    publish(hospital[0], tmp_path / "site", user="ann")
    cohort = hospital_cohort(cli.workspace, seed=1)
    cli.json("library import", tmp_path / "site")
    published = cli.json("library card psych")
    assert published["performance"] == card(hospital[0], "psych", gate=Gate())["performance"]
    cli.json("apply psych --out", tmp_path / "out")
    table = written(tmp_path / "out").join(cohort.patients(), on="patient_id").drop_nulls("label")
    assert_measures(cli.json("library card psych --cohort psych")["performance"]["overall"], table)
    assert (
        "On all labelled patients of psych" in cli.run("library card psych --cohort psych").stdout
    )
    events = hospital_tables(seed=1)["events"]
    make_dataset(cli.workspace, events.filter(~pl.col("code").str.contains("ICD9")), name="thin")
    assert "ICD9CM has no events" in cli.error("apply psych --dataset thin --out", tmp_path / "out")


def test_a_model_of_this_site_is_never_measured_on_its_training_patients(hospital):
    workspace, table = hospital
    shown = card_on(workspace, "psych", "psych", gate=EXACT)
    assert_measures(shown["performance"]["overall"], table.filter(split="test"))


def test_an_input_that_nearly_everyone_has_is_thin_too(workspace):
    hospital_library(workspace, 300)
    released(workspace, "common", NOISE)
    released(workspace, "usual", [*NOISE[:5], *(c for each in CONDITIONS.values() for c in each)])
    fit(workspace, cohort="psych", concepts=["common", "usual"], user="ann")
    shown = card(workspace, "psych@draft", gate=EXACT)
    lacking = [shown["training"]["patients"] - each["patients"] for each in shown["inputs"]]
    assert lacking[0] == 0 < lacking[1] < 11
    assert card(workspace, "psych@draft", gate=Gate())["thin_inputs"] == ["usual"]


def test_a_gated_interval_is_rounded_outwards():
    assert Gate().interval(1.516, 1.524) == [1.5, 1.6]
    assert Gate().interval(-0.0345, 120.1) == [-0.035, 130]


def test_the_card_says_what_a_model_is_not(cli, workspace):
    events = pl.DataFrame({"patient_id": [str(n) for n in range(40)]}).with_columns(
        code=pl.Series(["ICD9CM:311", "ICD9CM:401.9", "ICD10CM:F32.9", "ICD9CM:401.9"] * 10)
    )
    make_dataset(workspace, events)
    labels = events.select("patient_id", label=pl.Series([1, 0, 0, 1, 0] * 8))
    make_cohort(workspace, labels=labels)
    released(workspace, "depression", ["ICD9CM:311"])
    cli.json("fit psych")
    text = cli.run("library card psych").stdout
    assert "describes and does not forecast" in text
    assert "has ICD10CM events, and these list ICD9CM codes alone: depression" in text
    assert "If its code → depression\n      ICD9CM:311  Depressive disorder" in text
    assert "not a model" in cli.error("library card depression")


def test_every_age_has_one_band():
    ages = pl.DataFrame({"age": [0, 17, 18, 34, 79, 80, None]})
    bands = ["under 18"] * 2 + ["18 to 34"] * 2 + ["65 to 79", "80 and over", "unknown"]
    assert ages.select(BANDS["age"]).to_series().to_list() == bands
