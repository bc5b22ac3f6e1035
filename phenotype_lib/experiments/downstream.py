"""c2y on a baseline's concept probabilities, with both classes weighed alike."""

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.models.c2y import RIDGE, fit_logistic


def downstream_scores(training: Array, labels: Array, test: Array) -> Array:
    return fit_logistic(training, labels, balanced=True).score(test)


class Addition:
    """A fit on some concepts, and its accuracy with one more."""

    def __init__(self, others: Array, labels: Array) -> None:
        fit = fit_logistic(others, labels, balanced=True)
        chance, self.score = fit.probability(others), fit.score(others)
        self.labels, self.share = labels, 0.5 / np.bincount(labels)[labels]
        self.residual = len(labels) * self.share * (labels - chance)
        self.curvature = len(labels) * self.share * chance * (1 - chance)
        self.design = np.column_stack([np.ones(len(labels)), others])
        weighted = self.design.T * self.curvature
        penalty = RIDGE * np.diag(np.arange(self.design.shape[1]) > 0)
        self.projection = np.linalg.solve(weighted @ self.design + penalty, weighted)

    def accuracy(self, versions: Array) -> Array:
        """For each column of `versions`, after one Newton step on all the weights."""
        new = versions - self.design @ (self.projection @ versions)
        weight = self.residual @ versions / (self.curvature @ (new * versions) + RIDGE)
        predicted = new * weight > -self.score[:, None]
        return 0.5 + (self.share * (2 * self.labels - 1)) @ predicted
