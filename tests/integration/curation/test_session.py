"""Stored sessions on built cohorts: decisions, resume, and the way to and from the library."""

import json

import numpy as np
import polars as pl
import pytest

from phenotype_lib import Phenoloop, library
from phenotype_lib.core.errors import ConflictError, PhenoloopError
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_cohort, make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, released

ANXIETY = {"concept": "anxiety", "codes": ["ICD9CM:300.00"]}
WITH_COVARIATES = PSYCH["features"] | {"covariates": ["age", "sex"]}


@pytest.fixture
def loop(workspace):
    return Phenoloop(workspace.root, user="ann")


@pytest.fixture
def session(workspace, loop):
    hospital_cohort(workspace)
    return loop.curate("psych", concepts=[ANXIETY])


def verdicts(view, concept=0):
    return {code["code"]: code["verdict"] for code in view["concepts"][concept]["codes"]}


def with_codes(workspace, codes, **keys):
    """A cohort with no outcome, in which the nth code has 20 + n patients of its own."""
    rows = [(f"{n}-{p}", code) for n, code in enumerate(codes) for p in range(20 + n)]
    make_dataset(workspace, pl.DataFrame(rows, schema=["patient_id", "code"], orient="row"))
    return make_cohort(workspace, **keys)


@pytest.mark.parametrize("strategy", ["default", "top-pred"])
def test_a_resumed_session_and_an_undone_one_show_what_they_showed(workspace, loop, strategy):
    hospital_cohort(workspace, features=WITH_COVARIATES)
    insomnia = {"concept": "insomnia", "codes": ["ICD9CM:780.52"]}
    session = loop.curate("psych", strategy=strategy, concepts=[ANXIETY, insomnia])
    views = [session.view()]
    for action in ("accept", "reject", "skip", "accept"):
        views.append(session.decide({"action": action, **views[-1]["proposal"]["subject"]}))
    assert loop.resume(session.record.id).view() == json.loads(json.dumps(views[-1]))
    for earlier in reversed(views[:-1]):
        view = session.decide({"action": "undo"})
        assert view | {"step": 0} == earlier | {"step": 0}


def test_apply_gives_what_the_session_computed(workspace, loop):
    cohort = hospital_cohort(workspace, features=WITH_COVARIATES)
    starts = [{"concept": name, "codes": codes} for name, codes in CONDITIONS.items()]
    starts[0]["threshold"], starts[1]["threshold"], starts[1]["unit"] = 2, 3, "events"
    session = loop.curate("psych", concepts=starts)
    loop.approve(*session.save())
    loop.fit("psych")
    loop.approve("psych")
    scores, curation = loop.apply("psych"), session.engine.session
    model = curation.models.of(curation.state.rules)
    rows = cohort.patients().select("patient_id")
    rows = rows.join(scores.features, on="patient_id", maintain_order="left")
    rows = rows.join(scores.predictions, on="patient_id", maintain_order="left")
    assert (rows.select(list(CONDITIONS)).to_numpy() == np.column_stack(model.holds)).all()
    assert np.allclose(rows["probability"], model.fit.probability(model.inputs)[model.slots // 9])


def test_giving_a_code_rejects_it_here_and_accepts_it_there(session):
    give = {"action": "give", "concept": "anxiety", "to": "diabetes"}
    session.decide(give | {"code": "RxNorm:6809"})
    view = session.decide(give | {"code": "icd9cm:25000", "to": "Diabetes"})
    assert view["focus"] == "anxiety"
    assert verdicts(view)["RxNorm:6809"] == verdicts(view)["ICD9CM:250.00"] == "rejected"
    assert verdicts(view, 1) == {"RxNorm:6809": "accepted", "ICD9CM:250.00": "accepted"}


def test_a_past_decision_can_be_changed(session):
    before = session.view()["concepts"][0]["patients"]
    subject = {"concept": "anxiety", "code": "RxNorm:6470"}
    assert session.decide({"action": "accept", **subject})["concepts"][0]["patients"] > before
    concept = session.decide({"action": "reject", **subject, "reason": "also for sleep"})[
        "concepts"
    ][0]
    assert (concept["patients"], concept["asked"]) == (before, 1)
    assert concept["codes"][-1]["reason"] == "also for sleep"


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({"action": "dance"}, "Cannot read the decision"),
        ({"action": "accept", "concept": "other", "code": "RxNorm:6470"}, "no concept 'other'"),
        ({"action": "accept", "concept": "anxiety"}, "one of: code, family, threshold"),
        ({"action": "accept", "concept": "anxiety", "code": "ICD9CM:38.9"}, "Cannot read the code"),
        ({"action": "accept", "concept": "anxiety", "code": "ICD9CM:300*"}, "by hand"),
        ({"action": "accept", "concept": "anxiety", "family": "ICD9CM:400"}, "not a family"),
        ({"action": "add", "concept": "anxiety", "codes": ["ICD9CM:400*"]}, "No code in this"),
        ({"action": "pin", "concept": "anxiety", "threshold": 0}, "greater than or equal to 1"),
        ({"action": "start", "concept": "ANXIETY", "codes": ["RxNorm:6470"]}, "already"),
        ({"action": "start", "concept": "new", "codes": []}, "at least one code"),
        (
            {"action": "give", **{"concept": "anxiety", "to": "anxiety"}, "code": "RxNorm:6470"},
            "another",
        ),
    ],
)
def test_a_bad_decision_is_refused_and_changes_nothing(session, decision, message):
    before = session.view()
    with pytest.raises(PhenoloopError, match=message):
        session.decide(decision)
    assert session.view() == before


