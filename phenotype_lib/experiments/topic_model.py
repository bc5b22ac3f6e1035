"""Concepts as topics, steered by accepting or rejecting anchor words (Appendix C.2)."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.experiments.anchors import Contexts, Topics
from phenotype_lib.experiments.downstream import downstream_scores
from phenotype_lib.experiments.patient_matrix import MethodResult, PatientMatrix

IRRELEVANT_PER_CONCEPT = 5
PRESENT = 0.1
"""A patient has a concept when its topic has more than this share of their record."""
DOWNSTREAM_PATIENTS = 5000

Jaccard = Callable[[int], Array]


def steer(
    contexts: Contexts,
    seeds: Sequence[int],
    members: Sequence[Collection[int]],
    interactions: int,
    jaccard: Jaccard | None,
) -> list[list[int]]:
    """The anchors of each concept's topic, and then of the irrelevant topics.

    With `jaccard` ("T.M. Rand"), irrelevant topics exist from the start and a rejected code joins
    the nearest. Without it ("T.M. Rel."), each rejected code founds one.
    """
    anchors = [[seed] for seed in seeds]
    if jaccard:
        anchors += [[code] for code in _farthest(contexts, seeds, jaccard)]
    of_any_concept = set().union(*members)
    for concept, true_codes in enumerate(members):
        passed: set[int] = set()
        for _ in range(interactions):
            code = Topics(contexts, anchors).likeliest(concept, but=passed.union(*anchors))
            if code is None:
                break
            if code in true_codes:
                anchors[concept].append(code)
            elif code in of_any_concept:
                passed.add(code)
            elif jaccard and (irrelevant := anchors[len(seeds) :]):
                similar = jaccard(code)
                irrelevant[np.argmax([similar[group].max() for group in irrelevant])].append(code)
            else:
                anchors.append([code])
    return anchors


def _farthest(contexts: Contexts, seeds: Sequence[int], jaccard: Jaccard) -> list[int]:
    """Each is as unlike all earlier anchors as a code can be. Ties go to the commonest."""
    order = np.argsort(-contexts.frequency, kind="stable")
    nearest = np.max([jaccard(seed) for seed in seeds], axis=0).astype(float)
    nearest[list(seeds)] = nearest[contexts.frequency == 0] = np.inf
    found: list[int] = []
    while len(found) < IRRELEVANT_PER_CONCEPT * len(seeds) and nearest.min() < np.inf:
        found.append(int(order[nearest[order].argmin()]))
        nearest = np.maximum(nearest, jaccard(found[-1]))
        nearest[found[-1]] = np.inf
    return found


def topic_model(
    training: PatientMatrix,
    test: PatientMatrix,
    seeds: Sequence[int],
    members: Sequence[Collection[int]],
    interactions: int,
    random: np.random.Generator,
    jaccard: Jaccard | None,
) -> MethodResult:
    contexts = Contexts(training.counts, training.labels)
    topics = Topics(contexts, steer(contexts, seeds, members, interactions, jaccard))
    fitted = training.sample(DOWNSTREAM_PATIENTS, random)
    shares = topics.shares(sparse.vstack([fitted.counts, test.counts], format="csr"), random)
    learned, tested = np.split(shares[:, : len(seeds)], [len(fitted)])
    return MethodResult(downstream_scores(learned, fitted.labels, tested), tested > PRESENT)
