"""The baselines against plain implementations, on records with three planted concepts."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from phenotype_lib.core.executor import SERIAL
from phenotype_lib.experiments import active_learning as active
from phenotype_lib.experiments import lasso, non_interactive
from phenotype_lib.experiments.anchors import Contexts, Topics
from phenotype_lib.experiments.downstream import Addition, downstream_scores
from phenotype_lib.experiments.patient_matrix import PatientMatrix
from phenotype_lib.experiments.topic_model import steer, topic_model
from phenotype_lib.models.metrics import balanced_accuracy

MEMBERS, SEEDS, CODES = [range(0, 5), range(5, 10), range(10, 15)], [0, 5, 10], 45


def records(patients, seed):
    random = np.random.default_rng(seed)
    ill = random.random((patients, 3)) < 0.3
    rate = np.hstack([np.repeat(ill, 5, axis=1) * 0.9, np.full((patients, CODES - 15), 0.12)])
    counts = random.poisson(rate).astype(float)
    concepts = np.column_stack([counts[:, codes].any(axis=1) for codes in MEMBERS])
    labels = random.random(patients) < expit(concepts @ [4, 3, -3] - 2)
    return PatientMatrix(sparse.csr_array(counts), labels.astype(int), concepts)


TRAINING, TEST = records(700, 0), records(700, 1)


def accuracy(outcome):
    return balanced_accuracy(outcome.score > 0, TEST.labels)


def jaccard(code):
    counts = TRAINING.counts.toarray().T
    return np.minimum(counts, counts[code]).sum(axis=1) / np.maximum(counts, counts[code]).sum(1)


def test_the_sparse_lasso_is_that_on_z_scores():
    z = StandardScaler().fit_transform(TRAINING.counts.toarray())
    reference = LogisticRegression(l1_ratio=1, C=0.03, solver="saga", class_weight="balanced")
    fit = lasso.fit_lasso(TRAINING.counts @ TRAINING.scale, TRAINING.labels, 0.03)
    assert fit.weights == pytest.approx(reference.fit(z, TRAINING.labels).coef_[0], abs=0.01)


@pytest.mark.parametrize("wanted", [3, 20])
def test_the_penalty_leaves_the_closest_number_of_terms(wanted):
    x = TRAINING.counts @ TRAINING.scale
    sizes = {lasso.terms(lasso.fit_lasso(x, TRAINING.labels, c)) for c in lasso.GRID} - {0}
    found = non_interactive.sparse_regression(TRAINING, TEST, wanted).terms
    assert abs(found - wanted) == min(abs(size - wanted) for size in sizes)


def test_cutting_a_forest_short_equals_stopping_on_each_trees_path(monkeypatch):
    monkeypatch.setattr(non_interactive, "TREES", 3)
    counts = TEST.counts[:40].astype(np.float32)
    trees = non_interactive.grow_forest(TRAINING, None, 0).estimators_
    for depth, scores in zip(
        non_interactive.DEPTHS, non_interactive.scores_by_depth(TRAINING, counts), strict=True
    ):
        ends = [
            [t.tree_.value[path[: depth and depth + 1][-1], 0, 1] for path in paths]
            for t in trees
            for paths in [t.decision_path(counts).tolil().rows]
        ]
        assert scores == pytest.approx(np.mean(ends, axis=0) - 0.5)


def test_the_network_and_the_forest_learn(monkeypatch):
    monkeypatch.setattr(non_interactive, "TREES", 20)
    monkeypatch.setattr(non_interactive, "BATCHES", 150)
    step_size, depth = (
        non_interactive.best_step_size(TRAINING, SERIAL),
        non_interactive.best_depth(TRAINING, SERIAL),
    )
    assert step_size > 0.001
    assert accuracy(non_interactive.network(TRAINING, TEST, step_size, 0)) > 0.78
    assert accuracy(non_interactive.forest(TRAINING, TEST, depth, 0)) > 0.78


def classifier(concept=0):
    seeded = np.flatnonzero(TRAINING.counts[:, [SEEDS[concept]]].toarray())
    x, truth = TRAINING.counts @ TRAINING.scale, TRAINING.concepts[:, concept]
    return active.Classifier(x, truth, seeded, np.random.default_rng(0))


def test_retraining_in_blocks_reaches_each_candidates_own_optimum(monkeypatch):
    monkeypatch.setattr(active, "SEARCH_POSITIVES", 10_000)
    learner = classifier()
    candidates, start = learner.candidates(np.random.default_rng(1))[:12], learner.asked
    assert 0 < learner.truth[candidates].sum() < 12
    for candidate, weights in zip(candidates, learner.retrained(candidates, 0.05).T, strict=True):
        learner.asked = np.append(start, candidate)
        rows = np.append(learner.positives, learner.asked)
        x, y, alone = learner.x[rows], learner.truth[rows], learner.fit(0.05)

        def cost(w, b, x=x, y=y):
            losses = -log_expit((2 * y - 1) * (x @ w + b))
            return np.abs(w).sum() + 0.05 * len(y) / 2 * (losses / np.bincount(y)[y]).sum()

        together = cost(weights[:-1], lasso.INTERCEPT * weights[-1])
        assert together == pytest.approx(cost(alone.weights, alone.intercept), rel=0.02)


def test_one_newton_step_is_close_to_a_full_refit():
    random = np.random.default_rng(2)
    others, labels = TRAINING.concepts[:, 1:].astype(float), TRAINING.labels
    versions = TRAINING.concepts[:, [0]] + random.normal(0, np.linspace(0.1, 2, 8), (700, 8))
    inputs = [np.column_stack([others, version]) for version in versions.T]
    exact = [balanced_accuracy(downstream_scores(x, labels, x) > 0, labels) for x in inputs]
    assert Addition(others, labels).accuracy(versions) == pytest.approx(exact, abs=0.03)


def test_the_two_penalties_are_the_edges_that_the_paper_names():
    learners = [classifier(concept) for concept in range(3)]
    sizes = np.array([[lasso.terms(each.fit(c)) for each in learners] for c in lasso.GRID])
    assert active.first_with_terms(learners) == lasso.GRID[sizes.all(axis=1).argmax()]
    assert active.last_with_few_terms(learners) == np.array(lasso.GRID)[sizes.max(1) <= 10][-1]


def test_labels_improve_the_concept_classifiers():
    def agreement(labels):
        random = np.random.default_rng(0)
        outcome = active.active_learning(TRAINING, TEST, SEEDS, labels, random, few_terms=True)
        return np.mean(outcome.concepts == TEST.concepts)

    assert agreement(8) > max(agreement(0) + 0.05, 0.75)


def test_contexts_by_hand():
    # With their labels, the records are "a a b yes" and "b no".
    contexts = Contexts(sparse.csr_array([[2, 1], [0, 1]]), np.array([1, 0]))
    assert contexts.rows[0] == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3])
    assert contexts.rows[1] == pytest.approx([2 / 9, 0, 6 / 9, 1 / 9])
    assert contexts.frequency == pytest.approx([1 / 2, 3 / 4])


def test_membership_is_least_squares_on_the_simplex():
    contexts = Contexts(TRAINING.counts, TRAINING.labels)
    topics = Topics(contexts, [[0, 1], [5], [10], [20, 30]])
    best = optimize.minimize(
        lambda w: 1e3 * np.sum((w @ topics.topics - contexts.rows[2]) ** 2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    assert topics.membership(np.array([2]))[0] == pytest.approx(best.x, abs=2e-3)


@pytest.mark.parametrize("variant", [None, jaccard])
def test_anchors_find_their_concepts_and_rejected_codes_go_to_irrelevant_topics(variant):
    anchors = steer(Contexts(TRAINING.counts, TRAINING.labels), SEEDS, MEMBERS, 8, variant)
    assert [sorted(group) for group in anchors[:3]] == list(map(list, MEMBERS))
    if variant:
        assert len(anchors) == 3 + 5 * 3
        assert max(map(len, anchors[3:])) > 1
    else:
        assert {len(group) for group in anchors[3:]} == {1}
        assert min(anchors[3:]) >= [15]


def test_the_topic_model_recovers_planted_concepts():
    outcome = topic_model(TRAINING, TEST, SEEDS, MEMBERS, 8, np.random.default_rng(0), None)
    assert np.mean(outcome.concepts == TEST.concepts) > 0.8
    assert accuracy(outcome) > 0.75
