import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as theirs
from sklearn.linear_model import LogisticRegression, Ridge

from phenotype_lib.models import metrics
from phenotype_lib.models.c2y import (
    Fit,
    collapse,
    fit_linear,
    fit_logistic,
    sigmoid,
    standard_errors,
)


def patients(seed, width=6, rows=2000):
    random = np.random.default_rng(seed)
    inputs = random.random((rows, width)) < random.random(width) / 2
    return inputs, random.random(rows) < sigmoid(inputs @ random.normal(size=width) - 1.5)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("width", [1, 6, 70])
def test_the_fit_on_patterns_equals_scikit_learn_on_patients(width, balanced):
    inputs, labels = patients(width, width)
    ours = fit_logistic(*collapse(inputs, labels), balanced=balanced)
    weight = "balanced" if balanced else None
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-12, class_weight=weight)
    reference.fit(inputs, labels)
    assert ours.weights == pytest.approx(reference.coef_[0], abs=1e-7)
    assert ours.intercept == pytest.approx(reference.intercept_[0], abs=1e-7)


def test_the_linear_fit_equals_ridge_with_a_numeric_input():
    flags, _ = patients(1)
    inputs = np.column_stack([flags, np.arange(len(flags)) % 7 / 10])
    values = inputs @ np.arange(7) + np.random.default_rng(0).normal(size=len(inputs))
    ours, reference = fit_linear(*collapse(inputs, values)), Ridge().fit(inputs, values)
    assert ours.score(inputs) == pytest.approx(reference.predict(inputs))


def test_the_mean_probability_is_the_outcome_rate():
    inputs, labels = patients(2)
    assert fit_logistic(inputs, labels).probability(inputs).mean() == pytest.approx(labels.mean())


@pytest.mark.parametrize("start", [None, Fit(80.0, np.array([-300.0, 50, 0]))])
def test_separated_repeated_and_empty_inputs_get_finite_weights(start):
    fit = fit_logistic([[0, 0, 0], [1, 1, 0]], [0, 1e6], [1e6, 1e6], start=start)
    assert fit.weights == pytest.approx([fit.weights[0], fit.weights[0], 0], abs=1e-6)
    assert 5 < fit.weights[0] < 20


def test_one_class_predicts_that_class():
    assert fit_logistic([[0], [1]], [0, 0], [50, 50]).probability([[1]]) < 0.01


def test_no_inputs_give_the_rate():
    patterns, sums, totals = collapse(np.zeros((4, 0), bool), [1, 0, 0, 0])
    assert fit_logistic(patterns, sums, totals).probability(patterns) == pytest.approx([0.25])


def test_the_standard_error_of_a_large_table_is_woolfs():
    totals = np.array([50_000, 20_000])
    chance = fit_logistic([[0], [1]], [10_000, 8_000], totals).probability([[0], [1]])
    woolf = np.sqrt(1 / 10_000 + 1 / 40_000 + 1 / 8_000 + 1 / 12_000)
    found = standard_errors([[0], [1]], totals * chance * (1 - chance))
    assert found == pytest.approx([woolf], rel=1e-3)


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (metrics.auroc, theirs.roc_auc_score),
        (metrics.auprc, theirs.average_precision_score),
        (metrics.brier, theirs.brier_score_loss),
    ],
)
def test_metrics_on_patterns_equal_scikit_learn_on_patients(ours, reference):
    inputs, labels = patients(3)
    patterns, sums, totals = collapse(inputs, labels)
    fit = fit_logistic(patterns, sums, totals)
    expected = reference(labels, fit.probability(inputs).round(12))
    assert ours(fit.probability(patterns), sums, totals) == pytest.approx(expected)
    assert ours(fit.probability(inputs).round(12), labels) == pytest.approx(expected)
    assert ours([], []) is None


def test_balanced_accuracy_and_r2():
    inputs, labels = patients(4)
    expected = theirs.balanced_accuracy_score(labels, inputs[:, 0])
    assert metrics.balanced_accuracy(inputs[:, 0], labels) == pytest.approx(expected)
    assert metrics.r2([1, 2, 4], [1, 3, 5]) == pytest.approx(0.75)
    assert metrics.r2([1, 2], [3, 3]) is None
    assert metrics.auroc([0.2, 0.3], [1, 1]) is None


@pytest.mark.parametrize(("part", "whole"), [(0, 20), (41, 50), (7, 7)])
def test_wilson_equals_scipy(part, whole):
    expected = binomtest(part, whole).proportion_ci(method="wilson")
    assert metrics.wilson(part, whole) == pytest.approx(tuple(expected))
