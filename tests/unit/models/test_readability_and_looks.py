"""The model on all codes, the looks at the test part, and recalibration."""

import numpy as np
import polars as pl
import pytest
from lifelines.utils import concordance_index
from scipy import sparse
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import roc_auc_score

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.models import all_codes
from phenotype_lib.models.card import card
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.model import Input, Model
from phenotype_lib.scoring.recalibration import recalibrated
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.cohorts import PSYCH, hospital_cohort, make_cohort
from tests.support.library import hospital_library
from tests.support.survival import stroke_cohort


@pytest.mark.parametrize("binary", [True, False])
def test_the_sparse_ridge_is_scikit_learns(binary):
    random = np.random.default_rng(0)
    design = sparse.csr_array((random.random((600, 40)) < np.geomspace(0.01, 0.6, 40)) * 1.0)
    labels = design @ random.normal(size=40) + random.logistic(size=600)
    labels = (labels > 0) * 1.0 if binary else labels
    peer = LogisticRegression(C=0.1, tol=1e-8) if binary else Ridge(alpha=10)
    peer.fit(design.toarray(), labels)
    ours = all_codes.Ridge(design, labels, binary).fit(10.0, np.zeros(41))
    assert ours == pytest.approx(np.append(peer.intercept_, peer.coef_), abs=0.02)


def test_with_an_exposure_it_is_a_poisson_regression():
    random = np.random.default_rng(0)
    design = sparse.csr_array((random.random((600, 10)) < 0.3) * 1.0)
    exposure = random.uniform(0.05, 0.4, 600)
    labels = (random.poisson(exposure * np.exp(design @ random.normal(0, 0.5, 10))) > 0) * 1.0
    peer = PoissonRegressor(alpha=10 / exposure.sum(), tol=1e-8)
    peer.fit(design.toarray(), labels / exposure, exposure)
    ours = all_codes.Ridge(design, labels, True, exposure).fit(10.0, np.zeros(11))
    assert ours == pytest.approx(np.append(peer.intercept_, peer.coef_), abs=0.02)


def test_a_time_to_event_is_compared_by_concordance(workspace, cli):
    members = stroke_cohort(workspace)[0].patients()
    fit(workspace, cohort="psych", concepts=["frail"], user="me")
    found = card(workspace, "psych@draft", gate=EXACT)
    smokes = Phenoloop(workspace.root).apply("psych", concepts=["smokes"]).features["smokes"]
    valid = members.with_columns(smokes).filter(split="valid")
    best = concordance_index(valid["follow_up_days"], -valid["smokes"], valid["label"])
    assert found["all_codes"]["all_codes"] == pytest.approx(best, abs=0.03)
    assert found["all_codes"]["model"] == found["performance"]["overall"]["concordance"] < 0.55
    assert "this model's concordance is 0." in cli.run("library card psych@draft").stdout


def test_a_model_that_lacks_the_cause_costs_much_and_looks_add_up(workspace, cli, monkeypatch):
    monkeypatch.setattr(all_codes, "PENALTIES", (1.0,))
    cohort = hospital_library(workspace)
    members, present = cohort.patients(), cohort.matrix().counts.sign().toarray()
    label, split = members["label"].to_numpy(), members["split"].to_numpy()
    peer = LogisticRegression().fit(present[split == "train"], label[split == "train"])
    expected = roc_auc_score(
        label[split == "test"], peer.decision_function(present[split == "test"])
    )
    first = card(workspace, "psych", gate=EXACT)
    assert first["all_codes"]["all_codes"] == pytest.approx(expected, abs=0.005)
    assert first["all_codes"]["model"] == first["performance"]["overall"]["auroc"]
    assert first["test_looks"] == {"earlier": 0, "total": 1}
    assert card(workspace, "psych", gate=Gate(60))["all_codes"] is None

    monkeypatch.setattr(all_codes, "MOST_ROWS", 150)
    make_cohort(workspace, name="renamed", **PSYCH)
    fit(workspace, cohort="renamed", concepts=["diabetes"], user="ann")
    poor = card(workspace, "renamed", gate=EXACT)
    assert (poor["all_codes"]["sampled"], poor["all_codes"]["training_patients"]) == (True, 150)
    assert poor["all_codes"]["all_codes"] > poor["all_codes"]["model"] + 0.1
    assert poor["test_looks"] == {"earlier": 1, "total": 1}
    review.approve(workspace, "renamed", user="bob")
    assert cli.json("library card psych --cohort psych")["test_looks"]["total"] == 2
    for _ in range(2):
        assert cli.json("library card psych --cohort renamed")["test_looks"]["total"] == 3
    text = cli.run("library card psych").stdout
    assert "3 times for this outcome, 0 times before this model was made" in text
    assert "What readability costs" in text


def test_an_imported_model_is_recalibrated_on_the_training_part_as_a_draft(
    workspace, cli, tmp_path
):
    from statsmodels.discrete.discrete_model import Logit

    theirs = Workspace(tmp_path / "theirs")
    hospital_library(theirs)
    Command(theirs).json("library publish --allow psych@1", tmp_path / "site")
    cohort = hospital_cohort(workspace, seed=5)
    cli.json("library import --prefix far/", tmp_path / "site")
    assert cli.json("library card far/psych")["all_codes"]["codes"] > 10
    old = Model.of(library.get(workspace, "far/psych@1"))
    features = read_cohort(cohort, old.inputs, SERIAL)
    rows = features.members.with_columns(score=features.score(old))
    rows = rows.filter(split="train").drop_nulls("label").select("label", pl.lit(1.0), "score")
    shift, slope = Logit(rows[:, 0].to_numpy(), rows[:, 1:].to_numpy()).fit(disp=0).params

    shown = cli.json("recalibrate far/psych --cohort psych")
    assert (shown["ref"], shown["evaluated_on"]) == ("far/psych@draft", "valid")
    assert Model.of(library.get(workspace, "far/psych")) == old
    entry = review.approve(workspace, "far/psych", user="bob")
    assert (entry.version, entry.provenance.uses[0]) == (2, "far/anxiety@1")
    assert features.score(Model.of(entry)) == pytest.approx(
        shift + slope * features.score(old), abs=1e-5
    )
    assert (
        cli.json("apply psych --model far/psych --out", tmp_path / "out")["model"]["version"] == 2
    )
    again = Phenoloop(workspace.root).recalibrate("far/psych@1", "psych", name="ours")
    assert (again["name"], again["hash"]) == ("ours", entry.hash)
    make_cohort(workspace, name="bare", **{k: v for k, v in PSYCH.items() if k != "outcome"})
    assert "needs a binary `outcome`" in cli.error("recalibrate far/psych --cohort bare")


def test_a_numeric_model_is_recalibrated_by_least_squares():
    model = Model("c2y", "numeric", 1.0, (Input("code", "X:1", 2.0),), residual_sd=9.0)
    new = recalibrated(model, np.array([1.0, 1, 3, 3]), np.array([9.0, 11, 15, 17]))
    assert (new.intercept, new.inputs[0].weight, new.residual_sd) == pytest.approx((10, 6, 2**0.5))


@pytest.mark.parametrize(
    ("score", "cause"),
    [([1, 1, 1, 1], "same score"), ([3, 1, 2, 0], "higher score"), ([0, 1, 2, 3], "separate")],
)
def test_scores_that_cannot_be_recalibrated_are_refused(score, cause):
    with pytest.raises(PhenoloopError, match=cause):
        recalibrated(
            Model("c2y", "binary", 0.0, ()), np.array(score, float), np.array([0.0, 0, 1, 1])
        )
