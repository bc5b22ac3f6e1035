"""What a code is worth to a concept: the patients that it would add, here and at other sites."""

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, Array, runs_of
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.gains import Gains, run_sums

HERE = 0.05
"""How much the cohort's own patients count, against those expected elsewhere."""
FEW_PATIENTS, NEW_AT_MOST = 5, 0.9
"""Until a code has that many patients, it is taken to overlap the concept as the concept's own
codes overlap each other."""


class Worth:
    def __init__(self, similarities: Similarities) -> None:
        self.data, self._commonness = similarities.data, similarities.commonness
        self._is_training = self.data.split == TRAIN
        self._training = np.full(len(self.data.codes), -1)

    def estimated(self, gains: Gains) -> Array:
        """For every code, without reading its patients: those it would add, for each one that
        the concept has."""
        distinct, size = self._concept(gains)
        return self._commonness * (min(distinct, NEW_AT_MOST) / size)

    def counted(self, gains: Gains, columns: Array) -> Array:
        """The same for a few codes, from the training patients whom they do add."""
        (distinct, size), added = self._concept(gains), gains.of(columns)[0]
        new = added + FEW_PATIENTS * min(distinct, NEW_AT_MOST)
        new /= self._patients(columns) + FEW_PATIENTS
        elsewhere = self._commonness[columns] * new / size
        return (1 - HERE) * elsewhere + HERE * added / (gains.covered + FEW_PATIENTS)

    def _concept(self, gains: Gains) -> tuple[float, float]:
        """Its patients as a share of its codes' patients, and its size elsewhere."""
        columns = np.array(gains.rule.columns, int)
        distinct = (gains.covered + 1) / (self._patients(columns).sum() + 1)
        return distinct, distinct * self._commonness[columns].sum() or 1

    def _patients(self, columns: Array) -> Array:
        sizes = self.data.rows_per_code
        self._training[columns[sizes[columns] == 0]] = 0
        if len(new := columns[self._training[columns] < 0]):
            patients = runs_of(self.data.counts.indices, self.data.counts.indptr, new)
            self._training[new] = run_sums(self._is_training[patients].astype(np.int32), sizes[new])
        return self._training[columns]


def share_of(growth: Array) -> Array:
    """The added patients' share of the grown concept."""
    return growth / (1 + growth)
