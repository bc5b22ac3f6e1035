"""`fit` against scikit-learn, the closed form and the session."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.library import Concept, Rule
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.model import Model
from phenotype_lib.scoring import score_cohort
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_cohort, make_cohort
from tests.support.library import drafted, hospital_library, released
from tests.support.models import written

TRAINING = (pl.col("split") == "train") & pl.col("label").is_not_null()
NAMES = sorted(CONDITIONS)
WITH_COVARIATES = PSYCH["features"] | {"covariates": ["age", "sex"]}


def scored(workspace, cohort, **options):
    found = score_cohort(workspace, cohort=cohort, **options)
    table = found.members.hstack(found.flags)
    return table.join(found.predictions, on="patient_id", maintain_order="left")


def weights(entry):
    return [each.weight for each in Model.of(entry).inputs]


def test_it_is_a_calibrated_logistic_regression_on_the_training_part(workspace):
    hospital_library(workspace, features=WITH_COVARIATES)
    table = scored(workspace, "psych")
    inputs = table.select(*NAMES, pl.col("age") / 10, pl.col("sex") == "F").to_numpy().astype(float)
    rows = table.select(TRAINING).to_series().to_numpy()
    plain = LogisticRegression(tol=1e-10, max_iter=1000).fit(
        inputs[rows], table["label"].filter(rows)
    )
    np.testing.assert_allclose(weights(library.get(workspace, "psych")), plain.coef_[0], atol=1e-4)
    np.testing.assert_allclose(table["probability"], plain.predict_proba(inputs)[:, 1], atol=1e-4)
    training = table.filter(TRAINING)
    assert training["probability"].mean() == pytest.approx(training["label"].mean())


def test_labels_outside_the_training_part_change_nothing(workspace):
    patients = hospital_library(workspace).patients()
    hashes = []
    for others in (pl.col("label"), 1 - pl.col("label")):
        labels = patients.select(
            "patient_id", label=pl.when(TRAINING).then("label").otherwise(others)
        )
        make_cohort(workspace, labels=labels.drop_nulls(), name="labelled")
        hashes.append(fit(workspace, cohort="labelled", user="ann").hash)
    assert hashes[0] == hashes[1]


def test_a_balanced_model_says_that_it_is_not_calibrated(cli, workspace):
    hospital_library(workspace)
    card = cli.json("fit psych --balanced --name even")
    assert not card["calibrated"] and "not calibrated" in card["cautions"][0]
    by_class = (
        scored(workspace, "psych", model="even", draft=True).filter(TRAINING).group_by("label")
    )
    assert by_class.agg(pl.col("probability").mean())["probability"].sum() == pytest.approx(1)


def test_a_numeric_outcome_gives_predictions_with_intervals(cli, workspace, tmp_path):
    hospital_library(workspace)
    table = scored(workspace, "psych")
    noise = np.random.default_rng(0).normal(0, 1, table.height)
    labels = table.select("patient_id", label=3 + 2.5 * pl.col("anxiety") + noise)
    make_cohort(
        workspace, labels=labels, name="stay", **{k: PSYCH[k] for k in ("index", "features")}
    )
    assert "no classes" in cli.error("fit stay --balanced")
    card = cli.json("fit stay")
    assert card["outcome"] == "numeric" and card["performance"]["overall"]["r2"] > 0.4
    cli.json("library approve stay")
    cli.json("apply stay --out", tmp_path)
    found = (
        written(tmp_path)
        .join(labels, on="patient_id")
        .join(table["patient_id", "split"], on="patient_id")
    )
    training = found.filter(TRAINING)
    plain = Ridge().fit(training[NAMES], training["label"]).predict(found[NAMES])
    np.testing.assert_allclose(found["prediction"], plain, atol=1e-8)
    assert 0.92 < found.select(pl.col("label").is_between("lower", "upper").mean()).item() < 0.98
    assert "binary outcome" in cli.error("apply stay --meds --out", tmp_path)
    assert "95%" in cli.run("explain stay", found["patient_id"][0]).stdout


@pytest.mark.parametrize("features", [PSYCH["features"], WITH_COVARIATES])
def test_apply_gives_what_the_session_computed(workspace, features):
    hospital_cohort(workspace, features=features)
    loop = Phenoloop(workspace.root)
    session = loop.curate("psych")
    for name, codes in CONDITIONS.items():
        start = {"concept": name, "codes": codes, "threshold": 1 + (name == "anxiety")}
        view = session.decide({"action": "start"} | start)
    loop.approve(*session.save())
    card = loop.fit("psych")
    table = scored(workspace, "psych", draft=True)
    ratios = {each["name"]: each["odds_ratio"] for each in card["inputs"]}
    for concept in view["concepts"]:
        assert table[concept["name"]].sum() == concept["patients"]
        assert ratios[concept["name"]] == pytest.approx(concept["odds_ratio"], abs=1e-3)
    valid = table.filter(split="valid").drop_nulls("label")
    assert roc_auc_score(valid["label"], valid["probability"]) == pytest.approx(
        view["auc"], abs=1e-5
    )


def test_a_model_keeps_the_versions_that_it_pinned(cli, workspace):
    hospital_library(workspace)
    before = scored(workspace, "psych")
    released(workspace, "anxiety", CONDITIONS["anxiety"][:1])
    assert scored(workspace, "psych").equals(before)
    assert fit(workspace, cohort="psych", user="ann").provenance.uses[0] == "anxiety@2"
    review.approve(workspace, "psych", user="bob")
    assert scored(workspace, "psych")["anxiety"].sum() < before["anxiety"].sum()
    assert scored(workspace, "psych", model="psych@1").equals(before)
    again = cli.json("fit psych --concepts anxiety@1,diabetes,insomnia")
    assert again["hash"] == library.get(workspace, "psych@1").hash


def test_a_rule_can_be_an_input(cli, workspace):
    hospital_library(workspace)
    both = Rule(all=tuple(Concept(tuple(CONDITIONS[name])) for name in ("anxiety", "insomnia")))
    released(workspace, "both", both)
    assert [each["name"] for each in cli.json("fit psych --concepts both")["inputs"]] == ["both"]
    flags = scored(workspace, "psych").select(pl.col("anxiety") & pl.col("insomnia")).to_series()
    assert scored(workspace, "psych", draft=True)["both"].equals(flags)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit nowhere", "no cohort named 'nowhere'"),
        ("fit unlabelled", "no outcome"),
        ("fit psych --concepts anxeity", "Did you mean 'anxiety'"),
        ("fit psych --concepts pending", "only a draft"),
        ("fit psych --concepts pending@draft", "not approved"),
        ("fit psych --concepts psych", "is a model"),
        ("fit psych --concepts anxiety,anxiety@1", "Two versions"),
        ("fit psych --concepts ,", "names nothing"),
        ("fit psych --name anxiety", "concept"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(cli, workspace, line, cause):
    hospital_library(workspace, 60)
    make_cohort(workspace, name="unlabelled")
    drafted(workspace, "pending", ["ICD9CM:401.9"])
    before = library.list_entries(workspace)
    assert cause in cli.error(line)
    assert library.list_entries(workspace) == before


def test_without_an_approved_concept_it_says_what_to_do(cli, workspace):
    hospital_cohort(workspace, 60)
    assert "no approved concept" in cli.error("fit psych")