def test_a_new_session_starts_from_a_version_and_skips_what_was_rejected(workspace, loop, session):
    rejected = session.view()["proposal"]["code"]
    session.decide({"action": "reject", "concept": "anxiety", "code": rejected, "reason": "no"})
    session.decide({"action": "add", "concept": "anxiety", "codes": ["ICD10CM:F41.1"]})
    loop.approve(*session.save(options={"notes": "First."}))
    first = library.get(workspace, "anxiety@1")
    assert library.CodeDecision(rejected, False, "no") in first.provenance.decisions
    assert all(decision.reason for decision in first.provenance.decisions)
    released(workspace, "anxiety", ["RxNorm:6470"])

    again, asked = loop.curate("psych", versions=["anxiety@1"]), []
    assert again.view()["concepts"][0]["codes"][-2]["name"] == "Generalized anxiety disorder"
    for _ in range(25):
        proposal = again.view()["proposal"]
        asked.append(proposal["code"])
        again.decide({"action": "skip", **proposal["subject"]})
    assert len(set(asked)) == 25
    assert rejected not in asked
    again.save()
    assert library.get(workspace, "anxiety@draft").review_hash == first.review_hash


def test_only_a_tuned_threshold_records_its_outcome(workspace, loop, session):
    def saved(session):
        session.save()
        return library.get(workspace, "anxiety@draft").provenance.tuned_for

    assert saved(session) == ""
    session.decide({"action": "accept", "concept": "anxiety", "threshold": 2})
    assert "days 1 to 365" in saved(session)
    assert "days 1 to 365" in saved(loop.curate("psych", versions=["anxiety"]))
    session.decide({"action": "pin", "concept": "anxiety", "threshold": 4})
    assert saved(session) == ""


def test_saving_does_not_replace_a_colleagues_draft(workspace, session):
    theirs = drafted(workspace, "anxiety", ["RxNorm:6470"], user="bob")
    with pytest.raises(ConflictError, match="a draft by bob"):
        session.save()
    assert library.get(workspace, "anxiety@draft") == theirs


def test_a_family_is_one_question_and_covers_its_codes_that_the_data_lacks(workspace, loop):
    heart = [f"ICD9CM:428.{digits}" for digits in ("0", "20", "22", "23", "30", "32")]
    with_codes(workspace, [*heart, *(f"ICD9CM:{n}.0" for n in range(710, 730))])
    session = loop.curate("psych", concepts=[{"concept": "heart failure", "codes": heart[:2]}])
    family = session.view()["proposal"]["family"]
    assert (family["name"], family["offered"], family["open_codes"]) == ("Heart failure", True, 4)
    assert family["added_patients"] == 22 + 23 + 24 + 25
    session.decide({"action": "reject", "concept": "heart failure", "code": heart[-1]})
    session.decide({"action": "accept", **family["subject"]})
    session.save()
    codes = set(library.get(workspace, "heart failure@draft").codes)
    assert codes >= {*heart[:-1], "ICD9CM:428.43"}
    assert heart[-1] not in codes
    assert all(code.startswith("ICD9CM:428") for code in codes)


def test_a_pattern_is_kept_and_never_overrides_a_rejection(workspace, session):
    session.decide({"action": "reject", "concept": "anxiety", "code": "ICD9CM:300.01"})
    view = session.decide({"action": "add", "concept": "anxiety", "codes": ["ICD9CM:300.0*"]})
    assert [code for code, said in verdicts(view).items() if said == "rejected"] == [
        "ICD9CM:300.01"
    ]
    session.save()
    draft = library.get(workspace, "anxiety@draft")
    assert draft.provenance.patterns == ("ICD9CM:300.0*",)
    assert {"ICD9CM:300.09", "ICD9CM:300.01"} & set(draft.codes) == {"ICD9CM:300.09"}


def test_the_gems_carry_a_concept_into_the_other_era(workspace, loop):
    others = [f"ICD10CM:M{n}.0" for n in range(10, 25)]
    with_codes(workspace, ["ICD9CM:300.02", "ICD10CM:F41.1", *others])
    start = {"concept": "c", "codes": ["ICD9CM:300.02", "ICD9CM:300.01"]}
    session = loop.curate("psych", concepts=[start])
    view = session.view()
    assert view["can_carry_over"]
    assert view["proposal"]["reason"].startswith("The GEMs link it to ICD9CM:300.02")
    view, carried = session.decide({"action": "carry_over", "concept": "c"}), []
    while "GEM" in view["proposal"]["reason"]:
        carried.append((view["proposal"]["code"], view["proposal"]["patients"]))
        view = session.decide({"action": "accept", **view["proposal"]["subject"]})
    assert carried == [("ICD10CM:F41.1", 21), ("ICD10CM:F41.0", 0)]
    assert not view["can_carry_over"]


def test_settings_that_cannot_work_are_refused_before_a_session_is_stored(workspace, loop):
    with_codes(workspace, ["ICD9CM:300.02"])
    for settings, message in [
        ({"strategy": "oracle"}, "Choose from: default, top-pred"),
        ({"strategy": "top-pred"}, "needs a yes-or-no outcome"),
        ({"versions": ["nothing"]}, "nothing"),
        ({"concepts": [ANXIETY, ANXIETY]}, "already"),
    ]:
        with pytest.raises(PhenoloopError, match=message):
            loop.curate("psych", **settings)
