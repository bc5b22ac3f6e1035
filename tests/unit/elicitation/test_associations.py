"""The default's reading of answers, against written-out matrices, sampling and heavy users."""

import numpy as np
import pytest
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import TRAIN, CurationData
from phenotype_lib.elicitation import associations
from phenotype_lib.elicitation.answers import ExpertAnswer
from phenotype_lib.elicitation.associations import answer_noise, read_answers
from phenotype_lib.elicitation.covariance import Covariance
from phenotype_lib.elicitation.methods import DEFAULT
from phenotype_lib.elicitation.questions import COARSENESS, most_informative
from phenotype_lib.elicitation.resampling import Arm, Experiment
from phenotype_lib.elicitation.training_data import Descriptors, LabelledRows
from tests.support import heavy_users


def covariance_of(members, others=None):
    others = members[:0] if others is None else others
    return Covariance(*(sparse.csr_array(each, dtype=float) for each in (members, others)))


def copies(patients=4000):
    """Features 0 to 2 are nearly one feature. Features 3 and 4 stand alone, and are rarer."""
    random = np.random.default_rng(0)
    x = random.random((patients, 5)) < [0.5, 0.5, 0.5, 0.3, 0.3]
    x[:, 1:3] = np.where(random.random((patients, 2)) < 0.95, x[:, :1], x[:, 1:3])
    return x.astype(float)


def test_the_covariance_is_that_of_the_records():
    x, weights = copies(), np.array([1, -2, 0.5, 0, 3])
    covariance = covariance_of(x)
    assert covariance.correlations(range(5)) == pytest.approx(np.corrcoef(x.T), abs=3e-3)
    slopes = [np.polyfit(column, x @ weights, 1)[0] for column in x.T]
    assert covariance.associations(weights) == pytest.approx(slopes, abs=0.01)


def test_chance_correlations_among_few_patients_are_shrunk_away():
    x = np.random.default_rng(1).random((40, 100)) < 0.3
    assert np.abs(covariance_of(x).correlations(range(100)) - np.eye(100)).max() < 0.05


def test_borrowed_patients_show_what_goes_together_and_their_difference_does_not():
    random = np.random.default_rng(2)
    members = (random.random((60, 6)) < 0.9).astype(float)
    others = np.column_stack([copies(), np.zeros(4000)])
    covariance = covariance_of(members, others)
    assert covariance.correlations([0])[0, 1] > 0.85
    assert np.abs(covariance.correlations([3])[0, [0, 4, 5]]).max() < 0.05
    assert covariance.variance[5] == pytest.approx(members[:, 5].var(), abs=0.01)


def test_answers_on_copies_of_a_feature_are_not_added_up():
    covariance = covariance_of(copies())
    three = read_answers(covariance, dict.fromkeys(range(3), ExpertAnswer("raises")))
    assert 0.25 < three.weights[:3].sum() < 0.5
    assert np.abs(three.weights[3:]).max() < 0.02


def test_the_weights_agree_with_importance_sampling():
    x, random = copies(), np.random.default_rng(3)
    covariance = covariance_of(x)
    answers = {
        0: ExpertAnswer("raises"),
        1: ExpertAnswer("raises", 3),
        3: ExpertAnswer("lowers", 1),
    }
    known = read_answers(covariance, answers | {4: ExpertAnswer("dont_know")})
    prior = known.scales[0] * np.eye(5) + known.scales[1] * np.corrcoef(x.T)
    draws = covariance.width * random.multivariate_normal(np.zeros(5), prior, 400_000)
    believed = draws @ np.cov(x.T) / x.var(axis=0)
    believed += np.sqrt(answer_noise(covariance)) * random.standard_normal(draws.shape)
    mass = np.ones(len(draws))
    for column, (low, high) in {0: (0.25, 0.5), 1: (0.5, 1), 3: (-0.25, -0.1)}.items():
        inside = (low < believed[:, column]) & (believed[:, column] < high)
        mass *= (1 - associations.WRONG) * inside + associations.WRONG / 9
    assert known.weights == pytest.approx(mass @ draws / mass.sum(), abs=0.03)


def test_a_round_does_not_ask_one_thing_twice():
    x = copies()
    training = LabelledRows(sparse.csr_array(x[:50]), np.ones(50), binary=False)
    asked = most_informative(read_answers(covariance_of(x), {}), training, np.arange(5), 3)
    assert asked[0] < 3
    assert set(asked[1:]) == {3, 4}


def test_each_question_takes_most_error_out_of_the_predictions():
    x = heavy_users.records(3000, 30, seed=1)[0].astype(float)
    covariance = covariance_of(x)
    known = read_answers(covariance, {})
    correlations = covariance.correlations(range(30))
    sigma = correlations * np.outer(covariance.sd, covariance.sd)
    unknown = known.scales[0] * np.eye(30) + known.scales[1] * correlations
    unknown *= np.outer(covariance.width, covariance.width)

    def after(column):
        slope = sigma[column] / sigma[column, column]
        noise = answer_noise(covariance)[column] + COARSENESS**2
        return np.linalg.inv(np.linalg.inv(unknown) + np.outer(slope, slope) / noise)

    training = LabelledRows(sparse.csr_array(x[:50]), np.ones(50), binary=False)
    open_ = list(range(30))
    for asked in most_informative(known, training, np.arange(30), 10):
        assert asked == min(open_, key=lambda column: np.trace(sigma @ after(column)))
        unknown = after(asked)
        open_.remove(asked)


@pytest.mark.parametrize("binary", [False, True])
def test_answers_never_hurt_when_patients_differ_in_their_amount_of_care(binary):
    present, risk = heavy_users.records(1500, 200, seed=5)
    y = risk + 0.7 * np.random.default_rng(4).standard_normal(len(risk))
    rows = LabelledRows(
        sparse.csr_array(present, dtype=float), 1.0 * (y > 0.6) if binary else y, binary
    )

    def describe(chosen):
        codes = [f"local:{column}" for column in range(200)]
        counts = rows.x[chosen].astype(int).tocsc()
        unlabelled = CurationData(counts, codes, np.full(len(chosen), TRAIN))
        return Descriptors(unlabelled, rows.x[chosen], len(chosen))

    arms = {"true": Arm(DEFAULT), "erring": Arm(DEFAULT, 0.2)}
    for curves in Experiment(rows, describe, 81, rounds=8).run(arms, 4).values():
        r2 = curves.figures["r2"].mean(axis=0)
        assert r2[1:].min() > r2[0]
        assert r2[-1] > r2[0] + 0.05
