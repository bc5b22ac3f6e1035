"""What a concept's accepted and rejected codes say about every other code."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from phenotype_lib.curation.concept import Evidence
from phenotype_lib.curation.problem import Array
from phenotype_lib.curation.similarity import CONTEXT, JACCARD, KINDS, Similarities

MOST_ROWS = 150
"""Of a longer list, the commonest code of each family stands for the others."""
_KEPT_PULLS = 6


@dataclass(frozen=True)
class Pull:
    """How alike each code is to a set of codes. The arrays are KINDS × codes."""

    size: int
    total: Array
    closest: Array
    nearest: Array
    """The column that `closest` is the similarity to."""

    def adding(self, column: int, rows: Array) -> "Pull":
        nearest = np.where(rows > self.closest, np.int32(column), self.nearest)
        return Pull(self.size + 1, self.total + rows, np.maximum(self.closest, rows), nearest)


class Field:
    def __init__(self, similarities: Similarities) -> None:
        self.similarities = similarities
        nothing = np.zeros((len(KINDS), len(similarities.problem.codes)), np.float32)
        self._nothing = Pull(0, nothing, nothing, nothing.astype(np.int32))
        self._pulls: OrderedDict[tuple[int, ...], Pull] = OrderedDict()
        self.to_title = lru_cache(4)(similarities.to_title)
        self._commonness = np.log1p(similarities.company.patients, dtype=np.float32)

    def pull(self, columns: tuple[int, ...]) -> Pull:
        """Extends the pull of the longest known beginning of the list, so an answer costs a row."""
        begun = [known for known in self._pulls if columns[: len(known)] == known]
        known = max(begun, key=len, default=())
        pull = self._pulls.get(known, self._nothing)
        for column in columns[len(known) :]:
            pull = pull.adding(column, self._rows(column))
        self._pulls[columns] = pull
        self._pulls.move_to_end(columns)
        if len(self._pulls) > _KEPT_PULLS:
            self._pulls.popitem(last=False)
        return pull

    def terms(self, evidence: Evidence, taken: Array) -> Array:
        """Terms × codes: the field's terms, whose weighted sum is the log-odds of acceptance."""
        yes, no = self.pull(evidence.accepted), self.pull(evidence.rejected)
        families = self.similarities.families
        accepted = list(evidence.accepted)
        same_system = np.isin(families.system, families.system[accepted])
        return np.vstack(
            [
                yes.closest,
                yes.total / max(yes.size, 1),
                no.closest,
                self.to_title(evidence.title),
                np.array([same_system, taken, np.ones(len(taken))], np.float32),
            ]
        )

    def _rows(self, column: int) -> Array:
        rows = self.similarities.rows(column)
        rows[:, column] = 0
        rows[JACCARD] /= rows[JACCARD].max() + 0.01
        rows[CONTEXT] **= 3
        return rows
