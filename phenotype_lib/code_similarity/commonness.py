"""How common each code is likely to be at another site, however few patients have it here.

A code's count is taken as negative binomial about a mean that follows its relatives' counts, the
form of its name and `everyday_codes.txt`. The weights are fitted to the dataset itself.
"""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.code_similarity.placement import Placement
from phenotype_lib.core.codes import SYSTEMS

SHAPE = 0.25
"""Of the gamma distribution of the rates about their mean: a few codes take most patients."""
SPREAD, MANY_PATIENTS = 2.0, 20
"""The standard deviation of the rates' logarithms, and the count that speaks for itself."""
_LOGS = np.linspace(-14, 6, 161)
FITTED_CODES, STEPS, RIDGE = 20_000, 12, 2.0
_FORMS = (
    r"\b(unspecified|nos)\b",
    r"^unspecified|unspecified( type| site)?$",
    r"\b(other|nec)\b",
    r"\bwith\b",
    r"\b(without|uncomplicated)\b",
    r"\b(subsequent encounter|sequela)\b",
)


def expected_patients(
    data: CurationData,
    placement: Placement,
    patients: Array,
    names: Sequence[str],
    words: sparse.csr_array,
    counterparts: sparse.csr_array,
) -> Array:
    """Of each code, in as many patients again. `counterparts` is codes × the tree's nodes."""
    seen, unseen = np.flatnonzero(patients), np.flatnonzero(patients == 0)
    if not len(seen):
        return np.ones(len(patients))
    signs = _signs(data, placement, np.log1p(patients), names, words, counterparts)
    design = np.array(list(signs), np.float32)
    design -= design.mean(axis=1, keepdims=True)
    design /= np.maximum(design.std(axis=1, keepdims=True), 0.25)
    design[0] = 1
    step = len(unseen) // FITTED_CODES + 1
    fitted = np.concatenate([seen, unseen[::step]])
    counts = patients[fitted]
    weights = _fitted(design[:, fitted].astype(float), counts, np.where(counts, 1, step))
    return _posterior(patients, weights @ design)


def _posterior(patients: Array, log_mean: Array) -> Array:
    """The mean rate, given the count, where rates are log-normal about their expected value."""
    rates = patients.astype(float)
    weights = np.exp(-((_LOGS - _LOGS[:, None] + SPREAD**2 / 2) ** 2) / (2 * SPREAD**2))
    for count in range(MANY_PATIENTS):
        odds = weights * np.exp(count * _LOGS - np.exp(_LOGS))
        theirs = patients == count
        rates[theirs] = np.interp(log_mean[theirs], _LOGS, odds @ np.exp(_LOGS) / odds.sum(axis=1))
    return rates


def _signs(
    data: CurationData,
    placement: Placement,
    use: Array,
    names: Sequence[str],
    words: sparse.csr_array,
    counterparts: sparse.csr_array,
) -> Iterator[Array]:
    """Each is a number for every code, and none looks at the code's own patients."""
    tree, size = data.tree, len(use)
    yield np.ones(size)
    totals, level = use @ tree.below, np.full(size, use.mean())
    block = np.where((above := tree.parent[placement.category]) >= 0, above, placement.category)
    for node in (block, placement.category, placement.parent):
        others = tree.sizes[node] - 1
        level = ((totals[node] - use).clip(min=0) + 2 * level) / (others + 2)
        yield np.log(level)
        yield np.log1p(others)
    words = words.sign()
    holders, used = np.ones(size) @ words, use @ words
    own = np.repeat(use, np.diff(words.indptr))
    rate = (used[words.indices] - own + 5 * use.mean()) / (holders[words.indices] + 4) / use.mean()
    length = np.diff(words.indptr)
    by_word = sparse.csr_array((np.log(rate), words.indices, words.indptr), words.shape)
    yield by_word.sum(axis=1) / length.clip(min=1)
    yield np.log1p(length)
    yield np.log1p(counterparts[:, :size] @ use)
    # Of the many new codes that one old code became, each has a small share.
    shares = counterparts @ (1 / counterparts.sum(axis=0).clip(min=1))
    yield np.log(np.where(shares, shares, 1))
    yield shares == 0
    yield from _everyday(data)
    yield tree.sizes[:size] > 1
    lowered = pl.Series(names, dtype=pl.String).str.to_lowercase()
    yield from (lowered.str.contains(form).to_numpy() for form in _FORMS)
    last = pl.Series(data.codes, dtype=pl.String).str.tail(1)
    yield from ((last == digit).to_numpy() & placement.in_hierarchy for digit in "0189")
    yield from (placement.system == n for n in np.argsort(-np.bincount(placement.system))[1:6])


def _everyday(data: CurationData) -> Iterator[Array]:
    """Whether each code is listed, and among the most frequent; then its first counterpart."""
    text = files(__package__).joinpath("everyday_codes.txt").read_text(encoding="utf-8")
    tiers, system = {}, ""
    for word in re.sub("#.*", "", text).split():
        if word in SYSTEMS:
            system = word
        else:
            tiers[f"{system}:{word.rstrip('+')}"] = 1 + word.endswith("+")
    own = np.array([tiers.get(code, 0) for code in data.codes])
    linked = [tiers.get(next(iter(data.counterparts.get(code, ())), ""), 0) for code in data.codes]
    for tier in (own, np.where(own, 0, linked)):
        yield from (tier > 0, tier > 1)


def _fitted(design: Array, counts: Array, repeats: Array) -> Array:
    """The weights of the log of the mean, by Newton's method with steps of limited length."""
    weights, penalty = np.zeros(len(design)), np.full(len(design), RIDGE)
    weights[0], penalty[0] = np.log(counts.sum() / repeats.sum()), 0
    for _ in range(STEPS):
        mean = np.exp((weights @ design).clip(-20, 20))
        share = mean / (mean + SHAPE)
        slope = design @ (repeats * (counts - (counts + SHAPE) * share)) - penalty * weights
        bend = (design * (repeats * (counts + SHAPE) * share * (1 - share))) @ design.T
        step = np.linalg.solve(bend + np.diag(penalty + 1e-6), slope)
        weights += step / max(np.linalg.norm(step), 1)
    return weights
