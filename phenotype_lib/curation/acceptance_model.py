"""The default score-intuit: the chance that the curator accepts a code.

The features' weights start from `prior.json`. The answers on other concepts move them for the whole
session, and the answers on this concept move them again.
"""

import json
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from scipy.special import expit

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.similarity_features import TERMS, SimilarityFeatures
from phenotype_lib.curation.state import AskedCode, State

SESSION_VARIANCE, CONCEPT_VARIANCE = 0.06, 0.1
"""Of each weight about its prior, between sessions and between one session's concepts."""
MOST_ANSWERS = 150
_STEPS = 12
Answers = tuple[tuple[AskedCode, bool], ...]


@cache
def prior() -> Array:
    """CODE_GROUPS × TERMS."""
    weights = json.loads(files(__package__).joinpath("prior.json").read_text(encoding="utf-8"))
    return np.array([weights[term] for term in TERMS]).T


class AcceptanceModel:
    def __init__(self, similarities: Similarities) -> None:
        self.data, self.features = similarities.data, SimilarityFeatures(similarities)
        self._terms_then = lru_cache(10_000)(self._terms_of)
        self._session_weights = lru_cache(2)(
            lambda answers: self._learnt(prior(), answers, SESSION_VARIANCE)
        )

    def weights(self, state: State, concept: CuratedConcept) -> Array:
        own: list[tuple[AskedCode, bool]] = []
        others: list[tuple[AskedCode, bool]] = []
        for (name, code), question in state.questions.items():
            if (verdict := state.concepts[name].judgements[code].verdict) != "skipped":
                (own if name == concept.name else others).append((question, verdict == "accepted"))
        weights = self._session_weights(tuple(others[-MOST_ANSWERS:]))
        return self._learnt(weights, tuple(own[-MOST_ANSWERS:]), CONCEPT_VARIANCE)

    def chances(self, state: State, concept: CuratedConcept) -> Array:
        weights = self.weights(state, concept).astype(np.float32)
        taken = state.taken(concept.name, len(self.data.codes))
        blocks, group = self.features.terms(concept.verdicts, taken)
        parts = np.split(weights, np.cumsum([len(block) for block in blocks[:-1]]), axis=1)
        scores = sum(part @ block for part, block in zip(parts, blocks, strict=True))
        return expit(np.choose(group, scores), dtype=float)

    def _terms_of(self, question: AskedCode) -> tuple[Array, Array]:
        place = slice(question.column, question.column + 1)
        blocks, group = self.features.terms(question.verdicts, np.array([question.taken]), place)
        return np.vstack(blocks), group

    def _learnt(self, weights: Array, answers: Answers, variance: float) -> Array:
        """The mode of the posterior. Half of a change is shared by all groups of codes."""
        if not answers:
            return weights
        asked = [self._terms_then(question) for question, _ in answers]
        terms = np.hstack([terms for terms, _ in asked], dtype=float).T
        group = np.concatenate([group for _, group in asked])
        labels = np.array([accepted for _, accepted in answers], float)
        before = (terms * weights[group]).sum(axis=1)
        kernel = variance * (terms @ terms.T) * (1 + np.equal.outer(group, group)) / 2
        # The log-loss never bends more than 1/4, so steps that assume it does cannot overshoot.
        damping = np.linalg.inv(np.eye(len(labels)) + kernel / 4)
        dual = np.zeros(len(labels))
        for _ in range(_STEPS):
            dual += damping @ (labels - expit(before + kernel @ dual) - dual)
        shares = (1 + np.equal.outer(np.arange(len(weights)), group)) / 2
        return weights + variance * (shares * dual) @ terms
