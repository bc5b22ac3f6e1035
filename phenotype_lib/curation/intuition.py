"""The default score-intuit: the chance that the curator accepts a code."""

import numpy as np
from scipy.special import expit

from phenotype_lib.curation.concept import Concept
from phenotype_lib.curation.field import Field
from phenotype_lib.curation.problem import Array
from phenotype_lib.curation.similarity import Similarities
from phenotype_lib.curation.state import State

_W = np.array([1, 2, 1, 2, 1, 1, 1, 1, 1] * 2 + [-0.5] * 9 + [1, 1, 1] + [0, -1, -6], np.float32)


class Intuition:
    def __init__(self, similarities: Similarities) -> None:
        self.problem, self.field = similarities.problem, Field(similarities)

    def chances(self, state: State, concept: Concept) -> Array:
        taken = np.zeros(len(self.problem.codes), bool)
        taken[state.taken(concept.name)] = True
        return expit(_W @ self.field.terms(concept.evidence, taken))

    def reason(self, concept: Concept, column: int) -> str:
        yes = self.field.pull(concept.evidence.accepted)
        nearest = yes.nearest[yes.closest[:, column].argmax(), column]
        return f"It is like {self.problem.label(self.problem.codes[nearest])}."
