"""A cohort as the baselines see it, and a method's result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.elicitation.gaussian import column_variance


@dataclass(frozen=True)
class PatientMatrix:
    counts: sparse.csr_array
    """Patients × codes."""
    labels: Array
    concepts: Array
    """Patients × true concepts: whether each holds."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "PatientMatrix":
        return PatientMatrix(self.counts[rows], self.labels[rows], self.concepts[rows])

    def sample(self, most: int, random: np.random.Generator) -> "PatientMatrix":
        """Where the outcome is rare, its patients are kept before the others."""
        shuffled = random.permutation(len(self))
        place = np.empty(len(self), np.intp)
        for label in (0, 1):
            members = shuffled[self.labels[shuffled] == label]
            place[members] = np.arange(len(members))
        return self.take(np.sort(np.argsort(place, kind="stable")[:most]))

    @cached_property
    def scale(self) -> sparse.dia_array:
        """Multiply counts by it to give each code a variance of 1."""
        spread = np.sqrt(column_variance(self.counts))
        return sparse.diags_array(1 / np.where(spread > 0, spread, np.inf))


@dataclass(frozen=True)
class MethodResult:
    """What a method says of the test patients."""

    score: Array
    """Above zero where it predicts the outcome, with both classes weighed alike."""
    concepts: Array | None = None
    terms: int | None = None
