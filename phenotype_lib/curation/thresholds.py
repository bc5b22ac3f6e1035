"""Thresholds that the outcome favours: the paper's tuning, and the default strategy's offer."""

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, Array
from phenotype_lib.curation.concept import MatrixCount
from phenotype_lib.curation.pattern_models import CASES, CELLS, OTHERS, Models, PatternModel
from phenotype_lib.models.c2y import sigmoid

HIGHEST = 20
CONVINCING_GAIN = 6.0
"""In nats: by chance, about one in a hundred for the best of twenty thresholds."""


def tuned_threshold(models: Models, model: PatternModel, index: int, rule: MatrixCount) -> int:
    """Of 1 to 20, the lowest with the best class-balanced training accuracy at c2y's weights."""
    says = [model.scores_with(index, holds) > model.base_rate for holds in (False, True)]
    turned = says[1].astype(int) - says[0]
    # Each class is weighed by the size of the other, in whole numbers so that ties are exact.
    cases, others = model.tally[:, CASES].sum(), model.tally[:, OTHERS].sum()
    (right,) = _by_threshold(models, model, rule, [(-turned * cases, turned * others)])
    return int(np.argmax(right)) + 1


def better_threshold(
    models: Models, model: PatternModel, index: int, least_patients: int
) -> int | None:
    """Another threshold, if the refitted model is convincingly better with it."""
    rule = model.rules[index]
    chance = sigmoid(model.scores_with(index, False))
    spread, ones = chance * (1 - chance), np.ones(len(chance))
    patients, residual, information = _by_threshold(
        models, model, rule, [(ones, ones), (-chance, 1 - chance), (spread, spread)]
    )
    # The score test of each threshold, against the model without the concept.
    cases, totals = model.outcomes(TRAIN)
    share = information / (totals @ spread)
    excess = residual - share * (cases.sum() - totals @ chance)
    statistic = excess**2 / (information * (1 - share) + 1) * (patients >= least_patients)
    best = int(np.argmax(statistic)) + 1
    if best == rule.threshold or not statistic.any():
        return None
    after = models.trying(model, index, rule._replace(threshold=best))
    return best if model.loss - after.loss > CONVINCING_GAIN else None


def _by_threshold(
    models: Models, model: PatternModel, rule: MatrixCount, values: list[tuple[Array, Array]]
) -> list[Array]:
    """Sums over the training patients who meet each threshold. A value is given for each pattern,
    as a pair: for a patient without the outcome, and for one with it."""
    totals = models.totals(rule.columns, rule.unit)
    patients = np.flatnonzero(totals)
    level, slots = np.minimum(totals[patients], HIGHEST), model.slots[patients]
    sums = []
    for pair in values:
        table = np.zeros((len(model.tally), CELLS))
        table[:, OTHERS], table[:, CASES] = pair
        at_level = np.bincount(level, table.take(slots), HIGHEST + 1)
        sums.append(at_level[:0:-1].cumsum()[::-1])
    return sums
