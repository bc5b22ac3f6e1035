"""Algorithm 1: the relaxation, the random field and the tuning of thresholds."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.curation import relaxation
from phenotype_lib.curation.concept import MatrixCount
from phenotype_lib.curation.pattern_models import Models
from phenotype_lib.curation.thresholds import tuned_threshold
from tests.support.curation import (
    answer,
    data_of,
    dense_scores,
    dosed_data,
    engine_on,
    random_data,
)


@pytest.mark.parametrize("threshold", [1, 3])
def test_the_sparse_relaxation_equals_the_dense_one(threshold):
    data = random_data(covariates=True)
    models = Models(data)
    model = models.of((MatrixCount((0, 2), threshold), MatrixCount((3,))))
    cooccurrence, candidates = Similarities.of(data).cooccurrence, np.array([1, *range(3, 12)])
    random = np.random.default_rng(0)
    sample = relaxation.draw_sample(cooccurrence, models, model, 0, candidates, random)
    scores = relaxation.relaxed_scores(sample)
    assert np.allclose(scores, dense_scores(sample), rtol=1e-6, atol=1e-12)
    assert scores.argmax() == 0
    assert sample.labels.mean() == 0.5


def test_jaccard_is_the_sum_of_minima_over_the_sum_of_maxima_in_the_training_part():
    data = data_of([[2, 1, 0], [1, 3, 0], [0, 1, 1], [9, 9, 9]], split=[0, 0, 0, 2])
    assert Similarities.of(data).jaccard(0).tolist() == [1, (1 + 1) / (2 + 3 + 1), 0]


def test_the_field_is_equation_9():
    data = random_data()
    engine = engine_on(data, {"c": [data.codes[0]]}, strategy="intuit-only")
    labels = {0: 1}
    for action in ("accept", "reject", "reject"):
        labels[data.columns[answer(engine, action)["code"]]] = int(action == "accept")
    x = data.counts.toarray()[data.split == 0]

    def chance(m):
        j = {
            t: np.minimum(x[:, m], x[:, t]).sum() / np.maximum(x[:, m], x[:, t]).sum()
            for t in labels
        }
        mass = [
            np.exp(-sum(j[t] * (own - y) ** 2 for t, y in labels.items()) / 2) for own in (0, 1)
        ]
        return mass[1] / sum(mass)

    best = max(set(range(12)) - set(labels), key=chance)
    proposal = engine.view()["proposal"]
    assert (proposal["code"], proposal["chance"]) == (data.codes[best], round(chance(best), 3))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("unit", ["days", "events"])
def test_the_tuned_threshold_is_the_lowest_with_the_best_balanced_accuracy(seed, unit):
    data = random_data(seed, dated=True)
    models = Models(data)
    model, grown = (
        models.of((MatrixCount((0,), 1, unit), MatrixCount((1,)))),
        MatrixCount((0, 2, 3, 4), 1, unit),
    )
    train = (data.split == 0) & (data.labels >= 0)
    labels = data.labels[train]

    def accuracy(threshold):
        flags = np.column_stack([data.holds(grown.columns, threshold, unit), model.holds[1]])
        return balanced_accuracy_score(labels, model.fit.probability(flags[train]) > labels.mean())

    expected = max(range(1, 21), key=lambda threshold: round(accuracy(threshold), 12))
    assert tuned_threshold(models, model, 0, grown) == expected


def test_an_accept_tunes_the_threshold_as_the_proposal_foretold():
    engine = engine_on(dosed_data(), {"c": ["local:0"]}, strategy="pred-only")
    before = engine.view()["concepts"][0]["patients"]
    proposal = answer(engine, "accept")
    view = engine.view()
    assert proposal["code"] == "local:1000"
    assert view["threshold_change"] == {"concept": "c", "before": 1, "after": 3}
    concept = view["concepts"][0]
    assert concept["patients"] == before + proposal["added_patients"] - proposal["lost_patients"]
    assert concept["odds_ratio"] == proposal["effect"]["odds_ratio_after"]


def test_a_pinned_threshold_is_not_tuned():
    engine = engine_on(dosed_data(), {"c": ["local:0"]}, strategy="top-pred")
    engine.apply({"action": "pin", "concept": "c", "threshold": 2})
    engine.apply({"action": "accept", "concept": "c", "code": "local:1000"})
    assert engine.view()["concepts"][0]["threshold"] == 2


def test_a_concept_ends_when_no_code_outscores_no_change():
    counts = np.random.default_rng(0).random((1000, 4)) < 0.3
    engine = engine_on(data_of(counts, counts[:, 0]), {"c": ["local:0"]}, strategy="top-pred")
    assert engine.view()["proposal"] is None


@pytest.mark.parametrize(
    ("strategy", "k", "expected"),
    [("top-pred", 1, 1), ("top-pred", 2, 2), ("top-pred", 9, 3), ("top-intuit", 1, 3),
     ("top-intuit", 2, 2), ("pred-only", 2, 1), ("intuit-only", 2, 4)],
)  # fmt: skip
def test_each_variant_combines_the_two_scores_in_its_own_way(strategy, k, expected, monkeypatch):
    """Each code overlaps the seed more than the last and predicts less; 4, less than no change."""
    monkeypatch.setattr(relaxation, "relaxed_scores", lambda _: np.array([4, 3, 2, 0, 1]) / 10)
    counts = [[1, 1, 1, 1, 1], [1, 0, 1, 1, 1], [1, 0, 0, 1, 1], [1, 0, 0, 0, 1], [1, 0, 0, 0, 0]]
    data = data_of(counts, [0, 1, 0, 1, 0])
    engine = engine_on(data, {"c": ["local:0"]}, strategy=strategy, k=k)
    assert engine.view()["proposal"]["code"] == data.codes[expected]


def test_the_next_concept_has_its_turn_after_the_set_number_of_questions():
    data = random_data()
    concepts = {"a": ["local:0"], "b": ["local:1000"]}
    engine = engine_on(data, concepts, strategy="intuit-only", proposals=2)
    assert [answer(engine, "reject")["concept"] for _ in range(4)] == ["a", "a", "b", "b"]
    assert engine.view()["proposal"] is None
    engine.apply({"action": "focus", "concept": "a"})
    assert engine.view()["proposal"]["concept"] == "a"


def test_a_predictive_strategy_refuses_a_cohort_without_an_outcome():
    with pytest.raises(PhenoloopError, match="needs a yes-or-no outcome"):
        engine_on(data_of([[1]]), strategy="top-pred")
