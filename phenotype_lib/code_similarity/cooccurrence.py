"""Which codes are recorded for the same patients, or beside the same other codes."""

import numpy as np
from scipy import linalg, sparse

from phenotype_lib.code_similarity.curation_data import TRAIN, Array, CurationData

MOST_CELLS = 10_000_000
"""A larger training part is thinned to about this many non-zeros."""
ROW_CELLS = 600_000
"""And the patients of one very common code, to this many."""
CONTEXT_CELLS = 2_000_000
REFERENCE_CODES, REFERENCE_CELLS = 1000, 20_000_000
HALF_RELIABLE = 3.0
FINE, COARSE = 48, 12
"""Dimensions of a code's context, and of its setting: a maternity ward, a cancer clinic."""


class Overlaps:
    """Arrays are of the dataset's codes."""

    def __init__(self, counts: sparse.csc_array, patients: Array, codes: int) -> None:
        """Reads those rows of the counts, and that many columns."""
        self.counts, size = counts, counts.shape[0]
        kept = _thinned(patients, counts.nnz * len(patients) / max(size, 1) / MOST_CELLS)
        self.thinning = len(patients) / max(len(kept), 1)
        self.rows = counts[kept].tocsr()
        self.rows.resize(len(kept), codes)
        self.row_of = np.full(size, -1, np.int32)
        self.row_of[kept] = np.arange(len(kept))
        self.events = self.rows.sum(axis=0).astype(float)
        self.patients = np.bincount(self.rows.indices, minlength=codes)

    @classmethod
    def of_training(cls, data: CurationData) -> "Overlaps":
        return cls(data.counts, np.flatnonzero(data.split == TRAIN), data.recorded)

    def overlap(self, column: int) -> tuple[Array, Array]:
        """Between one code and each: Σ min / Σ max of patients' counts, and patients in common."""
        if column >= len(self.events):
            return np.zeros(len(self.events)), np.zeros(len(self.events))
        run = slice(*self.counts.indptr[column : column + 2])
        rows = self.row_of[self.counts.indices[run]]
        theirs = np.flatnonzero(rows >= 0)
        cells = len(theirs) * self.rows.nnz / max(self.rows.shape[0], 1)
        read = _thinned(theirs, cells / ROW_CELLS)
        block = self.rows[rows[read]]
        own = np.repeat(self.counts.data[run][read], np.diff(block.indptr))
        scale, size = len(theirs) / max(len(read), 1), len(self.events)
        least = np.bincount(block.indices, np.minimum(block.data, own), size) * scale
        least = np.minimum(least, self.events)
        both = np.minimum(np.bincount(block.indices, minlength=size) * scale, self.patients)
        return least / np.maximum(self.events + self.events[column] - least, 1), both

    def counts_of(self, patients: Array) -> sparse.csr_array:
        """Those training patients × codes."""
        if self.thinning == 1:
            return self.rows[self.row_of[patients]]
        return self.counts[patients].tocsr()


class Cooccurrence(Overlaps):
    """In the data's `context` or, where it has none, in its training part."""

    def __init__(self, data: CurationData) -> None:
        if data.context is None:
            super().__init__(data.counts, np.flatnonzero(data.split == TRAIN), data.recorded)
        else:
            super().__init__(_widened(data), np.arange(len(data.context.members)), data.recorded)
        association, share, self.reliability = _association(self.rows, self.patients)
        """From 0 to 1: how surely each code's co-occurrences differ from chance."""
        self._contexts = _unit_vectors(association, FINE)
        self._settings = _unit_vectors(association * share**0.25, COARSE)

    def context(self, column: int) -> Array:
        return np.clip(self._contexts @ self._contexts[column], 0, 1)

    def setting(self, column: int) -> Array:
        return np.clip(self._settings @ self._settings[column], 0, 1)


def _widened(data: CurationData) -> sparse.csc_array:
    """The context, with the members' counts in any columns that only the cohort has."""
    assert data.context is not None
    counts, members = data.context.counts, data.context.members
    if counts.shape[1] == data.recorded:
        return counts
    cells = np.flatnonzero(members >= 0), members[members >= 0]
    own = sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), (len(members), data.size))
    return sparse.hstack([counts, own @ data.counts[:, counts.shape[1] : data.recorded]], "csc")


def _thinned(items: Array, excess: float) -> Array:
    """One in `excess`, evenly spread. Rows are in the order of a hash, so this is a sample."""
    if excess <= 1:
        return items
    return items[np.arange(0, len(items), excess).astype(int).clip(max=len(items) - 1)]


def _association(rows: sparse.csr_array, patients: Array) -> tuple[Array, Array, Array]:
    """Each code's positive PMI with the commonest codes, their shares, and its reliability."""
    seen = rows[_thinned(np.arange(rows.shape[0]), rows.nnz / CONTEXT_CELLS)].sign()
    seen = seen.astype(np.float32)
    most = max(min(REFERENCE_CODES, REFERENCE_CELLS // max(len(patients), 1)), COARSE)
    reference = np.argsort(-patients, kind="stable")[:most]
    together = (seen.T.tocsr() @ seen[:, reference]).toarray()
    together[reference, np.arange(len(reference))] = 0
    share = together.sum(axis=0) / max(together.sum(), 1)
    expected = np.outer(together.sum(axis=1), share)
    expected[reference, np.arange(len(reference))] = 0
    reliability = np.concatenate(
        [
            _reliability(together[n : n + 1000], expected[n : n + 1000])
            for n in range(0, len(patients) + 1, 1000)
        ]
    )
    # The added one keeps one chance co-occurrence of rare codes from looking strong.
    together += 1
    expected += 1
    together /= expected
    return np.log(together, out=together).clip(min=0, out=together), share, reliability


def _reliability(together: Array, expected: Array) -> Array:
    """From a chi-square statistic whose mean is zero for Poisson counts, however small."""
    excess = (((together - expected) ** 2 - together) / (expected + 1)).sum(axis=1)
    z = excess.clip(min=0) / np.sqrt(2 * ((expected / (expected + 1)) ** 2).sum(axis=1) + 1)
    return z**2 / (z**2 + HALF_RELIABLE**2)


def _unit_vectors(association: Array, dimensions: int) -> Array:
    """The rows' directions in the leading singular vectors, each weighed by its value's root."""
    if not association.any():
        return np.zeros((len(association), 1), np.float32)
    size = association.shape[1]
    leading = [max(size - dimensions, 0), size - 1]
    strengths, axes = linalg.eigh(association.T @ association, subset_by_index=leading)
    vectors = association @ (axes * np.maximum(strengths, 1e-3 * strengths[-1]) ** -0.25)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors.astype(np.float32)
