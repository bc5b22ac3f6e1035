"""What a concept's accepted and rejected codes say about every other code.

Equation 9 of the paper is σ(β/2 · (Σ accepted J − Σ rejected J)). Here are such terms for each
kind of similarity between codes, and each term has its own β.
"""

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
    "commonness",
    "commoner than the concept",
    "in another concept",
    "codes accepted",
    "codes rejected",
    "several systems",
    "constant",
)
CODE_GROUPS = ("in a hierarchy", "in none", "other system")
"""A code is of an accepted code's system, with a hierarchy or without, or of another system. Each
group has its own weights: a drug that shares no ancestor with a diagnosis loses nothing by it."""

MOST_ROWS = 150
"""A longer list is represented by this many of its codes, and its last few."""
_KEPT_CELLS = 1_000_000
_KEPT_TOTALS = 6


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

    def totals(self, columns: tuple[int, ...]) -> Totals:
        if len(columns) > MOST_ROWS:
            head = len(columns) - len(columns) % 50
            columns = (*self._representatives(columns[:head]), *columns[head:])
        return self._totals(columns)

    def terms(
        self, verdicts: Verdicts, taken: Array, of: slice = slice(None)
    ) -> tuple[Array, Array]:
        """TERMS × codes, and each code's place in CODE_GROUPS."""
        yes, no = self.totals(verdicts.accepted), self.totals(verdicts.rejected)
        families, accepted = self.similarities.families, list(verdicts.accepted)
        size = families.system.max(initial=0) + 1
        systems = np.bincount(families.system[accepted], minlength=size) > 0
        group = np.where(systems[families.system[of]], 1 - families.in_hierarchy[of], 2)
        votes = yes.total[_VOTED, of], no.total[_VOTED, of]
        mean = yes.total[:, of] / max(yes.size, 1)
        voters = votes[0] + votes[1] + 1
        title, patients = self.to_title(verdicts.title)[:, of], self._patients[of]
        reliability = self.similarities.cooccurrence.reliability
        commonest = self._patients[accepted].max(initial=1)
        constants = [np.log1p(yes.size) / 2, np.log1p(no.size) / 2, systems.sum() > 1, 1]
        terms = [
            yes.closest[:, of],
            np.sqrt(yes.closest[:, of]),
            mean,
            np.sqrt(mean),
            no.closest[:, of],
            votes[0] / voters,
            votes[1] / voters,
            title,
            np.sqrt(title),
            np.sqrt(reliability[of] * reliability[accepted].max(initial=0)),
            patients / (patients + commonest / 10 + 1),
            np.log1p(patients / commonest),
            taken,
            np.broadcast_to(np.array(constants)[:, None], (len(constants), len(patients))),
        ]
        return np.vstack(terms, dtype=np.float32), group

    def _extended(self, totals: Totals, columns: tuple[int, ...]) -> Totals:
        for alike in map(self.alike, columns):
            totals = Totals(
                totals.size + 1, totals.total + alike, np.maximum(totals.closest, alike)
            )
        return totals

    def _representatives(self, columns: tuple[int, ...]) -> list[int]:
        """The commonest code of each category, and then the commonest of the rest."""
        ordered = np.array(columns)[np.argsort(-self._patients[list(columns)], kind="stable")]
        category = self.similarities.families.category[ordered]
        is_first = np.zeros(len(ordered), bool)
        is_first[np.unique(category, return_index=True)[1]] = True
        return ordered[np.argsort(~is_first, kind="stable")[:MOST_ROWS]].tolist()

    def _alike(self, column: int) -> Array:
        rows, both = self.similarities.compare(column)
        patients, size = self._patients, max(self.similarities.cooccurrence.rows.shape[0], 1)
        expected = patients * (patients[column] / size)
        spread = np.sqrt(patients * (1 - patients / size)) + 3
        excess = both - expected - 2 * np.sqrt(expected)
        association = (excess / (spread * spread[column])).clip(0, 1)
        substitution = ((expected - both) / (expected + 1)).clip(min=0) * rows[CONTEXT]
        containment = ((both - expected) / (patients - expected + 5)).clip(0, 1)
        setting = self.similarities.cooccurrence.setting(column) ** 2
        alike = np.vstack([rows, setting, association, substitution, containment], dtype=np.float32)
        alike[:, column] = 0
        alike[CONTEXT] **= 3
        # What counts as much overlap differs tenfold between one stay and years of history.
        for kind in (JACCARD, ASSOCIATION):
            alike[kind] /= alike[kind].max() + 0.03
        # In a small cohort, or for a rare code, a likeness of context is mostly chance.
        reliability = self.similarities.cooccurrence.reliability
        alike[[JACCARD, CONTEXT, SETTING, SUBSTITUTION]] *= np.sqrt(
            reliability * reliability[column]
        )
        return alike
