"""A Cox model from its cohort to another site."""

import numpy as np
import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.code_similarity.loading import load_curation_data
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.diagnostics.impact import impact
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.disclosure.small_tables import small_inputs
from phenotype_lib.models.c2y import fit_logistic
from phenotype_lib.models.card import card
from phenotype_lib.models.estimator import estimator_of
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.model import Model
from phenotype_lib.publishing import publish
from phenotype_lib.scoring import explain, score_cohort
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import make_cohort
from tests.support.service import add_staff, ok, serving
from tests.support.survival import SPEC, STROKE, hazards, stroke_cohort


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("stroke"))
    cohort, events = stroke_cohort(workspace, 6000)
    fit(workspace, cohort="psych", user="ann")
    review.approve(workspace, "psych", user="bob")
    found = score_cohort(workspace, cohort="psych")
    table = found.members.hstack(found.flags).with_columns(found.predictions["probability"])
    return workspace, cohort, events, table


def test_the_risk_is_the_cumulative_incidence(site):
    workspace, _, _, table = site
    for smokes, frail, risk in table["smokes", "frail", "probability"].unique().rows():
        stroke, death = hazards(smokes, frail)
        truth = stroke / (stroke + death) * (1 - np.exp(-stroke - death))
        assert risk == pytest.approx(truth, abs=0.05)  # some 800 patients each
    shown = card(workspace, "psych", gate=EXACT)
    for each, truth in zip(shown["inputs"], (1, 2.5), strict=True):
        assert each["interval"][0] < truth < each["interval"][1]
    assert shown["training"]["patients"] == table.filter(split="train").height
    overall, last = shown["performance"]["overall"], shown["performance"]["curves"][0]["points"][-1]
    assert overall["mean_predicted"] == pytest.approx(overall["mean_observed"], abs=0.04)
    assert overall["mean_observed"] == last["incidence"] < 0.95 - last["kaplan_meier"]
    assert 0.5 < overall["concordance_low"] < overall["concordance"] < overall["concordance_high"]


def test_explain_and_another_site_give_the_risks_of_apply(site, cli, tmp_path):
    workspace, _, events, table = site
    some = table.unique(["smokes", "frail"]).sort("patient_id")
    explained = explain(workspace, cohort="psych", patient_id=some["patient_id"][0])
    assert explained["probability"] == some["probability"][0]
    publish(workspace, tmp_path / "site", user="ann")
    page = "".join(each.read_text() for each in (tmp_path / "site").rglob("*.html"))
    assert "Hazard ratio" in page and "<polyline" in page
    cli.json("library import", tmp_path / "site")
    theirs = events.join(some, on="patient_id", how="semi")
    theirs = theirs.with_columns(system=pl.lit("x"), code=pl.col("code").str.slice(2))
    scored = Phenoloop(cli.workspace.root).score(theirs, model="psych").sort("patient_id")
    assert scored["probability"].to_list() == some["probability"].to_list()
    add_staff(workspace)
    with serving(workspace) as service:
        sent = theirs.filter(patient_id=some["patient_id"][0]).drop("patient_id").to_dicts()
        asked = {"model": "psych@1", "patients": [{"patient_id": "a", "events": sent}]}
        answer = ok(service.client("cleo").post("/api/v1/scores", json=asked))
    assert answer["results"][0]["probability"] == some["probability"][0]
    assert answer["model"]["horizon"] == 365
    published = card(workspace, "psych", gate=Gate())["performance"]
    assert cli.json("library card psych")["performance"] == published
    text = cli.run("library card psych").stdout
    assert "hazard ratio" in text and "Kaplan-Meier" in text
    refusal = cli.error("library export psych --format sql --allow --out", tmp_path / "psych.sql")
    assert "SQL export cannot take" in refusal


def test_what_cannot_take_it_says_so(site):
    workspace = site[0]
    with pytest.raises(PhenoloopError, match="estimator cannot take a model of a time to event"):
        estimator_of(workspace, "psych")
    with pytest.raises(PhenoloopError, match="Elicitation cannot fit a time to event"):
        Phenoloop(workspace.root).elicit("psych")
    make_cohort(workspace, **SPEC | {"outcome": STROKE | {"horizon": 900}}, name="later")
    with pytest.raises(PhenoloopError, match="another outcome"):
        score_cohort(workspace, cohort="later", model="psych")
    with pytest.raises(PhenoloopError, match="No training patient is followed to day 900"):
        fit(workspace, cohort="later", user="ann")


def test_curation_does_not_take_a_late_code_for_protection(site):
    workspace, cohort, _, _ = site
    data = load_curation_data(workspace, cohort)
    new = data.counts[:, [list(data.codes).index("x:new")]].toarray()
    assert fit_logistic(new, data.labels).weights[0] < -0.8
    assert abs(fit_logistic(np.hstack([new, data.covariates]), data.labels).weights[0]) < 0.25
    session = Phenoloop(workspace.root).curate(
        "psych", concepts=[{"concept": "r", "codes": ["x:smokes"]}]
    )
    assert session.view()["proposal"]


def test_a_change_of_a_concept_is_measured_by_concordance(site):
    before, after = (library.Concept((code,)) for code in ("x:smokes", "x:new"))
    [line] = impact(site[0], "psych", "smokes", before, after)["models"]
    assert line["metric"] == "concordance"
    assert line["before"] > line["after"] + 0.05


@pytest.mark.parametrize("deaths", [0, 8])
def test_a_few_deaths_hold_a_model_back(workspace, deaths):
    stroke_cohort(workspace, 600, deaths)
    entry = fit(workspace, cohort="psych", user="ann")
    assert bool(small_inputs(workspace, entry)) == bool(Model.of(entry).of_death) == bool(deaths)
    shown = Reader(workspace, patient_level=False).card(
        entry, card(workspace, "psych", gate=Gate())
    )
    assert (shown["inputs"][0]["hazard_ratio"] is None) == bool(deaths)
    assert shown["inputs"][0].get("death_hazard_ratio") is None
