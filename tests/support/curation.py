"""Small cohorts in memory, and the paper's dense relaxation as a reference."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from phenotype_lib.code_similarity.curation_data import CurationData, DayIndex
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.decisions import Settings, Start
from phenotype_lib.curation.engine import CurationEngine
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.vocabulary import Vocabulary


def data_of(counts, labels=None, *, split=None, codes=None, **more):
    counts = np.asarray(counts, np.int32)
    return CurationData(
        sparse.csc_array(counts),
        codes or [f"local:{1000 * n}" for n in range(counts.shape[1])],
        np.zeros(len(counts), np.int8) if split is None else np.asarray(split, np.int8),
        None if labels is None else np.asarray(labels, np.int8),
        **more,
    )


def random_data(seed=0, patients=600, codes=12, *, dated=False, covariates=False):
    """The outcome follows codes 0 and 1. A tenth of the patients have no label."""
    random = np.random.default_rng(seed)
    on_day = random.random((patients, 4, codes)) < random.uniform(0.02, 0.15, codes)
    counts = (on_day * random.integers(1, 3, on_day.shape)).sum(axis=1)
    labels = (random.random(patients) < 0.2 + 0.5 * counts[:, :2].any(axis=1)).astype(int)
    labels[random.random(patients) < 0.1] = -1
    by_day = sparse.csc_array(on_day.reshape(-1, codes))
    return data_of(
        counts,
        labels,
        split=random.choice([0, 0, 0, 1, 2], patients),
        days=DayIndex(by_day.indptr, by_day.indices, 4, patients) if dated else None,
        covariates=random.integers(3, size=(patients, 2)) / 2 if covariates else None,
    )


def dosed_data(patients=2000):
    """The outcome needs three events of the first two codes together. The third is noise."""
    random = np.random.default_rng(0)
    counts = random.poisson([1.2, 1.2, 0.5], (patients, 3))
    labels = random.random(patients) < expit(4 * (counts[:, :2].sum(axis=1) >= 3) - 2)
    return data_of(counts, labels)


def engine_on(data, concepts=(), **settings):
    """`concepts` gives each concept's seed codes, by name."""
    starts = [Start(concept=name, codes=codes) for name, codes in dict(concepts).items()]
    context = SessionContext("cohort", Similarities.of(data), Vocabulary(None, [], None))
    return CurationEngine(context, Settings(concepts=starts, **settings))


def answer(engine, action, **more):
    proposal = engine.view()["proposal"]
    engine.apply({"action": action, **proposal["subject"], **more})
    return proposal


def dense_scores(sample, dtype="float64"):
    """Equations 6 to 8 as printed: a patients × candidates layer, trained by autograd."""
    import torch

    def tensor(values, **options):
        return torch.tensor(np.asarray(values), dtype=getattr(torch, dtype), **options)

    counts = tensor(np.pad(sample.counts.toarray(), ((0, 0), (0, 1))))  # the last is no change
    sums, rest, labels = tensor(sample.sums), tensor(sample.rest), tensor(sample.labels)
    starts = np.zeros(counts.shape[1]), sample.threshold, sample.weight, sample.bias
    logits, threshold, weight, bias = trained = [tensor(s, requires_grad=True) for s in starts]
    optimiser = torch.optim.Adam(trained, lr=0.1)
    for step in range(200):
        rows = slice(32 * step, 32 * step + 32)
        candidates = torch.sigmoid(10 * (sums[rows, None] + counts[rows] - (threshold - 1) - 0.5))
        score = weight * (candidates @ logits.softmax(0)) + bias + rest[rows]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(score, labels[rows]).backward()
        optimiser.step()
    return logits.detach().softmax(0).numpy()
