"""The chance that a free-text order belongs, from all the orders of its ingredient or class.

Each ward spells a drug in its own way, so one spelling goes with a ward and not with a disease.
"""

from functools import lru_cache

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array, runs_of
from phenotype_lib.code_similarity.drug_orders import ALL_DRUGS
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.curation.concept import Verdicts

HIGHEST, HALF_SURE = 0.9, 3.0
"""The chance for a drug that only the concept's patients get, and the z-score that halves it."""
AFTER_REJECTION = 0.3
"""What is left of it once another order of the family has been rejected."""


class OrderChances:
    def __init__(self, similarities: Similarities) -> None:
        data, self._seen = similarities.data, similarities.cooccurrence
        drugs = data.tree.columns_under(ALL_DRUGS).tolist()
        self._orders = np.array([c for c in drugs if system_of(data.codes[c]) not in SYSTEMS], int)
        below = similarities.families.below[:, self._orders]
        self._below = below[np.flatnonzero(np.diff(below.indptr))]
        """Families of drugs × orders."""
        self._taking = (self._seen.rows[:, self._orders] @ self._below.T).sign().tocsr()
        """Patients × those families."""
        self._of_families = lru_cache(4)(self._chances_given)

    def raised(self, chances: Array, verdicts: Verdicts) -> Array:
        """Each order has at least the chance of its best family."""
        if not self._taking.nnz:
            return chances
        # The concept's orders would bring their wards along, so they stand in only for diagnoses.
        others = np.setdiff1d(verdicts.accepted, self._orders).tolist()
        pooled = self._of_families(tuple(others) or verdicts.accepted)
        rejected = self._below @ np.isin(self._orders, verdicts.rejected) > 0
        pooled = pooled * np.where(rejected, AFTER_REJECTION, 1)
        best = self._below.multiply(pooled[:, None]).max(axis=0).toarray().ravel()
        chances = chances.copy()
        chances[self._orders] = np.maximum(chances[self._orders], best)
        return chances

    def _chances_given(self, columns: tuple[int, ...]) -> Array:
        """By how many more of their patients take each than their number of drugs explains."""
        seen, taking = self._seen, self._taking
        recorded = [column for column in columns if column < len(seen.patients)]
        rows = np.unique(seen.row_of[runs_of(seen.counts.indices, seen.counts.indptr, recorded)])
        both = taking[rows[rows >= 0]].sum(axis=0)
        share = both.sum() / taking.nnz
        expected = taking.sum(axis=0) * share
        excess = (both - expected).clip(min=0)
        squared = excess**2 / (expected * (1 - share) + 1)
        return HIGHEST * squared / (squared + HALF_SURE**2) * np.sqrt(excess / (both + 1))
