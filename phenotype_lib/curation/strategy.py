"""What a way of choosing proposals must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.decisions import Settings
from phenotype_lib.curation.pattern_models import Models
from phenotype_lib.curation.state import State


@dataclass(frozen=True)
class Choice:
    """A code or a threshold to put to the curator."""

    reason: str
    code: str | None = None
    threshold: int | None = None
    chance: float | None = None
    chances: Array | None = None
    """Of every code, where they are calibrated well enough to offer a family by."""
    worth: Array | None = None
    """Of every code: the share of the concept's patients that it would add, here and elsewhere."""
    missing: float | None = None
    """The share of the concept's patients that the undecided codes are expected to add."""
    complete: bool = False


@dataclass(eq=False)
class Strategy(ABC):
    similarities: Similarities
    models: Models
    settings: Settings
    needs_outcome: ClassVar[bool] = False
    tunes_thresholds: ClassVar[bool] = False
    turn: ClassVar[int | None] = None
    """Questions on a concept before the next has its turn."""

    def __post_init__(self) -> None:
        self.data = self.similarities.data

    @abstractmethod
    def choose(self, state: State, concept: CuratedConcept) -> Choice | None:
        """The same for the same state, however it was reached. None ends the concept."""

    def about(self, concept: CuratedConcept, choice: Choice, column: int) -> Choice:
        """The choice, with another code as its subject."""
        return choice

    @property
    def candidates(self) -> Array:
        return self.data.proposable

    def untried(self, concept: CuratedConcept) -> Array:
        untried = self.candidates.copy()
        untried[concept.tried] = False
        return np.flatnonzero(untried)
