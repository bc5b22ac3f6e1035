"""The exact score-pred: what a code would add to a concept, among the training patients."""

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, Array, runs_of
from phenotype_lib.curation.pattern_models import (
    CASES,
    OTHERS,
    Models,
    PatternModel,
    softplus,
)

CHANCE_GAIN = 2.0
"""In nats. One code in twenty that has nothing to do with the outcome gains this much."""
FEW_PATIENTS = 20


class Gains:
    """For one concept of one model. A reject changes neither, so each code is scored once."""

    def __init__(self, models: Models, model: PatternModel, index: int) -> None:
        data = models.data
        self.data, self.models, self.model, self.index = data, models, model, index
        self.rule = model.rules[index]
        self._scored = np.full((2, len(data.codes)), np.nan)
        self._scored[:, data.recorded :] = 0
        self._refitted: dict[int, float] = {}
        lacking = ~model.flags[:, index]
        training = slice(3 * TRAIN, 3 * TRAIN + 3)
        self.covered = int(model.tally[~lacking, training].sum())
        # One patient who gains the concept: 1 in the real part, the fall in loss in the other.
        worth = np.zeros(model.tally.shape, np.complex128)
        worth[:, training] = 1
        if data.labels is not None:
            weight = model.fit.weights[index]
            fall = softplus(model.scores) - softplus(model.scores + weight)
            worth[:, OTHERS] += 1j * fall
            worth[:, CASES] += 1j * (fall + weight)
        self._worth = (worth * lacking[:, None]).ravel()

    def of(self, columns: Array) -> tuple[Array, Array]:
        """For each code, the patients newly covered and the fall in log-loss at c2y's weights."""
        if len(new := columns[np.isnan(self._scored[0, columns])]):
            counts = self.data.counts
            patients = runs_of(counts.indices, counts.indptr, new)
            worth = self._worth.take(self.model.slots.take(patients))
            if self.rule.threshold > 1:
                worth *= self._reaching(new, patients)
            sums = run_sums(worth, self.data.rows_per_code[new])
            self._scored[:, new] = sums.real, sums.imag
        return self._scored[0, columns], self._scored[1, columns]

    def refitted(self, column: int) -> float:
        """The fall in log-loss once c2y is refitted. It sees a weight that is still near zero."""
        if column not in self._refitted:
            after = self.models.trying(self.model, self.index, self.rule.adding(column))
            self._refitted[column] = self.model.loss - after.loss
        return self._refitted[column]

    def _reaching(self, columns: Array, patients: Array) -> Array:
        """Whether each code lifts each of its patients to the threshold."""
        data, rule = self.data, self.rule
        if rule.unit == "days" and (days := data.days) is not None:
            counted = np.append(days.days.dtype.type(-1), days.distinct(rule.columns))
            more = []
            for column in columns:
                own = runs_of(days.days, days.starts, [column])
                whose = data.patients_with(column)
                new = own[counted[np.searchsorted(counted, own, "right") - 1] != own]
                places = np.searchsorted(whose, days.whose(new))
                more.append(np.bincount(places, minlength=len(whose)))
            added = np.concatenate(more)
        else:
            added = runs_of(data.counts.data, data.counts.indptr, columns)
        return self.models.totals(rule.columns, rule.unit)[patients] + added >= rule.threshold


def run_sums(values: Array, sizes: Array) -> Array:
    """The sums of consecutive runs of those sizes."""
    sums = np.zeros(len(sizes), values.dtype)
    sums[sizes > 0] = np.add.reduceat(values, (sizes.cumsum() - sizes)[sizes > 0])
    return sums


def guarded(gain: Array, patients: Array) -> Array:
    """The part of a gain that neither chance nor a handful of patients explains."""
    return np.maximum(gain - CHANCE_GAIN, 0) * patients / (patients + FEW_PATIENTS)
