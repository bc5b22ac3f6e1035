"""Fits the default proposer's prior weights on the TUNING sets and SITES, and writes prior.json.

    python -m tests.benchmarks.curation.tune

Each round curates with the weights so far, and then fits them to every state met until now.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation import acceptance_model
from phenotype_lib.curation.decisions import Answer, Settings, Start
from phenotype_lib.curation.session import Curation
from phenotype_lib.curation.similarity_features import CODE_GROUPS, TERMS
from phenotype_lib.curation.simulate import draw_seeds
from tests.benchmarks.curation import sites
from tests.benchmarks.curation.sets import TUNING, Sets

ROUNDS, QUESTIONS, ERROR_RATE = 1, 10, 0.03
SITES = [
    ("ICD9CM", 100, 30, False),
    ("ICD9CM", 1000, 30, True),
    ("ICD9CM", 30_000, 30, False),
    ("ICD10CM", 3000, 12, True),
]
"""The system, the stays, the concepts from each source, and whether they have names."""
MEMBERS, OTHERS, LEAST_WEIGHT = 15, 45, 0.005
MIXED = ("treated", "everyday")
"""The only sets whose concepts join several systems, so they count for more."""
STRENGTH, STEPS = 0.1, 10


def examples(similarities, truth, restart):
    """For each state: terms, code groups, answers and weights of a sample of the untried codes."""
    data, random = similarities.data, np.random.default_rng(restart)
    seeds = draw_seeds(truth, seed=1000, restart=restart)
    starts = [
        Start(concept=t.name, codes=[data.codes[s]]) for t, s in zip(truth, seeds, strict=True)
    ]
    session = Curation(similarities, Settings(concepts=starts))
    proposer = session.strategy.acceptance
    for true in truth:
        for _ in range(QUESTIONS):
            state, choice = session.state, session.choice(true.name)
            concept = state.concepts[true.name]
            untried = session.strategy.untried(concept)
            belongs = np.isin(untried, true.columns)
            # The chances must be right above all for the codes that are worth most.
            weight = LEAST_WEIGHT + choice.worth[untried]
            promise = weight * np.sqrt(choice.chances[untried])
            drawn = _shares(promise * ~belongs, OTHERS) + _shares(weight * belongs, MEMBERS)
            kept = random.random(len(untried)) < drawn
            columns, taken = untried[kept], state.taken(true.name, len(data.codes))
            blocks, group = proposer.features.terms(concept.verdicts, taken[columns], columns)
            yield np.vstack(blocks).T, group, belongs[kept], weight[kept] / drawn[kept]
            accepts = (data.columns[choice.code] in true.columns) != (random.random() < ERROR_RATE)
            action = "accept" if accepts else "reject"
            session.apply(Answer(action=action, concept=true.name, code=choice.code))


def _shares(weights, drawn):
    """The chance of drawing each, so that about that many are drawn."""
    return np.minimum(weights * drawn / (weights.sum() or 1), 1)


def fitted(rows):
    """A logistic regression for each group of codes, shrunk towards weights that all share."""
    terms, group, belongs, weight = map(np.concatenate, zip(*rows, strict=True))
    groups = len(CODE_GROUPS)
    parts = [(terms[group == n], belongs[group == n], weight[group == n]) for n in range(groups)]
    spread = np.append(np.full(len(TERMS) - 1, STRENGTH), 100 * STRENGTH)  # the constant is free
    is_placed = np.isin(CODE_GROUPS, ["in a hierarchy", "symptom or status"])
    shared = 1 + (np.eye(groups) + np.where(is_placed, is_placed[:, None], np.eye(groups))) / 2
    penalty = np.kron(np.linalg.inv(shared), np.diag(1 / spread))
    weights = acceptance_model.prior().copy()
    for _ in range(STEPS):
        slopes, bends = [], []
        for (x, y, w), own in zip(parts, weights.astype(np.float32), strict=True):
            chance = expit(x @ own)
            slopes.append((w * (y - chance)).astype(np.float32) @ x)
            scaled = x * np.sqrt(w * chance * (1 - chance), dtype=np.float32)[:, None]
            bends.append(scaled.T @ scaled)
        slope = np.concatenate(slopes) - penalty @ weights.ravel()
        step = np.linalg.solve(block_diag(*bends) + penalty, slope).reshape(groups, -1)
        weights += step / max(np.abs(step).max() / 2, 1)
    return weights


def write_prior(weights):
    lines = [
        f'  "{t}": {json.dumps(w.round(2).tolist())}'
        for t, w in zip(TERMS, weights.T.astype(float), strict=True)
    ]
    Path(acceptance_model.__file__).with_name("prior.json").write_text(
        "{\n" + ",\n".join(lines) + "\n}\n"
    )
    acceptance_model.prior.cache_clear()


def problems(sets, restart):
    """Each set's similarities and concepts, and how much it counts."""
    for name in TUNING:
        data, truth = getattr(sets, name)
        yield Similarities.of(replace(data, labels=None)), truth, 8 if name in MIXED else 2
    for system, size, most, titled in SITES:
        data, elsewhere = sites.site(system, size, seed=100 + restart)
        similarities = Similarities.of(data)
        for lists in (sites.quan(system), sites.chronic(system)):
            yield similarities, sites.commonest(data, elsewhere, lists, most, titled=titled), 1


def tune(sets):
    rows = []
    for restart in range(ROUNDS):
        for similarities, truth, share in problems(sets, restart):
            rows += [
                (*row, share * weight) for *row, weight in examples(similarities, truth, restart)
            ]
        write_prior(fitted(rows))


if __name__ == "__main__":
    tune(Sets())
