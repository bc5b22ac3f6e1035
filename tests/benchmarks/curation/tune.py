"""Fits the default proposer's prior weights on the TUNING sets, and writes prior.json.

    python -m tests.benchmarks.curation.tune

Each round curates with the weights so far, and then fits them to every state met until now.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation import acceptance_model
from phenotype_lib.curation.decisions import Answer, Settings, Start
from phenotype_lib.curation.session import Curation
from phenotype_lib.curation.similarity_features import CODE_GROUPS, TERMS
from phenotype_lib.curation.simulate import draw_seeds
from tests.benchmarks.curation.sets import TUNING, Sets

ROUNDS, QUESTIONS, ERROR_RATE = 4, 10, 0.03
MEMBERS, OTHERS, LEAST_WEIGHT = 15, 45, 0.005
STRENGTH = 0.1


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
    """Each group's weights are shrunk towards those that all share."""
    terms, group, belongs, weight = map(np.concatenate, zip(*rows, strict=True))
    own = [terms * (group == n)[:, None] for n in range(len(CODE_GROUPS))]
    design = np.hstack([terms, *own], dtype=float)
    design[:, len(TERMS) - 1 :: len(TERMS)] *= 10  # hardly any penalty on the constants
    model = LogisticRegression(C=STRENGTH, fit_intercept=False, solver="newton-cholesky")
    shared, *extra = model.fit(design, belongs, weight).coef_.reshape(-1, len(TERMS))
    weights = shared + np.array(extra)
    weights[:, -1] *= 10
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


def tune(sets):
    prepared = [(Similarities.of(replace(data, labels=None)), truth) for data, truth in sets]
    untuned = [
        0.7 * term.startswith("closest accepted") - 5 * (term == "constant") for term in TERMS
    ]
    write_prior(np.array([untuned] * len(CODE_GROUPS)))
    rows = []
    for restart in range(ROUNDS):
        for similarities, truth in prepared:
            rows += examples(similarities, truth, restart)
        write_prior(fitted(rows))


if __name__ == "__main__":
    sets = Sets()
    tune([getattr(sets, name) for name in TUNING])
