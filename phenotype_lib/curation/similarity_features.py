"""What a concept's accepted and rejected codes say about every other code.

Equation 9 of the paper is σ(β/2 · (Σ accepted J − Σ rejected J)). Here are such terms for each
kind of similarity between codes, and each term has its own β.
"""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.code_similarity.similarity import (
    BLOCK,
    CATEGORY,
    CHAPTER,
    CONTEXT,
    JACCARD,
    KINDS,
    NEARBY,
    PARENT,
    Similarities,
)
from phenotype_lib.curation.concept import Verdicts
from phenotype_lib.curation.prefix_cache import PrefixCache

SIMILARITIES = (
    *KINDS,
    "setting",  # a coarser context
    "association",  # more patients in common than chance would give
    "substitution",  # fewer, though the context is the same: one is written instead of the other
    "containment",  # the share of a code's patients who have the other
)
SETTING, ASSOCIATION, SUBSTITUTION, CONTAINMENT = range(len(KINDS), len(SIMILARITIES))
FORMS = ("closest accepted", "root of closest", "mean accepted", "root of mean", "closest rejected")
_VOTED = [PARENT, CATEGORY, BLOCK, CHAPTER, NEARBY]
_TITLED = ("words", "letters", "gloss")
TERMS = (
    *(f"{form} by {kind}" for form in FORMS for kind in SIMILARITIES),
    *(f"{side} votes by {KINDS[kind]}" for side in ("accepted", "rejected") for kind in _VOTED),
    *(f"{form} by {kind}" for form in ("title", "root of title") for kind in _TITLED),
    "clear context",
    "seen here",
    "commonness",
    "commoner than the concept",
    "prevalence",
    "in another concept",
    "codes accepted",
    "codes rejected",
    "several systems",
    "constant",
)
CODE_GROUPS = ("in a hierarchy", "in none", "other system", "symptom or status")
"""A code is of an accepted code's system, with a hierarchy or without, or of another system. Each
group has its own weights: a drug that shares no ancestor with a diagnosis loses nothing by it.
Nor does "pacemaker in situ" lose much by lying in another chapter than the arrhythmias."""

MOST_ROWS = 100
"""A longer list is represented by this many of its codes, and its last few."""
BATCH_ROWS = 2
"""And the codes of one answer on a family, by this many."""
_KEPT_CELLS = 1_000_000
_KEPT_TOTALS = 4


class Totals(NamedTuple):
    """How similar each code is to a set of codes. The arrays are SIMILARITIES × codes."""

    size: int
    total: Array
    closest: Array


