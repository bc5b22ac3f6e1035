"""Codes that look as if they belong to a list, without a session."""

from collections.abc import Iterable, Sequence

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.acceptance_model import AcceptanceModel
from phenotype_lib.curation.concept import CuratedConcept, Judgement
from phenotype_lib.curation.reasons import reason_for
from phenotype_lib.curation.state import State


class Member(TypedDict):
    code: str
    name: str | None
    patients: int
    chance: float
    reason: str


def likely_members(
    problem: CurationData,
    name: str,
    codes: Sequence[str],
    rejected: Sequence[str] = (),
    among: Iterable[str] | None = None,
    limit: int = 20,
) -> list[Member]:
    """The problem's other codes, or those `among` them, that a curator would most likely accept.

    Listed codes that the problem lacks say nothing, so give them empty columns.
    """
    columns = problem.columns
    judged = {code: Judgement(columns.get(code), "rejected", "version") for code in rejected}
    judged |= {code: Judgement(columns.get(code), "accepted", "version") for code in codes}
    concept = CuratedConcept(name, "events", judged)
    intuition = AcceptanceModel(Similarities.of(problem))
    chances = intuition.chances(State({name: concept}), concept)
    wanted = problem.codes if among is None else among
    candidates = np.array(problem.columns_of([c for c in wanted if c not in judged]), int)
    return [
        Member(
            code=problem.codes[column],
            name=problem.names.get(problem.codes[column]),
            patients=int(problem.patients_per_code[column]),
            chance=round(float(chances[column]), 3),
            reason=reason_for(intuition.field, concept.evidence, column),
        )
        for column in candidates[np.argsort(-chances[candidates], kind="stable")[:limit]].tolist()
    ]
