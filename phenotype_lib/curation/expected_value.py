"""The default strategy: ask what is worth most, times the chance that it is accepted."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.curation.acceptance_model import AcceptanceModel
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.gains import Gains, guarded
from phenotype_lib.curation.reasons import reason_for
from phenotype_lib.curation.state import State
from phenotype_lib.curation.strategy import Choice, Strategy
from phenotype_lib.curation.thresholds import better_threshold

LISTING = 0.01
"""What a right code is worth even if it adds nobody here."""
PREDICTION = 0.5
"""The most by which a gain in prediction raises a code's worth."""
HALF_GAIN = 5.0
"""The gain, in nats, that raises it by half of that."""
SHORTLIST, SHORTLIST_CELLS = 100, 600_000
REFITS, REFIT_PATTERNS, MOVES_WEIGHT = 2, 10_000, 0.5
UNLIKELY, LITTLE_MISSING = 0.3, 0.1
OFFER_EVERY = 10
"""Questions between looks for a better threshold, while likely codes last."""


class ExpectedValue(Strategy):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.acceptance = AcceptanceModel(self.similarities)
        self._gains: Gains | None = None
        cooccurrence = self.similarities.cooccurrence
        self._patients = cooccurrence.patients * cooccurrence.thinning

    def choose(self, state: State, concept: CuratedConcept) -> Choice | None:
        gains = self._gains_of(state, concept)
        chances = self.acceptance.chances(state, concept)
        if not len(columns := self._shortlist(concept, chances, gains)):
            return self._threshold(concept, gains, complete=True)
        added, gain = gains.of(columns)
        chance = chances[columns]
        value = chance * _worth(added, gains.covered)
        if self.data.labels is not None:
            gain = self._refitted(gains, columns, value * _bonus(gain, added), gain, added)
            value *= _bonus(gain, added)
        best = int(np.argmax(value))
        complete = _looks_complete(concept, chance, added / max(gains.covered, 1))
        is_due = chance[best] < UNLIKELY or concept.asked % OFFER_EVERY == 0
        if is_due and concept.asked and (offer := self._threshold(concept, gains, complete)):
            return offer
        column = int(columns[best])
        reason = reason_for(self.acceptance.features, concept.verdicts, column)
        if guarded(gain, added)[best] > HALF_GAIN:
            reason += " It also helps to predict the outcome."
        code = self.data.codes[column]
        worth = _worth(self._patients, gains.covered)
        missing = float(chance @ (added / np.maximum(added + gains.covered, 1)))
        return Choice(reason, code, None, float(chance[best]), chances, worth, missing, complete)

    def about(self, concept: CuratedConcept, choice: Choice, column: int) -> Choice:
        assert choice.chances is not None
        reason = reason_for(self.acceptance.features, concept.verdicts, column)
        chance = float(choice.chances[column])
        return replace(choice, reason=reason, code=self.data.codes[column], chance=chance)

    @property
    def candidates(self) -> Array:
        return self.data.candidates

    def _gains_of(self, state: State, concept: CuratedConcept) -> Gains:
        index, kept = state.index(concept.name), self._gains
        if kept is None or (kept.index, kept.model.rules) != (index, state.rules):
            kept = self._gains = Gains(self.models, self.models.of(state.rules), index)
            self._better: list[int | None] = []
        return kept

    def _shortlist(self, concept: CuratedConcept, chances: Array, gains: Gains) -> Array:
        """The codes that would be worth most if all their patients were new."""
        untried = self.untried(concept)
        bound = chances[untried] * _worth(self._patients[untried], gains.covered)
        if len(untried) > SHORTLIST:
            top = np.sort(np.argpartition(-bound, SHORTLIST)[:SHORTLIST])
            untried, bound = untried[top], bound[top]
        columns = untried[np.argsort(-bound, kind="stable")]
        cells = self.data.patients_per_code[columns].cumsum()
        return columns[: max(np.searchsorted(cells, SHORTLIST_CELLS), 3)]

    def _refitted(
        self, gains: Gains, columns: Array, value: Array, gain: Array, added: Array
    ) -> Array:
        """The gains, with a refit for the leading codes if it could change their order. A code
        that adds little to the concept hardly moves its weight."""
        leaders = np.argsort(-value, kind="stable")[:REFITS]
        leaders = leaders[value[leaders] * (1 + PREDICTION) > value.max()]
        moves_weight = added[leaders].max() > MOVES_WEIGHT * gains.covered
        if len(leaders) > 1 and moves_weight and len(gains.model.tally) <= REFIT_PATTERNS:
            gain = gain.copy()
            gain[leaders] = [gains.refitted(int(column)) for column in columns[leaders]]
        return gain

    def _threshold(self, concept: CuratedConcept, gains: Gains, complete: bool) -> Choice | None:
        settled = concept.pinned or concept.threshold_declined
        if self.data.labels is None or settled or concept.threshold_skipped == concept.rule:
            return None
        if not self._better:
            least = self.data.min_patients
            self._better = [better_threshold(self.models, gains.model, gains.index, least)]
        if self._better[0] is None:
            return None
        reason = (
            "This predicts the outcome better. It also changes who counts as having the concept, "
            "so the definition will say that it was tuned for this outcome."
        )
        return Choice(reason, threshold=self._better[0], complete=complete)


def _looks_complete(concept: CuratedConcept, chance: Array, growth: Array) -> bool:
    """No code is likely, and all together would add little. Each miss in a row is more evidence."""
    verdicts = (each.verdict for each in reversed(list(concept.judgements.values())))
    misses = min(len(list(takewhile("accepted".__ne__, verdicts))), concept.asked)
    return bool(chance.max() < UNLIKELY and chance @ growth < LITTLE_MISSING * misses)


def _worth(added: Array, covered: int) -> Array:
    return LISTING + added / np.maximum(added + covered, 1)


def _bonus(gain: Array, added: Array) -> Array:
    sure = guarded(gain, added)
    return 1 + PREDICTION * sure / (sure + HALF_GAIN)
