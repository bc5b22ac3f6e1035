"""Suggests codes to start new concepts from: those that explain most of what the model misses."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, Array, CurationData, runs_of
from phenotype_lib.code_similarity.similarity import CATEGORY, JACCARD, WORDS, text_of
from phenotype_lib.core.names import MAX_NAME
from phenotype_lib.curation.acceptance_model import AcceptanceModel
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.gains import run_sums
from phenotype_lib.curation.pattern_models import CASES, OTHERS, PatternModel
from phenotype_lib.curation.session import Curation
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.curation.state import State
from phenotype_lib.curation.view import Seed
from phenotype_lib.models.c2y import sigmoid

LEAST_Z = 3.0
BELONGS, SAME_TOPIC = 0.5, 0.6
_CELLS_AT_ONCE = 2_000_000
_LIKELY: WeakKeyDictionary[CuratedConcept, Array] = WeakKeyDictionary()
"""The columns that probably belong to a concept, kept until it changes."""


def suggest_seeds(context: SessionContext, session: Curation, limit: int) -> list[Seed]:
    seeds: dict[str, Seed] = {}
    names = {name.casefold() for name in session.state.concepts}
    for column, reason in seed_columns(session):
        (shown,) = context.shown([context.data.codes[column]])
        name = _concept_name(context, shown["code"])
        if name.casefold() not in names:
            seeds.setdefault(name.casefold(), Seed(**shown, concept=name, reason=reason))
        if len(seeds) == limit:
            break
    return list(seeds.values())


def seed_columns(session: Curation) -> Iterator[tuple[int, str]]:
    """With their reasons, the best first. None belongs to a present concept by the look of it, and
    no two are on one topic."""
    data, state, similarities = session.data, session.state, session.similarities
    free, acceptance = data.proposable.copy(), AcceptanceModel(similarities)
    for concept in state.concepts.values():
        if concept not in _LIKELY:
            chances = acceptance.chances(State({concept.name: concept}), concept)
            _LIKELY[concept] = np.flatnonzero(chances >= BELONGS)
        free[_LIKELY[concept]] = free[list(concept.rule.columns)] = False
    ranked = _ranked(data, session.models.of(state.rules), np.flatnonzero(free))
    # A curator cannot judge a bare number, so codes with a name come first.
    for column, reason in sorted(ranked, key=lambda r: not text_of(data, data.codes[r[0]])):
        if free[column]:
            yield column, reason
            free &= similarities.rows(column)[[CATEGORY, JACCARD, WORDS]].max(axis=0) < SAME_TOPIC
            free[column] = False


def _ranked(data: CurationData, model: PatternModel, columns: Array) -> list[tuple[int, str]]:
    """By the score test for adding the code to c2y; then by the patients that no concept has."""
    ranked = []
    if data.labels is not None:
        chance = sigmoid(model.scores)
        table = np.zeros(model.tally.shape, np.complex64)
        table[:, OTHERS], table[:, CASES] = -chance, 1 - chance
        table[:, [OTHERS, CASES]] += 1j * (chance * (1 - chance))[:, None]
        sums = _sums(data, table.take(model.slots), columns)
        spread = sums.imag * (1 - sums.imag / (table.imag * model.tally).sum())
        z = sums.real / np.sqrt(spread.clip(min=0) + 1)
        for n in np.argsort(-np.abs(z), kind="stable")[: np.count_nonzero(np.abs(z) >= LEAST_Z)]:
            how = "more" if z[n] > 0 else "less"
            than = "the concepts so far explain" if model.rules else "others"
            ranked.append(
                (int(columns[n]), f"Its patients have the outcome {how} often than {than}.")
            )
    table = np.zeros(model.tally.shape, np.float32)
    table[~model.flags.any(axis=1), 3 * TRAIN : 3 * TRAIN + 3] = 1
    missed = _sums(data, table.take(model.slots), columns)
    reason = "Many of its patients have no concept yet." if model.rules else "It is common here."
    common = columns[np.argsort(-missed, kind="stable")[: np.count_nonzero(missed)]]
    return ranked + [(column, reason) for column in common.tolist()]


def _sums(data: CurationData, by_patient: Array, columns: Array) -> Array:
    counts, sizes = data.counts, data.rows_per_code
    batches = sizes[columns].cumsum() // _CELLS_AT_ONCE
    parts = np.split(columns, np.flatnonzero(np.diff(batches)) + 1)
    return np.concatenate(
        [run_sums(by_patient[runs_of(counts.indices, counts.indptr, p)], sizes[p]) for p in parts]
    )


def _concept_name(context: SessionContext, code: str) -> str:
    """The first clause of the code's name."""
    name = text_of(context.data, code) or code
    name = name.partition(", ")[0].removeprefix("Unspecified ").replace("@", " at ")
    return (name[:1].upper() + name[1:])[:MAX_NAME].strip() or code
