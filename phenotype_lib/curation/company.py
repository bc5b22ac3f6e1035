"""Which codes are recorded for the same training patients, and which keep the same company."""

import numpy as np
from scipy import sparse

from phenotype_lib.curation.problem import TRAIN, Array, Problem

MOST_CELLS = 10_000_000
"""A larger training part is thinned to about this many non-zeros."""
ROW_CELLS = 600_000
"""And the patients of one very common code, to this many."""
CONTEXT_CELLS = 2_000_000
LANDMARKS = 1000
DIMENSIONS = 48


class Company:
    def __init__(self, problem: Problem) -> None:
        self.counts = problem.counts
        training = np.flatnonzero(problem.split == TRAIN)
        cells = problem.counts.nnz * len(training) / max(problem.size, 1)
        kept = _thinned(training, cells / MOST_CELLS)
        self.thinning = len(training) / max(len(kept), 1)
        self.rows = problem.counts[kept].tocsr()
        self.row_of = np.full(problem.size, -1, np.int32)
        self.row_of[kept] = np.arange(len(kept))
        self.events = self.rows.sum(axis=0).astype(float)
        self.patients = np.bincount(self.rows.indices, minlength=len(problem.codes))
        self.vectors = _context_vectors(self.rows, self.patients)

    def jaccard(self, column: int) -> Array:
        """Σ min / Σ max of patients' counts, between one code and each."""
        run = slice(*self.counts.indptr[column : column + 2])
        rows = self.row_of[self.counts.indices[run]]
        theirs = np.flatnonzero(rows >= 0)
        cells = len(theirs) * self.rows.nnz / max(self.rows.shape[0], 1)
        read = _thinned(theirs, cells / ROW_CELLS)
        block = self.rows[rows[read]]
        own = np.repeat(self.counts.data[run][read], np.diff(block.indptr))
        shared = np.bincount(block.indices, np.minimum(block.data, own), len(self.events))
        shared = np.minimum(shared * (len(theirs) / max(len(read), 1)), self.events)
        return shared / np.maximum(self.events + self.events[column] - shared, 1)

    def counts_of(self, patients: Array) -> sparse.csr_array:
        """Those training patients × codes."""
        if self.thinning == 1:
            return self.rows[self.row_of[patients]]
        return self.counts[patients].tocsr()

    def context(self, column: int) -> Array:
        return np.clip(self.vectors @ self.vectors[column], 0, 1)


def _thinned(items: Array, excess: float) -> Array:
    """One in `excess`, evenly spread. Rows are in the order of a hash, so this is a sample."""
    if excess <= 1:
        return items
    return items[np.arange(0, len(items), excess).astype(int).clip(max=len(items) - 1)]


def _context_vectors(rows: sparse.csr_array, patients: Array) -> Array:
    """Unit vectors from the SVD of each code's positive PMI with the commonest codes."""
    seen = rows[_thinned(np.arange(rows.shape[0]), rows.nnz / CONTEXT_CELLS)].sign()
    seen = seen.astype(np.float32)
    landmarks = np.argsort(-patients, kind="stable")[:LANDMARKS]
    together = (seen.T.tocsr() @ seen[:, landmarks]).toarray()
    together[landmarks, np.arange(len(landmarks))] = 0
    if not together.any():
        return np.zeros((len(patients), 1), np.float32)
    share = together.sum(axis=0) / together.sum()
    expected = np.outer(together.sum(axis=1), share)
    # The added one keeps a single chance meeting of rare codes from looking like a strong tie.
    together += 1
    expected += 1
    together /= expected
    association = np.log(together, out=together).clip(min=0, out=together)
    strengths, axes = np.linalg.eigh(association.T @ association)
    strengths, axes = strengths[-DIMENSIONS:], axes[:, -DIMENSIONS:]
    vectors = association @ (axes * np.maximum(strengths, 1e-3 * strengths[-1] + 1e-9) ** -0.25)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors.astype(np.float32)
