"""The anchor-word topic model with labels and tandem anchors (Lund et al. 2017, 2018).

A code's context is the distribution of the other codes, and of the label, in the records that
have it. A topic is the harmonic mean of its anchors' contexts, and a code's membership of the
topics is the mixture of them that lies closest to its own context.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from phenotype_lib.curation.problem import Array

SAMPLES = 10
CONCENTRATION = 0.1
"""Of the Dirichlet prior on a record's topics."""
_SUM_TO_ONE = 100.0
_TINY = 1e-10
_BLOCK = 500


class Contexts:
    def __init__(self, counts: sparse.csr_array, labels: Array) -> None:
        """`counts` is records × codes; each label joins its record as one more code."""
        words = sparse.hstack([counts, np.eye(2)[labels]], format="csr", dtype=np.float64)
        length = words.sum(axis=1)
        weighted = sparse.diags_array(1 / np.maximum(length * (length - 1), 1)) @ words
        pairs = (words.T @ weighted).toarray()
        pairs[np.diag_indices_from(pairs)] -= weighted.sum(axis=0)
        pairs = pairs[: counts.shape[1]]
        self.frequency = pairs.sum(axis=1)
        self.rows = pairs / np.maximum(self.frequency, _TINY)[:, None]

    def topic(self, anchors: Sequence[int]) -> Array:
        mean = 1 / np.mean(1 / (self.rows[list(anchors)] + _TINY), axis=0)
        return mean / mean.sum()


class Topics:
    def __init__(self, contexts: Contexts, anchors: Sequence[Sequence[int]]) -> None:
        self.contexts = contexts
        self.topics = np.array([contexts.topic(group) for group in anchors])
        # Least squares on the simplex, as non-negative least squares with a penalty on the sum.
        gram = self.topics @ self.topics.T + _SUM_TO_ONE + 1e-9 * np.eye(len(anchors))
        self.root = cholesky(gram)

    def membership(self, code: int) -> Array:
        """P(topic | code)."""
        overlap = self.topics @ self.contexts.rows[code] + _SUM_TO_ONE
        target = solve_triangular(self.root, overlap, trans="T", check_finite=False)
        mixture = nnls(self.root, target, maxiter=50 * len(target))[0]
        return mixture / mixture.sum()

    def likeliest(self, topic: int, but: Collection[int]) -> int | None:
        """The code of highest P(code | topic) ∝ P(topic | code) P(code), leaving some out."""
        best, found = 0.0, None
        for code in np.argsort(-self.contexts.frequency, kind="stable").tolist():
            frequency = self.contexts.frequency[code]
            if frequency <= best:
                break
            if code not in but and (chance := self.membership(code)[topic] * frequency) > best:
                best, found = chance, code
        return found

    def shares(self, counts: sparse.csr_array, random: np.random.Generator) -> Array:
        """Each record's topic probabilities, averaged over Gibbs samples of its codes' topics."""
        joint = np.array([self.membership(code) for code in range(counts.shape[1])])
        emission = joint * self.contexts.frequency[:, None] + _TINY**2
        emission /= emission.sum(axis=0)
        starts = range(0, counts.shape[0], _BLOCK)
        return np.vstack([_sample(counts[s : s + _BLOCK], emission, random) for s in starts])


def _sample(counts: sparse.csr_array, emission: Array, random: np.random.Generator) -> Array:
    shape = counts.shape[0], emission.shape[1]
    times = counts.data.astype(np.intp)
    entry_record = np.repeat(np.arange(shape[0]), np.diff(counts.indptr))
    likelihood = emission[counts.indices]
    mixture, total = np.ones(shape), np.zeros(shape)
    for _ in range(SAMPLES):
        chances = likelihood * mixture[entry_record]
        drawn = random.multinomial(times, chances / chances.sum(axis=1, keepdims=True))
        assigned = np.zeros(shape)
        np.add.at(assigned, entry_record, drawn)
        total += assigned
        mixture = random.gamma(assigned + CONCENTRATION)
    return total / np.maximum(total.sum(axis=1, keepdims=True), 1)
