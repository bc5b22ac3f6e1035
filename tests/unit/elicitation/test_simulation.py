"""The simulated expert, the choice of questions and the splits, on a planted world."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import TRAIN, CurationData
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.elicitation import resampling
from phenotype_lib.elicitation.answers import ExpertAnswer
from phenotype_lib.elicitation.expert import expert_answers, with_errors
from phenotype_lib.elicitation.methods import DEFAULT, METHODS
from phenotype_lib.elicitation.resampling import Arm, Experiment, draw_split
from phenotype_lib.elicitation.training_data import Descriptors, LabelledRows

FEATURES, GROUP = 150, 15


def planted(patients=2500):
    """Ten conditions with 15 codes each. The first raises the outcome and the second lowers it."""
    random = np.random.default_rng(0)
    ill = np.repeat(random.random((patients, FEATURES // GROUP)) < 0.25, GROUP, axis=1)
    x = (random.random(ill.shape) < 0.01 + 0.2 * ill).astype(float)
    y = x[:, :GROUP].sum(axis=1) - x[:, GROUP : 2 * GROUP].sum(axis=1)
    return LabelledRows(
        sparse.csr_array(x), y + 1.5 * random.standard_normal(patients), binary=False
    )


WORLD = planted()


def describe(rows):
    codes = [f"local:{column}" for column in range(FEATURES)]
    unlabelled = CurationData(WORLD.x[rows].astype(int).tocsc(), codes, np.full(len(rows), TRAIN))
    return Descriptors(unlabelled, WORLD.x[rows], len(rows))


def test_the_papers_method_hears_only_that_a_feature_raises():
    training, paper = WORLD.take(np.arange(60)), METHODS["paper"]
    known = describe(np.arange(60))
    rich = {
        0: ExpertAnswer("raises", 3),
        20: ExpertAnswer("lowers"),
        50: ExpertAnswer("not_relevant"),
    }
    heard = paper.fit(training, known, rich).mean
    assert heard.tolist() == paper.fit(training, known, {0: ExpertAnswer("raises")}).mean.tolist()
    assert heard[0] > paper.fit(training, known, {}).mean[0]


def test_the_expert_knows_the_planted_signs_and_not_a_rare_feature():
    rare = sparse.csr_array(np.arange(len(WORLD))[:, None] < 9, dtype=float)
    answers = expert_answers(replace(WORLD, x=sparse.hstack([WORLD.x, rare], format="csr")))
    replies = [answer.reply for answer in answers]
    assert replies[: 2 * GROUP] == ["raises"] * GROUP + ["lowers"] * GROUP
    assert replies[2 * GROUP :].count("not_relevant") > 105
    assert replies[-1] == "dont_know"


def test_an_expert_who_has_seen_little_calls_nothing_irrelevant():
    assert "not_relevant" not in {
        answer.reply for answer in expert_answers(WORLD.take(np.arange(40)))
    }


def test_a_wrong_answer_is_never_the_right_one():
    changed = with_errors([ExpertAnswer("raises")] * 5000, 0.2, np.random.default_rng(0))
    assert np.mean([answer.reply != "raises" for answer in changed]) == pytest.approx(
        0.2, abs=0.015
    )


def test_the_papers_questions_follow_features_like_those_that_mattered():
    answers = {c: ExpertAnswer("raises", 3) for c in range(3)}
    answers |= {c: ExpertAnswer("not_relevant") for c in range(2 * GROUP, FEATURES, GROUP)}
    asked = METHODS["paper"].ask(WORLD.take(np.arange(60)), describe(np.arange(2000)), answers, 0)
    assert len(asked) == 10
    assert not answers.keys() & set(asked)
    assert np.sum(asked < GROUP) >= 8


def test_splits_are_seeded_and_share_no_row():
    one, again, other = (draw_split(WORLD.y, 81, 0, resample) for resample in (0, 0, 1))
    assert len(one.training) == 81
    assert sorted([*one.training, *one.test, *one.expert]) == list(range(len(WORLD)))
    assert one.training.tolist() == again.training.tolist() != other.training.tolist()


@pytest.mark.parametrize("rows", [0, 9, 2471])
def test_impossible_training_sizes_are_refused(rows):
    with pytest.raises(PhenoloopError, match="at most 2,470"):
        draw_split(WORLD.y, rows, 0, 0)


def test_neither_the_expert_nor_the_descriptors_see_the_test_part(monkeypatch):
    seen = {}
    monkeypatch.setattr(
        resampling, "expert_answers", lambda rows: expert_answers(seen.setdefault("y", rows))
    )
    experiment = Experiment(WORLD, lambda rows: describe(seen.setdefault("x", rows)), 50, rounds=1)
    experiment.run({"default": Arm(DEFAULT)}, 1)
    split = experiment.split(0)
    assert not np.isin(seen["y"].y, WORLD.y[np.append(split.training, split.test)]).any()
    assert not np.isin(seen["x"], split.test).any()


def test_answers_help_and_chosen_questions_help_sooner():
    arms = {name: Arm(method) for name, method in METHODS.items()} | {"wrong": Arm(DEFAULT, 0.2)}
    curves = Experiment(WORLD, describe, 50, rounds=6).run(arms, 6)
    r2 = {name: each.figures["r2"].mean(axis=0) for name, each in curves.items()}
    assert curves["default"].answers.tolist() == [0, 10, 20, 30, 40, 50, 60]
    assert r2["default"][-1] > r2["paper"][-1] > r2["paper"][0]
    assert r2["default"][3] > r2["random"][6] > r2["random"][0]
    assert r2["wrong"][-1] > r2["wrong"][0]
    assert curves["default"].figures["coverage"].mean() == pytest.approx(0.95, abs=0.025)
