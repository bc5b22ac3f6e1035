"""The impact of a change equals what applying and fitting both sides gives."""

import pytest

from phenotype_lib import library, review
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.diagnostics.impact import gated, impact
from phenotype_lib.library import Concept
from phenotype_lib.models.card import card
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.model import Model
from phenotype_lib.scoring import score_cohort
from tests.support.cohorts import CONDITIONS, make_cohort
from tests.support.library import drafted, hospital_library, released

OLD = Concept(tuple(CONDITIONS["anxiety"]))
NEW = Concept((*CONDITIONS["anxiety"][:2], "ICD9CM:780.52"))


def fitted(workspace, name):
    fit(workspace, cohort="psych", name=name, user="ann")
    scored = score_cohort(workspace, cohort="psych", model=name, draft=True)
    return (
        card(workspace, name, gate=EXACT),
        scored.flags["anxiety"],
        scored.predictions["probability"],
    )


def test_it_foretells_the_next_fit(cli, workspace):
    hospital_library(workspace)
    was, had, low = fitted(workspace, "before")
    drafted(workspace, "anxiety", NEW)
    found = cli.json("library diff anxiety --cohort psych")["impact"]
    assert "gained" in cli.run("library diff anxiety --cohort psych").stdout
    review.approve(workspace, "anxiety", user="bob")
    now, has, high = fitted(workspace, "after")
    assert (found["gained_patients"], found["lost_patients"]) == (
        (has & ~had).sum(),
        (had & ~has).sum(),
    )
    [line] = found["models"]
    assert (line["ref"], line["raised_patients"]) == ("psych@1", (high - low >= 0.01).sum())
    for side, shown in (("before", was), ("after", now)):
        assert line[side] == pytest.approx(shown["performance"]["overall"]["auroc"])
        assert line[f"weight_{side}"] == pytest.approx(shown["inputs"][0]["weight"])

    models = [Model.of(library.get_draft(workspace, name)) for name in ("before", "after")]
    between = impact(workspace, "psych", "psych", *models)
    keys = ("before", "after", "raised_patients", "lowered_patients")
    assert [between["models"][0][key] for key in keys] == [line[key] for key in keys]
    assert [each["name"] for each in between["weights"]] == sorted(CONDITIONS)


def test_a_new_concept_is_tried_beside_all_approved_ones_and_small_counts_are_gated(workspace):
    hospital_library(workspace, 150)
    released(workspace, "other", ["ICD9CM:401.9"])
    found = impact(workspace, "psych", "rare", Concept(()), Concept(OLD.codes[:1], 3))
    [line] = found["models"]
    assert 0 < found["gained_patients"] < 11 and found["before_patients"] == 0
    assert (line["ref"], line["weight_before"]) == (None, 0) and line["weight_after"]
    shown = gated(found, Gate())
    assert shown["gained_patients"] is shown["models"][0]["weight_after"] is None


def test_a_cohort_without_an_outcome_has_patients_alone(workspace):
    hospital_library(workspace, 60)
    make_cohort(workspace, name="all")
    found = impact(workspace, "all", "anxiety", OLD, NEW)
    assert found["models"] == [] and found["lost_patients"] > 0
