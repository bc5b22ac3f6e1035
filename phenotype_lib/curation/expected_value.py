"""The default strategy: ask what is worth most, times the chance that it is accepted."""

from dataclasses import replace

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.curation.acceptance_model import AcceptanceModel
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.gains import Gains, guarded
from phenotype_lib.curation.order_chances import OrderChances
from phenotype_lib.curation.reasons import reason_for
from phenotype_lib.curation.state import State
from phenotype_lib.curation.strategy import Choice, Strategy
from phenotype_lib.curation.thresholds import better_threshold
from phenotype_lib.curation.worth import Worth, share_of

LISTING = 0.003
"""What a right code is worth even if it adds nobody."""
DARING = 0.8
"""The power of the chance. Below 1, as an unlikely code that is accepted leads on to others."""
PREDICTION = 0.5
"""The most by which a gain in prediction raises a code's worth."""
HALF_GAIN = 5.0
"""The gain, in nats, that raises it by half of that."""
SHORTLIST, SHORTLIST_CELLS = 100, 600_000
REFITS, REFIT_PATTERNS, MOVES_WEIGHT = 2, 10_000, 0.5
UNLIKELY = 0.3
LITTLE_MISSING = 0.05
"""A concept looks complete once it is expected to lack less than this share of its patients."""
OFFER_EVERY = 10
"""Questions between looks for a better threshold, while likely codes last."""


class ExpectedValue(Strategy):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.acceptance = AcceptanceModel(self.similarities)
        self._orders = OrderChances(self.similarities)
        self._gains: Gains | None = None
        self._worth = Worth(self.similarities)

    def choose(self, state: State, concept: CuratedConcept) -> Choice | None:
        gains = self._gains_of(state, concept)
        chances = self._orders.raised(self.acceptance.chances(state, concept), concept.verdicts)
        untried, growth = self.untried(concept), self._worth.estimated(gains)
        if not len(untried):
            return self._threshold(concept, gains, complete=True)
        columns = self._shortlist(untried, _value(chances, share_of(growth))[untried])
        growth[columns] = self._worth.counted(gains, columns)
        worth, chance = share_of(growth), chances[columns]
        value = _value(chance, worth[columns])
        added, gain = gains.of(columns)
        added *= self.data.proposable[columns]  # a rare code's gain would tell of its patients
        if self.data.labels is not None:
            gain = self._refitted(gains, columns, value * _bonus(gain, added), gain, added)
            value *= _bonus(gain, added)
        best = int(np.argmax(value))
        missing = float(share_of(chances[untried] @ worth[untried]))
        complete = _looks_complete(concept, missing, chance[best])
        is_due = chance[best] < UNLIKELY or concept.asked % OFFER_EVERY == 0
        if is_due and concept.asked and (offer := self._threshold(concept, gains, complete)):
            return replace(offer, missing=missing)
        choice = Choice("", chances=chances, worth=worth, missing=missing, complete=complete)
        choice = self.about(concept, choice, int(columns[best]))
        if guarded(gain, added)[best] > HALF_GAIN:
            return replace(choice, reason=f"{choice.reason} It also helps to predict the outcome.")
        return choice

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

    def _shortlist(self, untried: Array, bound: Array) -> Array:
        """The codes that promise most, before their patients are read."""
        if len(untried) > SHORTLIST:
            top = np.sort(np.argpartition(-bound, SHORTLIST)[:SHORTLIST])
            untried, bound = untried[top], bound[top]
        columns = untried[np.argsort(-bound, kind="stable")]
        cells = self.data.rows_per_code[columns].cumsum()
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


def _looks_complete(concept: CuratedConcept, missing: float, chance: float) -> bool:
    """Few patients are expected to be missing, no code is likely, and the last was not accepted."""
    ended = concept.asked and [*concept.judgements.values()][-1].verdict != "accepted"
    return bool(ended and missing < LITTLE_MISSING and chance < UNLIKELY)


def _value(chance: Array, worth: Array) -> Array:
    return chance**DARING * worth + chance * LISTING


def _bonus(gain: Array, added: Array) -> Array:
    sure = guarded(gain, added)
    return 1 + PREDICTION * sure / (sure + HALF_GAIN)
