"""The collapsed model and the exact score-pred, against brute force on every patient."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from phenotype_lib.code_similarity.curation_data import VALID
from phenotype_lib.curation.concept import MatrixCount
from phenotype_lib.curation.gains import Gains, guarded
from phenotype_lib.curation.pattern_models import Models
from tests.support.curation import data_of, random_data

DATA = random_data(dated=True, covariates=True)
TRAINING = (DATA.split == 0) & (DATA.labels >= 0)


def flags_of(rule):
    if rule.unit == "events":
        return DATA.counts.toarray()[:, list(rule.columns)].sum(axis=1) >= rule.threshold
    days = DATA.days
    seen = {day for c in rule.columns for day in days.days[days.starts[c] : days.starts[c + 1]]}
    return np.bincount([day // 4 for day in seen], minlength=DATA.size) >= rule.threshold


def inputs_of(rules):
    return np.column_stack([*map(flags_of, rules), DATA.covariates])


def fitted(rules):
    regression = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    return regression.fit(inputs_of(rules)[TRAINING], DATA.labels[TRAINING])


def loss_of(regression, rules):
    chance = regression.predict_proba(inputs_of(rules)[TRAINING])
    return log_loss(DATA.labels[TRAINING], chance, normalize=False)


any_rule = st.builds(
    MatrixCount,
    st.lists(st.integers(0, 11), unique=True, max_size=4).map(tuple),
    st.integers(1, 3),
    st.sampled_from(["days", "events"]),
)


@given(st.lists(st.lists(any_rule, max_size=4).map(tuple), min_size=1, max_size=8))
def test_any_run_of_changes_gives_the_model_of_a_fresh_fit(history):
    models = Models(DATA)
    for rules in history:
        model = models.of(rules)
        assert np.isfinite(model.loss)
    inputs, reference = inputs_of(rules), fitted(rules)
    assert (model.inputs[model.slots // 9] == inputs).all()
    assert len(model.tally) == len(np.unique(inputs, axis=0))
    assert np.allclose(model.fit.weights, reference.coef_[0], atol=1e-6)
    assert model.covered() == inputs[:, : len(rules)].any(axis=1).sum()
    valid = (DATA.split == VALID) & (DATA.labels >= 0)
    scores = reference.decision_function(inputs[valid]).round(7)
    assert model.auc(VALID) == pytest.approx(roc_auc_score(DATA.labels[valid], scores))


@pytest.mark.parametrize(
    "rule", [MatrixCount((0,)), MatrixCount((0, 2), 2), MatrixCount((0, 2), 2, "days")]
)
def test_each_gain_equals_brute_force(rule):
    rules, columns = (MatrixCount((3, 4)), rule), np.array([1, *range(3, 12)])
    models, before = Models(DATA), fitted(rules)
    gains = Gains(models, models.of(rules), 1)
    for column, added, gain in zip(columns.tolist(), *gains.of(columns), strict=True):
        grown = (rules[0], rule.adding(column))
        assert added == (flags_of(grown[1]) > flags_of(rule))[DATA.split == 0].sum()
        assert gain == pytest.approx(loss_of(before, rules) - loss_of(before, grown), abs=1e-5)
        refitted = loss_of(before, rules) - loss_of(fitted(grown), grown)
        assert gains.refitted(column) == pytest.approx(refitted, abs=1e-5)


def test_a_refit_finds_the_gain_that_a_weight_of_zero_hides():
    counts = [[1, 0]] * 10 + [[0, 1]] * 100 + [[0, 0]] * 100
    data = data_of(counts, [0, 1] * 5 + [1] * 100 + [0] * 100)
    models = Models(data)
    gains = Gains(models, models.of((MatrixCount((0,)),)), 0)
    assert gains.of(np.array([1]))[1] == pytest.approx(0, abs=1e-9)
    assert gains.refitted(1) > 100


def test_the_guard_discounts_what_rare_unrelated_codes_gain_by_chance():
    random = np.random.default_rng(0)
    counts = random.random((4000, 302)) < [0.2, 0.03, *[0.002] * 300]
    data = data_of(counts, random.random(4000) < 0.3 + 0.4 * counts[:, :2].any(axis=1))
    models = Models(data)
    added, gain = Gains(models, models.of((MatrixCount((0,)),)), 0).of(np.arange(1, 302))
    sure = guarded(gain, added)
    assert (gain[1:] > 0).sum() > 20
    assert sure[1:].max() < 0.5
    assert sure[0] > 10