class SimilarityFeatures:
    def __init__(self, similarities: Similarities) -> None:
        self.similarities = similarities
        nothing = np.zeros((len(SIMILARITIES), len(similarities.data.codes)), np.float32)
        self._totals = PrefixCache(Totals(0, nothing, nothing), self._extended, _KEPT_TOTALS)
        self.to_title = lru_cache(4)(similarities.to_title)
        self.alike = lru_cache(max(_KEPT_CELLS // max(nothing.size, 1), 4))(self._alike)
        self._patients = similarities.cooccurrence.patients.astype(np.float32)
        self._commonness = similarities.commonness.astype(np.float32)
        self._prevalence = np.sqrt(self._commonness / (similarities.cooccurrence.rows.shape[0] + 1))
        placement = similarities.placement
        self._groups = np.where(placement.in_hierarchy, 3 * placement.is_symptom_or_status, 1)
        self._seen = self._padded(self._patients / (self._patients + 1))
        self._reliability = self._padded(similarities.cooccurrence.reliability)

    def terms(
        self, verdicts: Verdicts, taken: Array, of: slice | Array = slice(None)
    ) -> tuple[list[Array], Array]:
        """TERMS × codes, in a few blocks of rows; and each code's place in CODE_GROUPS."""
        yes, no = map(self._totals, self._rows_of(verdicts))
        placement, accepted = self.similarities.placement, list(verdicts.accepted)
        size = placement.system.max(initial=0) + 1
        systems = np.bincount(placement.system[accepted], minlength=int(size)) > 0
        group = np.where(systems[placement.system[of]], self._groups[of], 2)
        closest, mean = yes.closest[:, of], yes.total[:, of] / max(yes.size, 1)
        votes = np.vstack(
            [self._votes(verdicts.accepted, yes, of), self._votes(verdicts.rejected, no, of)]
        )
        votes.reshape(2, len(_VOTED), -1)[:] /= votes[: len(_VOTED)] + votes[len(_VOTED) :] + 1
        title, commonness = self.to_title(verdicts.title)[:, of], self._commonness[of]
        commonest = self._commonness[accepted].max(initial=1e-3)
        single = [
            np.sqrt(self._reliability[of] * self._reliability[accepted].max(initial=0)),
            self._seen[of],
            commonness / (commonness + commonest / 10),
            np.log1p(commonness / commonest),
            3 * self._prevalence[of],
            taken,
            np.log1p(yes.size) / 2,
            np.log1p(no.size) / 2,
            systems.sum() > 1,
            1,
        ]
        blocks = [closest, np.sqrt(closest), mean, np.sqrt(mean), no.closest[:, of], votes, title]
        return [*blocks, np.sqrt(title), np.array(np.broadcast_arrays(*single), np.float32)], group

    def _votes(self, columns: tuple[int, ...], totals: Totals, of: slice | Array) -> Array:
        """Every code of a batch votes for its parent and category, which costs no row."""
        placement, nodes = self.similarities.placement, len(self.similarities.data.tree.nodes)
        votes = [
            np.bincount(node[list(columns)], minlength=nodes).astype(np.float32).take(node[of])
            for node in (placement.parent, placement.category)
        ]
        return np.array([*votes, *(totals.total[kind, of] for kind in _VOTED[2:])])

    def _rows_of(self, verdicts: Verdicts) -> list[tuple[int, ...]]:
        """The accepted and the rejected codes that stand for all."""
        through = iter(verdicts.through)
        sides = []
        for columns in (verdicts.accepted, verdicts.rejected):
            batches: dict[str | int, list[int]] = defaultdict(list)
            for column in columns:
                batches[next(through, None) or column].append(column)
            rows = [c for batch in batches.values() for c in self._leading(batch, BATCH_ROWS)]
            head = len(rows) - len(rows) % 50
            sides.append((*self._leading(rows[:head], MOST_ROWS), *rows[head:]))
        return sides

    def _extended(self, totals: Totals, columns: tuple[int, ...]) -> Totals:
        for alike in map(self.alike, columns):
            totals = Totals(
                totals.size + 1, totals.total + alike, np.maximum(totals.closest, alike)
            )
        return totals

    def _leading(self, columns: list[int], most: int) -> list[int]:
        """The commonest code of each category, and then the commonest of the rest."""
        if len(columns) <= most:
            return columns
        ordered = np.array(columns)[np.argsort(-self._commonness[columns], kind="stable")]
        category = self.similarities.placement.category[ordered]
        is_first = np.zeros(len(ordered), bool)
        is_first[np.unique(category, return_index=True)[1]] = True
        return ordered[np.argsort(~is_first, kind="stable")[:most]].tolist()

    def _padded(self, values: Array) -> Array:
        return np.pad(values.astype(np.float32), (0, self.similarities.data.absent))

    def _alike(self, column: int) -> Array:
        alike = np.zeros((len(SIMILARITIES), len(self._commonness)), np.float32)
        both = self.similarities.compare(column, alike)
        alike[:, column] = 0
        if self._seen[column]:
            self._from_patients(column, both, alike[:, : len(both)])
        return alike

    def _from_patients(self, column: int, both: Array, alike: Array) -> None:
        """Completes the rows that are learnt from patients, for the dataset's codes."""
        cooccurrence, patients = self.similarities.cooccurrence, self._patients
        size = max(cooccurrence.rows.shape[0], 1)
        expected = patients * (patients[column] / size)
        spread = np.sqrt(patients * (1 - patients / size)) + 3
        excess = both - expected - 2 * np.sqrt(expected)
        alike[SETTING] = cooccurrence.setting(column) ** 2
        alike[ASSOCIATION] = (excess / (spread * spread[column])).clip(0, 1)
        alike[SUBSTITUTION] = ((expected - both) / (expected + 1)).clip(min=0) * alike[CONTEXT]
        alike[CONTAINMENT] = ((both - expected) / (patients - expected + 5)).clip(0, 1)
        alike[:, column] = 0
        alike[CONTEXT] **= 3
        # What counts as much overlap differs tenfold between one stay and years of history.
        for kind in (JACCARD, ASSOCIATION):
            alike[kind] /= alike[kind].max() + 0.03
        # In a small cohort, or for a rare code, a likeness of context is mostly chance.
        reliability = cooccurrence.reliability
        alike[[JACCARD, CONTEXT, SETTING, SUBSTITUTION]] *= np.sqrt(
            reliability * reliability[column]
        )
