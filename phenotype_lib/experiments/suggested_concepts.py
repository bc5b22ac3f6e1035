"""The paper's main claim: concepts chosen for the outcome predict it as well as single codes."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import TRAIN, CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.decisions import Answer, Settings, Start
from phenotype_lib.curation.measures import Figures, measure
from phenotype_lib.curation.seeds import seed_columns
from phenotype_lib.curation.session import Curation
from phenotype_lib.curation.truth import TrueConcept
from phenotype_lib.models import c2y

LABELS = {
    "suggested": "Suggested concepts",
    "single-codes": "As many single codes",
    "whole-lists": "As many whole lists",
}
FEW_PATIENTS = 5
"""Added to each input's patients, so that the stepwise search passes over the rarest."""


def compare_suggested(
    data: CurationData, truth: Sequence[TrueConcept], concepts: int, proposals: int
) -> dict[str, Figures]:
    """The figures of each of `LABELS`. Nothing in them is random."""
    curated = _curated(data, truth, concepts, proposals)
    singles = [(int(column),) for column in np.flatnonzero(data.proposable)]
    others = (
        _stepwise(data, lists, len(curated)) for lists in (singles, [t.columns for t in truth])
    )
    return {
        name: _figures(data, lists) for name, lists in zip(LABELS, (curated, *others), strict=True)
    }


def _curated(
    data: CurationData, truth: Sequence[TrueConcept], concepts: int, proposals: int
) -> list[tuple[int, ...]]:
    """The curator takes the first suggested seed whose list has no concept yet, and accepts exactly
    that list's codes. A seed that is on no list stays alone."""
    session = Curation(Similarities.of(data), Settings())
    lists = {column: true.listed(data) for true in reversed(truth) for column in true.columns}
    used: set[str] = set()
    for name in (f"#{n}" for n in range(concepts)):
        seeds = (column for column, _ in seed_columns(session) if data.codes[column] not in used)
        if (seed := next(seeds, None)) is None:
            break
        listed = lists.get(seed, {data.codes[seed]})
        used |= listed
        session.apply(Start(concept=name, codes=[data.codes[seed]]))
        while session.state.concepts[name].asked < proposals and (choice := session.choice(name)):
            answer = Answer(
                action="skip", concept=name, code=choice.code, threshold=choice.threshold
            )
            if choice.code:
                action = "accept" if choice.code in listed else "reject"
                answer = answer.model_copy(update={"action": action})
            session.apply(answer)
    return [rule.columns for rule in session.state.rules]


def _stepwise(
    data: CurationData, lists: Sequence[tuple[int, ...]], size: int
) -> list[tuple[int, ...]]:
    """Each step adds the list that goes best with the residuals of those before it."""
    assert data.labels is not None
    rows = np.flatnonzero((data.split == TRAIN) & (data.labels >= 0))
    flags, labels = _flags(data, lists)[rows], data.labels[rows]
    spread, residual = np.sqrt(flags.sum(axis=0) + FEW_PATIENTS), labels - labels.mean()
    chosen: list[int] = []
    for _ in range(min(size, len(lists))):
        score = np.abs(residual @ flags) / spread
        score[chosen] = -1
        chosen.append(int(score.argmax()))
        inputs = flags[:, chosen].toarray() > 0
        residual = labels - c2y.fit_logistic(*c2y.collapse(inputs, labels)).probability(inputs)
    return [lists[n] for n in chosen]


def _flags(data: CurationData, lists: Sequence[tuple[int, ...]]) -> sparse.csc_array:
    """Patients × lists."""
    columns, starts = np.concatenate(lists), np.cumsum([0, *map(len, lists)])
    shape = len(data.codes), len(lists)
    members = sparse.csc_array((np.ones(len(columns), np.float32), columns, starts), shape)
    return (data.counts @ members).sign()


def _figures(data: CurationData, lists: Sequence[tuple[int, ...]]) -> Figures:
    concepts = [TrueConcept("", columns, ()) for columns in lists]
    figures = measure(data, concepts, np.column_stack([data.holds(each) for each in lists]))
    downstream = {key: figures[key] for key in ("downstream_accuracy", "auc")}
    return downstream | {"terms": sum(map(len, lists))}
