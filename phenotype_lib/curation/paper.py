"""Algorithm 1 of the paper, and the variants of its Table 2."""

from abc import abstractmethod
from functools import lru_cache

import numpy as np
from scipy.special import expit

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.state import State
from phenotype_lib.curation.strategy import Choice, Strategy

BETA = 1.0
_KEPT_CELLS = 4_000_000


class PaperStrategy(Strategy):
    needs_outcome = True
    tunes_thresholds = True
    turn = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        rows = max(_KEPT_CELLS // max(len(self.data.codes), 1), 32)
        self._jaccard = lru_cache(rows)(self.similarities.jaccard)

    def choose(self, state: State, concept: CuratedConcept) -> Choice | None:
        if not len(self.untried(concept)):
            return None
        intuit = self.intuit(concept)
        if (column := self.pick(state, concept, intuit)) is None:
            return None
        code = self.data.codes[column]
        return Choice(self._reason(concept, column), code, chance=float(intuit[column]))

    @abstractmethod
    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None: ...

    def intuit(self, concept: CuratedConcept) -> Array:
        """Equation 9 for every code: σ(β/2 · (Σ accepted J − Σ rejected J))."""
        nothing = np.zeros(len(self.data.codes))
        accepted = sum(map(self._jaccard, concept.verdicts.accepted), nothing)
        rejected = sum(map(self._jaccard, concept.verdicts.rejected), nothing)
        return expit(BETA / 2 * (accepted - rejected))

    def predictive(self, state: State, concept: CuratedConcept) -> Array:
        """The untried codes that outscore no change, the best first."""
        from phenotype_lib.curation import relaxation  # torch takes a second to import

        index, untried = state.index(concept.name), self.untried(concept)
        random = np.random.default_rng([self.settings.seed, index, len(concept.judgements)])
        model = self.models.of(state.rules)
        training = self.similarities.training
        sample = relaxation.draw_sample(training, self.models, model, index, untried, random)
        *scores, unchanged = relaxation.relaxed_scores(sample)
        order = np.argsort(np.negative(scores), kind="stable")
        return untried[order[: np.count_nonzero(np.greater(scores, unchanged))]]

    def most_intuitive(self, columns: Array, intuit: Array) -> int | None:
        return int(columns[np.argmax(intuit[columns])]) if len(columns) else None

    def _reason(self, concept: CuratedConcept, column: int) -> str:
        said = ["It may help to predict the outcome."] if self.needs_outcome else []
        overlap = {each: self._jaccard(each)[column] for each in concept.verdicts.accepted}
        if any(overlap.values()):
            nearest = self.data.codes[max(overlap, key=overlap.__getitem__)]
            said.append(f"It shares patients with “{self.data.label(nearest)}”.")
        return " ".join(said) or "No likelier code is left."


class TopPred(PaperStrategy):
    """The most intuitive of the k most predictive."""

    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None:
        return self.most_intuitive(self.predictive(state, concept)[: self.settings.k], intuit)


class TopIntuit(PaperStrategy):
    """The most predictive of the k most intuitive."""

    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None:
        valid = self.predictive(state, concept)
        ranks = np.argsort(-intuit[valid], kind="stable")[: self.settings.k]
        return int(valid[ranks.min()]) if len(valid) else None


class PredOnly(PaperStrategy):
    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None:
        return next(map(int, self.predictive(state, concept)), None)


class IntuitOnly(PaperStrategy):
    needs_outcome = False

    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None:
        return self.most_intuitive(self.untried(concept), intuit)
