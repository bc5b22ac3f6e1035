"""The paper's score-pred: equations 4 to 8, trained in torch without a dense layer.

With g the sigmoid of equation 6 and s the concept's present sum, the relaxed concept is
g(s) + Σₘ pₘ [g(s + xₘ) − g(s)]. The bracket is zero wherever xₘ is, and for the no-change
candidate, so only a batch's non-zeros are read.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

from phenotype_lib.curation.company import Company
from phenotype_lib.curation.patterns import Model, Models
from phenotype_lib.curation.problem import TRAIN, Array, Problem

STEPS, BATCH, RATE = 200, 32, 0.1
SHARPNESS, OFFSET = 10.0, -0.5


@dataclass(frozen=True)
class Lesson:
    """The patients of all steps, batch after batch, and where the parameters start."""

    counts: sparse.csr_array
    """Patients × candidates."""
    sums: Array
    """Of the concept's present codes."""
    rest: Array
    """The log-odds that the other concepts and the covariates contribute."""
    labels: Array
    threshold: float
    weight: float
    bias: float


def draw_lesson(
    problem: Problem,
    company: Company,
    models: Models,
    model: Model,
    index: int,
    candidates: Array,
    random: np.random.Generator,
) -> Lesson:
    """Batches hold both classes equally often, as the paper's subsampled data does."""
    assert problem.labels is not None
    usable = (problem.split == TRAIN) & (company.row_of >= 0)
    classes = [np.flatnonzero(usable & (problem.labels == label)) for label in (0, 1)]
    drawn = [random.choice(rows, STEPS * BATCH // 2) for rows in classes]
    patients = random.permutation(np.concatenate(drawn))
    weights = model.fit.weights
    rest = (
        model.covariates[model.slots[patients] // model.tally.shape[1]]
        @ weights[len(model.rules) :]
    )
    for other, rule in enumerate(model.rules):
        if other != index:
            sums = models.totals(rule.columns, rule.unit)[patients]
            rest += weights[other] * expit(SHARPNESS * (sums - (rule.threshold - 1) + OFFSET))
    rule = model.rules[index]
    return Lesson(
        counts=company.rows[company.row_of[patients]][:, candidates],
        sums=models.totals(rule.columns, rule.unit)[patients],
        rest=rest,
        labels=problem.labels[patients],
        threshold=rule.threshold,
        weight=float(weights[index]),
        bias=model.fit.intercept - model.base_rate,
    )


def relaxed_scores(lesson: Lesson) -> Array:
    """The softmax over the candidates and, last, over no change."""
    size = lesson.counts.shape[1] + 1
    start = np.concatenate([np.zeros(size), [lesson.threshold, lesson.weight, lesson.bias]])
    parameters = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([parameters], lr=RATE, fused=True)
    for rows, candidates, sums, grown, rest, labels in _batches(lesson):
        logits, threshold, weight, bias = parameters.split([size, 1, 1, 1])
        now = torch.sigmoid(sums - SHARPNESS * threshold)
        after = torch.sigmoid(grown - SHARPNESS * threshold)
        change = logits.softmax(0)[candidates] * (after - now[rows])
        concept = now.index_add(0, rows, change)
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(weight * concept + bias + rest, labels).backward()
        optimiser.step()
    return parameters.detach()[:size].softmax(0).numpy()


def _batches(lesson: Lesson) -> Iterator[tuple[torch.Tensor, ...]]:
    counts = lesson.counts
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    sums = SHARPNESS * (lesson.sums + 1 + OFFSET)
    cells = np.diff(counts.indptr[::BATCH]).tolist()
    by_cell = rows % BATCH, counts.indices.astype(np.int64), sums[rows] + SHARPNESS * counts.data
    row, candidate, grown = (torch.from_numpy(each).split(cells) for each in by_cell)
    by_row = sums, lesson.rest, lesson.labels.astype(float)
    own, rest, labels = (torch.from_numpy(each).split(BATCH) for each in by_row)
    return zip(row, candidate, own, grown, rest, labels, strict=True)
