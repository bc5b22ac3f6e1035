"""A session on a built cohort, from the first question to the applied and published model."""

import json

import numpy as np
import polars as pl
import pytest

from phenotype_lib import library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.elicitation import associations, posterior
from phenotype_lib.elicitation.cautions import NOT_CONVERGED, NOT_HELPING
from phenotype_lib.models.card import card
from phenotype_lib.models.model import Model
from phenotype_lib.session.live import LiveSession
from phenotype_lib.session.log import create_session
from phenotype_services.cli.terminal.elicitation import ElicitationScreen
from tests.support.cohorts import (
    CONDITIONS,
    NOISE,
    OUTCOME_CODE,
    PSYCH,
    hospital_cohort,
    make_cohort,
)
from tests.support.events import make_dataset
from tests.support.library import drafted, released

ANXIETY = "ICD9CM:300.00"


def start(workspace, **settings):
    record = create_session(
        workspace, kind="elicitation", cohort="psych", settings=settings, owner="ann"
    )
    return LiveSession(workspace, record.id, user="ann")


def say(session, feature, answer, action="answer", **more):
    return session.decide(
        {"action": action, "answers": [{"feature": feature, "answer": answer, **more}]}
    )


def weight(session, feature):
    return session.engine.posterior.mean[session.engine.columns[feature]]


def numeric_cohort(workspace, patients=150, others=0, **keys):
    """Thirty codes, of which the first five add 2 each to the label."""
    random = np.random.default_rng(0)
    x = random.random((patients + others, 30)) < 0.25
    rows, columns = np.nonzero(x)
    events = {"patient_id": [f"p{n}" for n in rows], "code": [f"lab:c{n}" for n in columns]}
    make_dataset(workspace, pl.DataFrame(events))
    label = 50 + 2 * x[:patients, :5].sum(axis=1) + random.standard_normal(patients)
    labels = pl.DataFrame({"patient_id": [f"p{n}" for n in range(patients)], "label": label})
    return make_cohort(workspace, labels=labels, **keys)


def test_a_round_stands_until_its_ten_questions_are_answered(workspace):
    numeric_cohort(workspace)
    session = start(workspace)
    asked = []
    for number in (1, 2, 3):
        first = [question["feature"] for question in session.view()["questions"]]
        assert len(first) == 10
        for feature in first:
            view = session.view()
            assert (view["round"], [q["feature"] for q in view["questions"]]) == (number, first)
            say(session, feature, "raises" if int(feature[5:]) < 5 else "not_relevant")
        asked += first
    view = session.view()
    assert len(set(asked)) == 30
    assert view["questions"] == []
    assert [point["answers"] for point in view["history"]] == [0, 10, 20, 30]
    assert view["validation"]["now"] > view["validation"]["before"] > 0.5
    assert {w["feature"] for w in view["weights"][:5]} == {f"lab:c{n}" for n in range(5)}


def test_answers_move_a_weight_as_they_say(workspace):
    hospital_cohort(workspace, 100)
    session = start(workspace)
    free = weight(session, NOISE[1])

    def after(answer, **more):
        say(session, NOISE[1], answer, "volunteer", **more)
        return weight(session, NOISE[1])

    assert after("raises", strength=3) > after("raises") > after("not_relevant") > after("lowers")
    assert after("dont_know") == free
    assert len(session.view()["answered"]) == 1


def answer_all(session, five, rest):
    """On the numeric cohort's five true codes, and on the others."""
    answers = [{"feature": f"lab:c{n}", "answer": five if n < 5 else rest} for n in range(30)]
    return session.decide({"action": "volunteer", "answers": answers})


def test_a_session_and_its_card_say_when_the_answers_are_not_helping(cli, workspace):
    numeric_cohort(workspace)
    session = start(workspace)
    assert (session.view()["helping"], session.view()["cautions"]) == (None, [])
    view = answer_all(session, "raises", "not_relevant")
    assert (view["helping"], view["cautions"]) == (True, [])

    view = answer_all(session, "lowers", "raises")
    assert (view["helping"], view["cautions"]) == (False, [NOT_HELPING])
    assert view["validation"]["now"] == pytest.approx(view["validation"]["before"], abs=0.01)
    assert NOT_HELPING in ElicitationScreen().text(view)
    session.save()
    assert NOT_HELPING in cli.json("library card psych")["cautions"]


def test_the_card_compares_the_model_with_the_one_that_has_no_answers(cli, workspace):
    numeric_cohort(workspace)
    start(workspace).save(options={"name": "plain"})
    session = start(workspace)
    figures = answer_all(session, "raises", "not_relevant")["validation"]
    session.save()

    def measured(name):
        return card(workspace, name, gate=Gate(1))["performance"]

    assert measured("psych")["overall"]["r2"] == pytest.approx(figures["now"])
    assert measured("psych")["without_answers"]["r2"] == pytest.approx(figures["before"])
    for name in ("plain", "psych"):
        cli.json("library approve", name)
    assert measured("psych")["without_answers"] == measured("plain")["overall"]
    assert "with no answers" in cli.run("library card psych").output


@pytest.mark.parametrize("step", [associations, posterior])
def test_a_fit_that_runs_out_of_iterations_says_so_on_the_card(cli, workspace, monkeypatch, step):
    numeric_cohort(workspace)
    monkeypatch.setattr(step, "MAX_SWEEPS", 1)
    session = start(workspace)
    assert NOT_CONVERGED in answer_all(session, "raises", "not_relevant")["cautions"]
    session.save()
    assert NOT_CONVERGED in cli.json("library card psych")["cautions"]


