"""The paper's score-pred: equations 4 to 8, trained in torch without a dense layer.

With g the sigmoid of equation 6 and s the concept's present sum, the relaxed concept is
g(s) + Σₘ pₘ [g(s + xₘ) − g(s)]. The bracket is zero wherever xₘ is, and for the no-change
candidate, so only a batch's non-zeros are read.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.special import expit
from torch.optim.adam import adam

from phenotype_lib.code_similarity.cooccurrence import Overlaps
from phenotype_lib.code_similarity.curation_data import TRAIN, Array
from phenotype_lib.curation.pattern_models import Models, PatternModel

STEPS, BATCH, RATE = 200, 32, 0.1
SHARPNESS, OFFSET = 10.0, -0.5


@dataclass(frozen=True)
class TrainingSample:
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


def draw_sample(
    overlaps: Overlaps,
    models: Models,
    model: PatternModel,
    index: int,
    candidates: Array,
    random: np.random.Generator,
) -> TrainingSample:
    """Batches hold both classes equally often, as the paper's subsampled data does."""
    data = models.data
    assert data.labels is not None
    training = data.split == TRAIN
    classes = [np.flatnonzero(training & (data.labels == label)) for label in (0, 1)]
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
    return TrainingSample(
        counts=overlaps.counts_of(patients)[:, candidates],
        sums=models.totals(rule.columns, rule.unit)[patients],
        rest=rest,
        labels=data.labels[patients],
        threshold=rule.threshold,
        weight=float(weights[index]),
        bias=model.fit.intercept - model.base_rate,
    )


class _Batch(NamedTuple):
    rest: torch.Tensor
    labels: torch.Tensor
    rows: torch.Tensor
    """The patient of each non-zero count."""
    candidates: torch.Tensor
    levels: torch.Tensor
    """What g is taken of, but for the threshold: for each patient s, then each s + xₘ."""


@torch.inference_mode()
def relaxed_scores(sample: TrainingSample) -> Array:
    """The softmax over the candidates and, last, over no change."""
    size = sample.counts.shape[1] + 1
    parameters = torch.zeros(size + 3, dtype=torch.float64)
    parameters[size:] = parameters.new_tensor([sample.threshold, sample.weight, sample.bias])
    logits, scalars = parameters[:size], parameters[size:]
    moments = [torch.zeros_like(parameters)], [torch.zeros_like(parameters)]
    steps = [torch.zeros(())]
    step = partial(adam, lr=RATE, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False)
    for batch in _batches(sample):
        gradient = _gradient(batch, logits.softmax(0), *scalars.tolist())
        step([parameters], [gradient], *moments, [], steps, fused=True, maximize=False)
    return logits.softmax(0).numpy()


def _gradient(
    batch: _Batch, shares: torch.Tensor, threshold: float, weight: float, bias: float
) -> torch.Tensor:
    """Of the mean cross-entropy. Written out, because on tensors this small autograd's own
    bookkeeping takes several times as long as the arithmetic."""
    rest, labels, rows, candidates, levels = batch
    g = torch.sigmoid(levels - SHARPNESS * threshold)
    both = torch.stack([g, torch.addcmul(g, g, g, value=-1)])  # g and its slope
    now, after = both[:, :BATCH], both[:, BATCH:]
    change = (after - now.index_select(1, rows)).mul_(shares.take(candidates))
    relaxed = now.index_add(1, rows, change)
    error = torch.add(rest, relaxed[0], alpha=weight).add_(bias).sigmoid_().sub_(labels)
    by_weight, by_level = (relaxed @ error).tolist()
    by_cell = error.take(rows).mul_(change[0])
    by_logit = (shares * -by_cell.sum()).index_add_(0, candidates, by_cell).mul_(weight)
    by_scalars = [-SHARPNESS * weight * by_level, by_weight, error.sum().item()]
    return torch.cat([by_logit, shares.new_tensor(by_scalars)]).div_(BATCH)


def _batches(sample: TrainingSample) -> Iterator[_Batch]:
    counts = sample.counts
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    levels = SHARPNESS * (sample.sums + 1 + OFFSET)
    grown, candidates = levels[rows] + SHARPNESS * counts.data, counts.indices.astype(np.int64)
    labels, rows = sample.labels.astype(float), rows % BATCH
    for first in range(0, counts.shape[0], BATCH):
        own = slice(first, first + BATCH)
        cells = slice(counts.indptr[first], counts.indptr[first + BATCH])
        all_levels = np.concatenate([levels[own], grown[cells]])
        arrays = sample.rest[own], labels[own], rows[cells], candidates[cells], all_levels
        yield _Batch(*map(torch.from_numpy, arrays))
