"""The cohort collapsed into its distinct patterns of concepts, and c2y fitted on them.

A change to one concept moves only the patients whom it gains or loses, so neither that nor the
refit looks at the rest of the cohort.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, Array, CurationData
from phenotype_lib.curation.concept import MatrixCount
from phenotype_lib.curation.prefix_cache import PrefixCache
from phenotype_lib.models import c2y, metrics

CELLS = 9
"""A patient's cell is 3 × split + (0 unlabelled, 1 without the outcome, 2 with it)."""
OTHERS, CASES = 3 * TRAIN + 1, 3 * TRAIN + 2
Rules = tuple[MatrixCount, ...]
_KEPT_MODELS = 6
_KEPT_TOTALS = 4_000_000


@dataclass(frozen=True, eq=False)
class PatternModel:
    rules: Rules
    holds: tuple[Array, ...]
    """For each concept, whether each patient has it."""
    flags: Array
    """Patterns × concepts."""
    covariates: Array
    keys: Array
    """A random 64-bit number for each concept and covariate value, combined by XOR."""
    tally: Array
    """Patterns × CELLS: how many patients."""
    slots: Array
    """Each patient's place in the flattened tally."""
    start: c2y.Fit | None = None

    @cached_property
    def inputs(self) -> Array:
        return np.hstack([self.flags, self.covariates]) if self.covariates.size else self.flags

    @cached_property
    def fit(self) -> c2y.Fit:
        cases, totals = self.outcomes(TRAIN)
        seen = np.flatnonzero(totals)
        return c2y.fit_logistic(self.inputs[seen], cases[seen], totals[seen], start=self.start)

    @cached_property
    def scores(self) -> Array:
        """Each pattern's log-odds."""
        return self.fit.score(self.inputs)

    @cached_property
    def loss(self) -> float:
        """The training log-loss, summed over patients."""
        cases, totals = self.outcomes(TRAIN)
        return float(totals @ softplus(self.scores) - cases @ self.scores)

    @cached_property
    def base_rate(self) -> float:
        """The training log-odds of the outcome: the cut that weighs both classes alike."""
        return float(np.log(self.tally[:, CASES].sum() / self.tally[:, OTHERS].sum()))

    def outcomes(self, split: int) -> tuple[Array, Array]:
        """Each pattern's patients with the outcome, and with any label."""
        cases = self.tally[:, 3 * split + 2]
        return cases, cases + self.tally[:, 3 * split + 1]

    def auc(self, split: int) -> float | None:
        # Rounded, so that a tie is one whichever fit this one started from.
        return metrics.auroc(self.scores.round(7), *self.outcomes(split))

    def accuracy(self, split: int) -> float | None:
        return metrics.balanced_accuracy(self.scores > self.base_rate, *self.outcomes(split))

    def scores_with(self, index: int, holds: bool) -> Array:
        """Each pattern's log-odds, were one concept to hold for everybody or for nobody."""
        return self.scores + self.fit.weights[index] * (float(holds) - self.flags[:, index])

    def covered(self) -> int:
        """How many patients have any concept."""
        return len(self.slots) - int(self.tally[~self.flags.any(axis=1)].sum())