def test_undo_and_resume_give_back_the_same_session(workspace):
    numeric_cohort(workspace)
    session = start(workspace)
    views = [session.view()]
    for _ in range(12):
        question = next(q for q in views[-1]["questions"] if not q["answer"])
        views.append(say(session, question["feature"], "lowers", strength=1))
    assert LiveSession(workspace, session.record.id).view() == views[-1]
    for earlier in (11, 10, 9):
        assert session.decide({"action": "undo"}) | {"step": earlier} == views[earlier]
    assert json.loads(json.dumps(views[-1], allow_nan=False)) == views[-1]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"feature": "lab:c99", "answer": "raises"}, "not a feature"),
        ({"feature": "lab:c1", "answer": "maybe"}, "answer"),
        ({"feature": "lab:c1", "answer": "raises", "strength": 4}, "strength"),
    ],
)
def test_a_decision_with_one_bad_answer_changes_nothing(workspace, bad, message):
    numeric_cohort(workspace)
    session = start(workspace)
    before = session.view()
    with pytest.raises(PhenoloopError, match=message):
        session.decide(
            {"action": "answer", "answers": [{"feature": "lab:c0", "answer": "raises"}, bad]}
        )
    assert session.view() == before


def test_only_training_labels_shape_the_model_and_the_questions(workspace):
    patients = numeric_cohort(workspace).patients()
    before = start(workspace).view()
    changed = pl.when(pl.col("split") == "train").then("label").otherwise(-pl.col("label"))
    make_cohort(workspace, labels=patients.select("patient_id", label=changed))
    after = start(workspace).view()
    assert (after["weights"], after["questions"]) == (before["weights"], before["questions"])
    assert after["validation"] != before["validation"]


def test_a_small_cohort_borrows_context_from_its_dataset(workspace):
    numeric_cohort(workspace, patients=60, others=500, features={"min_patients": 15})
    session = start(workspace)
    view = session.view()
    assert view["features"] + view["rare_codes"] == 30
    assert view["rare_codes"] > 0
    assert session.engine.descriptors.patients == pytest.approx(
        view["training_patients"] + 500, 0.01
    )


def test_approved_concepts_are_features_at_the_version_that_the_session_began_with(workspace):
    hospital_cohort(workspace, 200, features=PSYCH["features"] | {"covariates": ["age"]})
    released(workspace, "anxiety", CONDITIONS["anxiety"])
    released(workspace, "absent", ["ICD10CM:E11.9"])
    drafted(workspace, "insomnia", CONDITIONS["insomnia"])
    session = start(workspace)
    released(workspace, "anxiety", [ANXIETY])
    assert session.query("search", {"text": "anxiety"})[0]["feature"] == "concept:anxiety"
    say(session, "concept:anxiety", "raises", "volunteer", strength=3)
    LiveSession(workspace, session.record.id).save()
    entry = library.get(workspace, "psych", or_draft=True)
    model = Model.of(entry)
    assert entry.provenance.uses == ("anxiety@1",)
    assert model.of_kind("concept")[0].note == "The expert's answer: raises strongly."
    assert [each.name for each in model.of_kind("covariate")] == ["age"]
    assert start(workspace, concepts=[]).view()["features"] == session.view()["features"] - 1


@pytest.mark.parametrize("column", ["probability", "prediction"])
def test_the_saved_model_predicts_what_the_session_did(cli, workspace, tmp_path, column):
    if column == "probability":
        features = PSYCH["features"] | {"covariates": ["age", "sex"]}
        cohort = hospital_cohort(workspace, 200, features=features)
        released(workspace, "anxiety", CONDITIONS["anxiety"])
    else:
        cohort = numeric_cohort(workspace)
    session = start(workspace)
    for question in session.view()["questions"][:4]:
        say(session, question["feature"], "raises")
    assert session.save(options={"name": "expert"}) == ["expert"]
    cli.json("library approve expert")
    cli.json("apply psych --model expert --out", tmp_path / "out")

    scores = cohort.patients().join(
        pl.read_parquet(tmp_path / "out/predictions.parquet"),
        on="patient_id",
        maintain_order="left",
    )
    engine = session.engine
    assert scores[column].to_numpy() == pytest.approx(
        engine.posterior.predict(engine.features.rows.x)
    )
    if column == "prediction":
        inside = scores.select(pl.col("label").is_between("lower", "upper").mean()).item()
        assert 0.9 < inside <= 1
    cli.json("library publish --allow expert@1", tmp_path / "site")
    page = (tmp_path / "site/entries/expert/1/index.html").read_text()
    assert "raises moderately" in page
    assert "fitted with no answers" in page


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"patients": 12, "features": {"min_patients": 1}}, "at least 10 labelled"),
        ({"features": {"min_patients": 149}}, "no feature to ask about"),
    ],
)
def test_a_cohort_that_cannot_work_is_refused_at_the_start(workspace, keys, message):
    numeric_cohort(workspace, **keys)
    with pytest.raises(PhenoloopError, match=message):
        start(workspace)


def test_weights_that_rest_on_few_patients_are_not_published_unasked(cli, workspace, tmp_path):
    numeric_cohort(workspace, patients=40, others=200, features={"min_patients": 1})
    start(workspace).save()
    cli.json("library approve psych")
    assert "rests on fewer than 11" in cli.run("library publish", tmp_path / "site").output
    assert not (tmp_path / "site/entries/psych").exists()


def test_the_outcome_is_named_for_the_expert(workspace):
    hospital_cohort(
        workspace, 100, outcome={"codes": [OUTCOME_CODE, "ICD9CM:486"], "days": [1, 365]}
    )
    predicts = start(workspace).view()["predicts"]
    assert "Pneumonia, organism unspecified" in predicts
    assert OUTCOME_CODE in predicts
