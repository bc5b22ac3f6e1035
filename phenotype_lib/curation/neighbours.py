"""Codes that look as if they belong to a list, without a session."""

from collections.abc import Iterable, Sequence

import numpy as np

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.acceptance_model import AcceptanceModel
from phenotype_lib.curation.concept import CuratedConcept, Judgement
from phenotype_lib.curation.reasons import reason_for
from phenotype_lib.curation.state import State
from phenotype_lib.curation.view import Code


class LikelyMember(Code):
    chance: float
    reason: str


def likely_members(
    data: CurationData,
    name: str,
    codes: Sequence[str],
    rejected: Sequence[str] = (),
    among: Iterable[str] | None = None,
    limit: int = 20,
) -> list[LikelyMember]:
    """The data's other codes, or those `among` them, that a curator would most likely accept.

    Listed codes that the data lacks say nothing, so give them empty columns.
    """
    columns = data.columns
    judged = {code: Judgement(columns.get(code), "rejected", "version") for code in rejected}
    judged |= {code: Judgement(columns.get(code), "accepted", "version") for code in codes}
    concept = CuratedConcept(name, "events", judged)
    acceptance = AcceptanceModel(Similarities.of(data))
    chances = acceptance.chances(State({name: concept}), concept)
    wanted = data.codes if among is None else among
    candidates = np.array(data.columns_of([c for c in wanted if c not in judged]), int)
    return [
        LikelyMember(
            code=data.codes[column],
            name=data.names.get(data.codes[column]),
            patients=int(data.patients_per_code[column]),
            chance=round(float(chances[column]), 3),
            reason=reason_for(acceptance.features, concept.verdicts, column),
        )
        for column in candidates[np.argsort(-chances[candidates], kind="stable")[:limit]].tolist()
    ]