class Models:
    """Gives the model of any rules, by changing the nearest one that it has made."""

    def __init__(self, data: CurationData) -> None:
        self.totals = lru_cache(max(4, _KEPT_TOTALS // max(data.size, 10_000)))(data.totals)
        self.data = data
        self._nobody = np.zeros(data.size, bool)
        self._with_any = PrefixCache(self._nobody, lambda had, more: had | data.holds(more), 12)
        self._made: OrderedDict[Rules, PatternModel] = OrderedDict({(): _without_concepts(data)})

    def holds(self, rule: MatrixCount) -> Array:
        if rule.threshold == 1:
            return self._with_any(rule.columns)
        return self.totals(rule.columns, rule.unit) >= rule.threshold

    def of(self, rules: Rules) -> PatternModel:
        if rules not in self._made:
            nearest = min(reversed(self._made.values()), key=lambda m: _distance(m.rules, rules))
            self._made.move_to_end(nearest.rules)
            self._made[rules] = self._changed(nearest, rules)
            if len(self._made) > _KEPT_MODELS:
                self._made.popitem(last=False)
        self._made.move_to_end(rules)
        return self._made[rules]

    def trying(self, model: PatternModel, index: int, rule: MatrixCount) -> PatternModel:
        """The model with one concept's rule replaced."""
        return self.of((*model.rules[:index], rule, *model.rules[index + 1 :]))

    def _changed(self, model: PatternModel, rules: Rules) -> PatternModel:
        known = dict(zip(model.rules, model.holds, strict=True))
        holds = tuple(known[rule] if rule in known else self.holds(rule) for rule in rules)
        more = len(rules) - len(model.rules)
        before = (*model.holds, *[self._nobody] * more)
        after = (*holds, *[self._nobody] * -more)
        flags = np.pad(model.flags, ((0, 0), (0, more))) if more > 0 else model.flags
        start = None if more else vars(model).get("fit", model.start)
        model = replace(model, flags=flags, rules=rules, holds=holds, start=start)
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if old is not new and len(moved := np.flatnonzero(old != new)):
                model = _flipped(model, index, moved)
        return replace(model, flags=model.flags[:, : len(rules)])


def softplus(score: Array) -> Array:
    return np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score)))


def _distance(a: Sequence[MatrixCount], b: Sequence[MatrixCount]) -> int:
    return abs(len(a) - len(b)) + sum(x is not y and x != y for x, y in zip(a, b, strict=False))


def _random_keys(stream: int, size: int) -> Array:
    return np.random.default_rng(stream).integers(2**63, size=size)


def _without_concepts(data: CurationData) -> PatternModel:
    group: Array
    covariates, group = np.zeros((1, 0)), np.zeros(data.size, np.int32)
    if data.covariates is not None:
        values = np.ascontiguousarray(data.covariates)
        rows = values.view(f"V{values.itemsize * values.shape[1]}").ravel()
        _, first, group = np.unique(rows, return_index=True, return_inverse=True)
        covariates = values[first]
    labels = -1 if data.labels is None else data.labels
    slots = (group * CELLS + 3 * data.split + labels + 1).astype(np.int32)
    size = len(covariates)
    tally = np.bincount(slots, minlength=size * CELLS).reshape(size, CELLS)
    flags = np.zeros((size, 0), bool)
    return PatternModel((), (), flags, covariates, _random_keys(0, size), tally, slots)


def _flipped(model: PatternModel, index: int, patients: Array) -> PatternModel:
    """The patterns after those patients have gained or lost one concept."""
    flags, keys, tally, slots = model.flags, model.keys, model.tally, model.slots
    moved = np.bincount(slots[patients], minlength=tally.size).reshape(tally.shape)
    leaving = moved @ np.ones(CELLS, int)
    left, kept = np.flatnonzero(leaving), np.flatnonzero(tally @ np.ones(CELLS, int) > leaving)
    sources = np.concatenate([kept, left])
    pooled = np.concatenate([keys[kept], keys[left] ^ _random_keys(index + 1, 1)])
    new_keys, row = np.unique(pooled, return_inverse=True)
    stays_in, goes_to = row[: len(kept)], row[len(kept) :]
    source = np.empty(len(new_keys), int)
    source[row] = sources
    new_flags = flags[source]
    new_flags[stays_in, index] = flags[kept, index]
    new_flags[goes_to, index] = ~flags[left, index]
    new_tally = np.zeros((len(new_keys), CELLS), tally.dtype)
    new_tally[stays_in] = (tally - moved)[kept]
    new_tally[goes_to] += moved[left]

    def relabelled(slots: Array, old: Array, new: Array) -> Array:
        shift = np.zeros(len(keys), np.int32)
        shift[old] = (new - old) * CELLS
        return slots + shift.take(slots // CELLS)

    new_slots = relabelled(slots, kept, stays_in)
    new_slots[patients] = relabelled(slots[patients], left, goes_to)
    model = replace(model, flags=new_flags, covariates=model.covariates[source], keys=new_keys)
    return replace(model, tally=new_tally, slots=new_slots)
