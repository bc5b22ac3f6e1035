"""The paper's non-interactive baselines (Appendix C.3). All weigh the two classes alike."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.core.executor import Executor
from phenotype_lib.experiments.lasso import GRID, first_place, fit_lasso, terms
from phenotype_lib.experiments.patient_matrix import MethodResult, PatientMatrix
from phenotype_lib.models.metrics import balanced_accuracy

FOLDS = 5
TREES = 200
DEPTHS = (5, 10, 25, 50, 100, None)
STEP_SIZES = (0.001, 0.01, 0.1, 1.0)
BATCH, BATCHES = 32, 1000

Scores = Callable[[PatientMatrix, sparse.csr_array], Sequence[Array]]


def sparse_regression(training: PatientMatrix, test: PatientMatrix, wanted: int) -> MethodResult:
    """With the penalty that leaves the number of coefficients closest to `wanted`."""
    fit_at = cache(partial(fit_lasso, training.counts @ training.scale, training.labels))
    place = first_place(lambda c: terms(fit_at(c)) >= wanted)
    fits = map(fit_at, GRID[max(place - 1, 0) : place + 1])
    best = min(fits, key=lambda fit: (not terms(fit), abs(terms(fit) - wanted)))
    return MethodResult(
        test.counts @ training.scale @ best.weights + best.intercept, terms=terms(best)
    )


def network(
    training: PatientMatrix, test: PatientMatrix, step_size: float, seed: int
) -> MethodResult:
    return MethodResult(_network_scores(training, test.counts, step_size, seed))


def forest(
    training: PatientMatrix, test: PatientMatrix, depth: int | None, seed: int
) -> MethodResult:
    return MethodResult(grow_forest(training, depth, seed).predict_proba(test.counts)[:, 1] - 0.5)


def best_step_size(training: PatientMatrix, executor: Executor) -> float:
    return STEP_SIZES[_cross_validated(training, _by_step_size, executor, "Tuning the network")]


def best_depth(training: PatientMatrix, executor: Executor) -> int | None:
    return DEPTHS[_cross_validated(training, scores_by_depth, executor, "Tuning the forest")]


def scores_by_depth(training: PatientMatrix, counts: sparse.csr_array) -> list[Array]:
    """A shallow tree is the top of a deep one, so one forest serves for every depth."""
    totals, counts = np.zeros((len(DEPTHS), counts.shape[0])), counts.astype(np.float32)
    for estimator in grow_forest(training, None, 0).estimators_:
        tree, leaves = estimator.tree_, estimator.apply(counts)
        below_root, nodes = tree.compute_node_depths() - 1, np.arange(tree.node_count)
        for total, depth in zip(totals, DEPTHS, strict=True):
            # Nodes are numbered depth first: a node's ancestor is the last one high enough.
            ancestor = np.maximum.accumulate(nodes * (below_root <= (depth or np.inf)))
            total += tree.value[ancestor[leaves], 0, 1]
    return list(totals / TREES - 0.5)


def grow_forest(training: PatientMatrix, depth: int | None, seed: int) -> RandomForestClassifier:
    model = RandomForestClassifier(
        TREES, max_depth=depth, class_weight="balanced", random_state=seed
    )
    return model.fit(training.counts, training.labels)


def _by_step_size(training: PatientMatrix, counts: sparse.csr_array) -> list[Array]:
    return [_network_scores(training, counts, step_size, 0) for step_size in STEP_SIZES]


def _network_scores(
    training: PatientMatrix, counts: sparse.csr_array, step_size: float, seed: int
) -> Array:
    """One hidden unit for each concept. The batches are drawn beforehand, as one epoch."""
    chance = 0.5 / np.bincount(training.labels)[training.labels]
    rows = np.random.default_rng(seed).choice(len(training), BATCH * BATCHES, p=chance)
    model = MLPClassifier(
        (training.concepts.shape[1],),
        activation="logistic",
        batch_size=BATCH,
        learning_rate_init=step_size,
        max_iter=1,
        shuffle=False,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(training.counts[rows], training.labels[rows])
    return model.predict_proba(counts)[:, 1] - 0.5


def _cross_validated(
    training: PatientMatrix, scores: Scores, executor: Executor, label: str
) -> int:
    """The place of the setting whose scores are the most accurate."""
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    folds = list(splitter.split(training.labels, training.labels))
    return int(np.argmax(np.sum(executor.map(partial(_fold, training, scores), folds, label), 0)))


def _fold(training: PatientMatrix, scores: Scores, fold: tuple[Array, Array]) -> Array:
    kept, held = map(training.take, fold)
    return np.array([balanced_accuracy(s > 0, held.labels) for s in scores(kept, held.counts)])
