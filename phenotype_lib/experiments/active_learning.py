"""Concept classifiers taught by labelled patients (after Amershi et al. 2009; Appendix C.2).

Each concept is an L1 logistic regression. One interaction labels the patient, out of 100 drawn at
random, whose true label would most improve the downstream accuracy.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.experiments import lasso
from phenotype_lib.experiments.downstream import Addition, downstream_scores
from phenotype_lib.experiments.patient_matrix import MethodResult, PatientMatrix
from phenotype_lib.models.c2y import Fit

CANDIDATES = 100
MOST_TERMS = 10
# The search retrains 100 times an interaction. These samples stand in for the whole while it does.
SEARCH_POSITIVES, SEARCH_PATIENTS = 50, 2000


class Classifier:
    """It starts from all who have the seed code as positives, and one true negative."""

    def __init__(
        self, x: sparse.csr_array, truth: Array, seeded: Array, random: np.random.Generator
    ) -> None:
        self.x, self.truth = x, truth.astype(np.intp)
        self.positives = random.permutation(seeded)
        negatives = np.setdiff1d(np.flatnonzero(~truth), seeded)
        self.asked = random.permutation(negatives)[:1]
        self.teachable = len(self.positives) > 0 and len(self.asked) > 0

    def fit(self, c: float) -> Fit:
        if not self.teachable:
            return Fit(10.0 if len(self.positives) else -10.0, np.zeros(self.x.shape[1]))
        return lasso.fit_lasso(*self._labelled(self.positives), c)

    def candidates(self, random: np.random.Generator) -> Array:
        unlabelled = np.ones(len(self.truth), bool)
        unlabelled[self.positives] = unlabelled[self.asked] = False
        return random.permutation(np.flatnonzero(unlabelled))[: CANDIDATES * self.teachable]

    def retrained(self, candidates: Array, c: float) -> Array:
        """Codes, then the intercept, × candidates: the weights if that one were labelled.

        The regressions share no weight, so one call solves them all, as blocks of one problem.
        """
        sampled, many = self.positives[:SEARCH_POSITIVES], len(candidates)
        x, y = self._labelled(sampled)
        known = len(y)
        x = lasso.with_intercept(sparse.vstack([x, self.x[candidates]], format="csr"))
        rows = np.column_stack([np.tile(np.arange(known), (many, 1)), known + np.arange(many)])
        labels = np.append(y, self.truth[candidates])[rows]
        stands_for = np.where(rows < len(sampled), len(self.positives) / len(sampled), 1.0)
        everyone = stands_for.sum(axis=1, keepdims=True)
        positive = (stands_for * labels).sum(axis=1, keepdims=True)
        importance = c * stands_for * everyone / 2 / np.where(labels, positive, everyone - positive)
        blocks, width = x[rows.ravel()], x.shape[1]
        block = np.repeat(np.arange(rows.size) // rows.shape[1], np.diff(blocks.indptr))
        used, columns = np.unique(block * width + blocks.indices, return_inverse=True)
        joined = sparse.csr_array((blocks.data, columns, blocks.indptr))
        weights = np.zeros((many, width))
        weights.flat[used] = lasso.solve_lasso(joined, labels.ravel(), importance.ravel())
        return weights.T

    def _labelled(self, positives: Array) -> tuple[sparse.csr_array, Array]:
        labels = np.append(np.ones_like(positives), self.truth[self.asked])
        return self.x[np.append(positives, self.asked)], labels


def first_with_terms(classifiers: Sequence[Classifier]) -> float:
    """ "A.L. > 0": the strongest penalty that leaves every classifier a coefficient."""
    teachable = [each for each in classifiers if each.teachable]
    place = lasso.first_place(lambda c: all(lasso.terms(each.fit(c)) for each in teachable))
    return lasso.GRID[min(place, len(lasso.GRID) - 1)]


def last_with_few_terms(classifiers: Sequence[Classifier]) -> float:
    """ "A.L. < 10": the weakest penalty that leaves no classifier more than ten."""
    place = lasso.first_place(
        lambda c: any(lasso.terms(each.fit(c)) > MOST_TERMS for each in classifiers)
    )
    return lasso.GRID[max(place - 1, 0)]


def active_learning(
    training: PatientMatrix,
    test: PatientMatrix,
    seeds: Sequence[int],
    interactions: int,
    random: np.random.Generator,
    *,
    few_terms: bool,
) -> MethodResult:
    """`seeds` has a column for each concept."""
    x = training.counts @ training.scale
    holders = training.counts[:, list(seeds)].toarray().T
    classifiers = [
        Classifier(x, truth, np.flatnonzero(has_seed), random)
        for truth, has_seed in zip(training.concepts.T, holders, strict=True)
    ]
    c = (last_with_few_terms if few_terms else first_with_terms)(classifiers)
    fits = [each.fit(c) for each in classifiers]
    searched = training.sample(SEARCH_PATIENTS, random)
    scaled = searched.counts @ training.scale
    design = lasso.with_intercept(scaled)
    for concept, classifier in enumerate(classifiers):
        addition = Addition(np.delete(_chances(scaled, fits), concept, axis=1), searched.labels)
        for _ in range(interactions):
            if len(candidates := classifier.candidates(random)):
                accuracy = addition.accuracy(expit(design @ classifier.retrained(candidates, c)))
                classifier.asked = np.append(classifier.asked, candidates[accuracy.argmax()])
        fits[concept] = classifier.fit(c)
    tested = _chances(test.counts @ training.scale, fits)
    scores = downstream_scores(_chances(x, fits), training.labels, tested)
    return MethodResult(scores, tested > 0.5, sum(map(lasso.terms, fits)))


def _chances(x: sparse.csr_array, fits: Sequence[Fit]) -> Array:
    return expit(np.column_stack([x @ fit.weights + fit.intercept for fit in fits]))
