"""Chooses the family to ask about, by what it adds times the chance that all of it belongs."""

from dataclasses import dataclass

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.code_similarity.families import Families
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.strategy import Choice

DOUBT = 0.15
"""n codes all belong with their typical chance to the power 1 + DOUBT · ln n."""
LISTING = 1.0
"""What the codes that a list lacks are worth, against the patients that it lacks."""
UNSEEN_CODES = 40
"""A list is taken to have this many more codes than it has so far."""


@dataclass(frozen=True)
class FamilyOffer:
    node: str
    open_members: list[int]
    offered: bool


def family_offer(families: Families, concept: CuratedConcept, choice: Choice) -> FamilyOffer | None:
    """The code's best family, if that is a better question than the code; else its nearest."""
    if not (above := families.above(choice.code or "")):
        return None
    best = None if choice.chances is None else _best(families, concept, choice, above)
    family = above[0] if best is None else best
    codes = families.data.codes
    undecided = [c for c in families.members(family).tolist() if concept.is_open(codes[c])]
    return FamilyOffer(families.nodes[family], undecided, best is not None)


def leading_code(families: Families, concept: CuratedConcept, choice: Choice) -> int | None:
    """The likeliest code of the best family of all, if that family is the better question."""
    if choice.chances is None or choice.worth is None or choice.code is None:
        return None
    if (family := _best(families, concept, choice, None)) is None:
        return None
    members = families.members(family)
    members = members[_askable(families, concept)[members]]
    return int(members[np.argmax(choice.chances[members] * choice.worth[members])])


def _best(
    families: Families, concept: CuratedConcept, choice: Choice, among: list[int] | None
) -> int | None:
    assert choice.chances is not None and choice.worth is not None
    numbers = np.arange(len(families.nodes)) if among is None else np.array(among)
    values = _values(families, concept, choice, among)
    mixed = [family for node in concept.split for family in families.above(node)]
    values[np.isin(numbers, mixed)] = 0
    column = families.data.columns[choice.code or ""]
    alone = choice.chances[column] * _gain(concept, choice.worth[column], 1)
    return int(numbers[np.argmax(values)]) if values.max(initial=0) > alone else None


def _values(
    families: Families, concept: CuratedConcept, choice: Choice, among: list[int] | None
) -> Array:
    """Nothing for a family with a rejected code, or with no code that could be the subject."""
    assert choice.chances is not None and choice.worth is not None
    verdicts, below, doubt = concept.verdicts, families.below, DOUBT * ~families.is_ingredient
    if among is not None:
        below, doubt = below[among], doubt[among]
    undecided = np.ones(len(choice.chances), np.float32)
    undecided[[*verdicts.accepted, *verdicts.rejected]] = 0
    fitness = _askable(families, concept).astype(np.float32)
    fitness[list(verdicts.rejected)] = -np.inf
    size = below @ undecided
    logs = np.log(choice.chances.clip(min=1e-6), dtype=np.float32) * undecided
    counted = size.clip(min=1)
    whole = np.exp(below @ logs / counted * (1 + doubt * np.log(counted)))
    worth = below @ (choice.worth * undecided).astype(np.float32)
    is_question = (size > 1) & (below @ fitness > 0)
    return whole * _gain(concept, worth / (1 + worth), size) * is_question


def _gain(concept: CuratedConcept, patients: Array, codes: Array | int) -> Array:
    return patients + LISTING * codes / (codes + len(concept.verdicts.accepted) + UNSEEN_CODES)


def _askable(families: Families, concept: CuratedConcept) -> Array:
    askable = families.data.candidates.copy()
    askable[concept.tried] = False
    return askable
