"""The anchor-word topic model with labels and tandem anchors (Lund et al. 2017, 2018).

A code's context is the distribution of the other codes, and of the label, in the records that
have it. A topic is the harmonic mean of its anchors' contexts, and a code's membership of the
topics is the mixture of them that lies closest to its own context.
"""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import nnls

from phenotype_lib.code_similarity.curation_data import Array

SAMPLES = 10
SHORTLIST = 30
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
        self.topic = cache(self._topic)

    def _topic(self, anchors: tuple[int, ...]) -> Array:
        mean = 1 / np.mean(1 / (self.rows[list(anchors)] + _TINY), axis=0)
        return mean / mean.sum()


class Topics:
    def __init__(self, contexts: Contexts, anchors: Sequence[Sequence[int]]) -> None:
        self.contexts = contexts
        self.topics = np.array([contexts.topic(tuple(group)) for group in anchors])
        # Least squares on the simplex, as non-negative least squares with a penalty on the sum.
        gram = self.topics @ self.topics.T + _SUM_TO_ONE + 1e-9 * np.eye(len(anchors))
        self.root = cholesky(gram)

    def membership(self, codes: Array) -> Array:
        """Codes × topics: P(topic | code)."""
        overlap = self.topics @ self.contexts.rows[codes].T + _SUM_TO_ONE
        targets = solve_triangular(self.root, overlap, trans="T").T
        mixtures = np.array([nnls(self.root, each, maxiter=50 * len(each))[0] for each in targets])
        return mixtures / mixtures.sum(axis=1, keepdims=True)

    def likeliest(self, topic: int, but: Collection[int]) -> int | None:
        """The code of highest P(code | topic) ∝ P(topic | code) P(code), leaving some out.

        Mixtures that may go negative have a closed form. They choose a shortlist to solve exactly.
        """
        frequency = self.contexts.frequency
        inverse = cho_solve((self.root, False), np.arange(len(self.topics)) == topic)
        rough = self.contexts.rows @ (inverse @ self.topics) + _SUM_TO_ONE * inverse.sum()
        order = np.argsort(-rough * frequency, kind="stable")
        shortlist = order[~np.isin(order, list(but)) & (frequency[order] > 0)][:SHORTLIST]
        if not len(shortlist):
            return None
        return int(
            shortlist[(self.membership(shortlist)[:, topic] * frequency[shortlist]).argmax()]
        )

    def shares(self, counts: sparse.csr_array, random: Generator) -> Array:
        """Each record's topic probabilities, averaged over Gibbs samples of its codes' topics."""
        membership = self.membership(np.arange(counts.shape[1]))
        # P(code | topic), without the code's own frequency, which is the same for all topics.
        emission = sparse.csr_array(membership / (self.contexts.frequency @ membership + _TINY))
        starts = range(0, counts.shape[0], _BLOCK)
        return np.vstack([_sample(counts[s : s + _BLOCK], emission, random) for s in starts])


def _sample(counts: sparse.csr_array, emission: sparse.csr_array, random: Generator) -> Array:
    """A code belongs to few topics, so each entry of `counts` has a short run of options."""
    shape = counts.shape[0], emission.shape[1]
    options = emission[counts.indices]
    record = np.repeat(np.arange(shape[0]), np.diff(counts.indptr))
    cell = np.repeat(record, np.diff(options.indptr)) * shape[1] + options.indices
    entry = np.repeat(np.arange(counts.nnz), counts.data.astype(np.intp))
    first, last = options.indptr[entry], options.indptr[entry + 1] - 1
    mixture, total = np.ones(shape), np.zeros(shape)
    for _ in range(SAMPLES):
        cumulative = np.append(0, np.cumsum(options.data * mixture.ravel()[cell]))
        drawn = (
            np.searchsorted(cumulative, random.uniform(cumulative[first], cumulative[last + 1])) - 1
        )
        assigned = np.bincount(cell[drawn.clip(first, last)], minlength=total.size).reshape(shape)
        total += assigned
        mixture = random.gamma(assigned + CONCENTRATION)
    return total / np.maximum(total.sum(axis=1, keepdims=True), 1)
