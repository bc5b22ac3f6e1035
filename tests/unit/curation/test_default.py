"""The default strategy, on cohorts in which one signal alone can find the concept."""

from dataclasses import replace

import numpy as np
import pytest

from phenotype_lib.curation.measures import measure
from phenotype_lib.curation.neighbours import likely_members
from phenotype_lib.curation.simulate import SIMULATED, draw_seeds, simulate
from phenotype_lib.curation.truth import TrueConcept
from tests.support.curation import answer, data_of, dosed_data, engine_on, random_data


def topical(codes=None, patients=3000, **more):
    """Ten conditions of three synonyms that never meet in a patient, and one drug each."""
    random = np.random.default_rng(0)
    has = random.random((patients, 10)) < 0.15
    synonym = random.integers(3, size=has.shape)
    treated = has & (random.random(has.shape) < 0.6)
    counts = np.stack([*(has & (synonym == n) for n in range(3)), treated], axis=2)
    labels = random.random(patients) < 0.2 + 0.4 * has[:, 5]
    codes = codes or [f"{'drug' if n % 4 == 3 else 'dx'}:{1000 * (n * 7 % 40)}" for n in range(40)]
    split = random.choice([0, 0, 0, 1, 2], patients)
    return data_of(counts.reshape(patients, -1), labels, codes=codes, split=split, **more)


def noise(codes, shares=0.1, **more):
    counts = np.random.default_rng(0).random((3000, len(codes))) < shares
    return data_of(counts, codes=codes, **more)


def test_it_finds_synonyms_and_crosses_to_a_drug_without_names_or_hierarchy():
    data = topical()
    engine = engine_on(data, {"c": [data.codes[0]]})
    proposals = [answer(engine, "accept") for _ in range(3)]
    assert {p["code"] for p in proposals} == set(data.codes[1:4])
    (drug,) = (p for p in proposals if p["code"] == data.codes[3])
    assert drug["reason"].startswith("It is often recorded for the same patients as dx:")


def test_a_concept_looks_complete_only_once_its_codes_are_in():
    data = topical()
    engine, said = engine_on(data, {"c": [data.codes[0]]}), []
    for _ in range(6):
        view = engine.view()
        said.append(view["complete"])
        answer(engine, "accept" if view["proposal"]["code"] in data.codes[:4] else "reject")
    assert not any(said[:3])
    assert said[-1]


def test_the_concepts_own_name_and_its_codes_names_lead_to_codes():
    texts = ["Sleeplessness", "Gout", "Asthma", "Chronic insomnia", "Sleeplessness, severe", "Acne"]
    codes = [f"local:{1000 * n}" for n in range(6)]
    engine = engine_on(
        noise(codes, names=dict(zip(codes, texts, strict=True))), {"insomnia": codes[:1]}
    )
    assert {answer(engine, "skip")["reason"] for _ in range(2)} == {
        "Its name has “insomnia”, like the concept's.",
        "Its name shares “sleeplessness” with “Sleeplessness”.",
    }


def test_among_equally_likely_codes_it_asks_for_most_new_patients_first():
    codes = [f"local:{1000 * n}" for n in range(12)]
    parents = {code: "local:A" if n < 4 else f"local:B{n}" for n, code in enumerate(codes)}
    # A code that is commoner than the seed would count as much less likely.
    data = noise(codes, [0.2, 0.01, 0.1, 0.05] + [0.1] * 8, parents=parents)
    engine = engine_on(data, {"c": codes[:1]})
    assert [answer(engine, "accept")["code"] for _ in range(2)] == [codes[2], codes[3]]


@pytest.mark.parametrize("predictive", [1, 2])
def test_among_equal_codes_it_asks_the_predictive_one_first(predictive):
    pattern = np.tile(np.eye(5, 3, dtype=int), (200, 1))
    data = data_of(pattern, pattern[:, [0, predictive]].any(axis=1))
    proposal = engine_on(data, {"c": ["local:0"]}).view()["proposal"]
    assert proposal["code"] == data.codes[predictive]
    assert "predict the outcome" in proposal["reason"]


def test_answers_on_other_concepts_teach_it_whether_this_curator_wants_drugs():
    data = topical()
    seeds = {f"c{n}": [data.codes[4 * n]] for n in range(8)}

    def chance_of_last_drug(action):
        engine = engine_on(data, seeds)
        for n in range(7):
            engine.apply({"action": action, "concept": f"c{n}", "code": data.codes[4 * n + 3]})
        state = engine.session.state
        return engine.session.strategy.acceptance.chances(state, state.concepts["c7"])[31]

    assert chance_of_last_drug("reject") < 0.5 < chance_of_last_drug("accept")


def test_the_threshold_stays_at_1_until_the_curator_accepts_a_better_one():
    engine = engine_on(dosed_data(), {"c": ["local:0"]})
    engine.apply({"action": "accept", "concept": "c", "code": "local:1000"})
    engine.apply({"action": "reject", "concept": "c", "code": "local:2000"})
    view = engine.view()
    assert (view["concepts"][0]["threshold"], view["proposal"]["threshold"]) == (1, 3)
    proposal = answer(engine, "accept")
    concept = engine.view()["concepts"][0]
    assert (concept["threshold"], concept["patients"]) == (3, proposal["patients"])
    assert proposal["lost_patients"] == view["concepts"][0]["patients"] - concept["patients"]


@pytest.mark.parametrize("action", ["reject", "skip", "pin"])
def test_a_threshold_is_not_offered_again(action):
    engine = engine_on(dosed_data(), {"c": ["local:0", "local:1000"]})
    engine.apply({"action": "reject", "concept": "c", "code": "local:2000"})
    engine.apply({"action": action, "concept": "c", "threshold": 1 if action == "pin" else 3})
    assert engine.view()["proposal"] is None


@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_is_offered_where_presence_is_all_that_matters(seed):
    engine = engine_on(random_data(seed, codes=2), {"c": ["local:0", "local:1000"]})
    assert engine.view()["proposal"] is None


def test_proposals_never_see_validation_or_test_patients():
    data = topical()
    held_out = data.split > 0
    counts = data.counts.toarray()
    counts[held_out] = np.random.default_rng(1).permuted(counts[held_out], axis=0)
    labels = np.where(held_out, 1 - data.labels, data.labels)
    other = data_of(counts, labels, codes=data.codes, split=data.split)
    for strategy in ("default", "top-pred"):
        asked = []
        for each in (data, other):
            engine = engine_on(each, {"c": [data.codes[20]]}, strategy=strategy)
            asked.append([(p["code"], p["chance"]) for p in (answer(engine, "skip") for _ in "12")])
        assert asked[0] == asked[1]


def test_rare_codes_are_not_proposed_but_count_once_added():
    data = noise(["local:0", "local:1", "local:2"], [0.1, 0.1, 0.002], min_patients=11)
    engine = engine_on(data, {"c": ["local:0"]})
    assert answer(engine, "reject")["code"] == "local:1"
    assert engine.view()["proposal"] is None
    engine.apply({"action": "add", "concept": "c", "codes": ["local:2"]})
    assert engine.view()["concepts"][0]["patients"] == data.holds([0, 2]).sum()


def test_a_suggested_seed_explains_what_the_concepts_miss():
    data = topical()
    engine = engine_on(data, {"c": data.codes[:4]})
    first = engine.query("seeds", {"limit": 3})[0]
    assert first["code"] in data.codes[20:24]
    assert "more often" in first["reason"]
    engine.apply({"action": "start", "concept": "d", "codes": data.codes[20:24]})
    assert not {s["code"] for s in engine.query("seeds", {"limit": 200})} & set(data.codes[20:24])


def test_without_an_outcome_the_seed_is_the_code_with_most_uncovered_patients():
    engine = engine_on(data_of([[1, 1, 0]] * 5 + [[0, 0, 1]] * 2), {"c": ["local:0"]})
    assert [seed["code"] for seed in engine.query("seeds", {})] == ["local:2000"]
    view = engine.view()
    assert view["auc"] is view["proposal"]["effect"] is view["concepts"][0]["odds_ratio"] is None


def test_likely_members_leave_out_the_listed_and_the_rejected():
    data = topical()
    codes = data.codes
    found = likely_members(data, "c", [codes[0], codes[3], "dx:gone"], [codes[1]], limit=2)
    assert found[0]["code"] == codes[2]
    assert found[0]["chance"] > 5 * found[1]["chance"]
    assert [m["code"] for m in likely_members(data, "c", codes[:1], among=codes[8:9])] == [codes[8]]


def test_a_long_list_is_read_through_a_code_of_each_family():
    codes = [f"local:{1000 * n}" for n in range(600)]
    parents = {code: f"local:F{n // 20}" for n, code in enumerate(codes)}
    listed = [code for n, code in enumerate(codes[:400]) if n % 20]
    found = likely_members(noise(codes, 0.01, parents=parents), "c", listed)
    assert {member["code"] for member in found} == set(codes[:400:20])


TRUTH = [TrueConcept(f"c{n}", tuple(range(4 * n, 4 * n + 4)), (4 * n, 4 * n + 1)) for n in (0, 5)]


def test_the_measures_by_hand():
    data = data_of([[1, 0], [1, 0], [0, 0], [0, 0], [1, 1]], split=[2, 2, 2, 2, 0])
    truth = [TrueConcept("a", (0,), (0,)), TrueConcept("none in test", (1,), (1,))]
    found = np.array([[1, 0], [0, 0], [1, 0], [0, 1], [0, 0]], bool)
    figures = measure(data, truth, found)
    assert (figures["concept_accuracy"], figures["concept_recall"]) == (5 / 8, 1 / 2)
    assert figures["auc"] is None


@pytest.mark.parametrize("strategy", SIMULATED)
def test_every_strategy_is_simulated_from_the_same_seeds(strategy):
    data = topical()
    (run,) = simulate(data, TRUTH, strategy=strategy, proposals=3, restarts=1, seed=4).runs
    curated = [concept.rule.columns for concept in run.concepts.values()]
    assert [columns[0] for columns in curated] == draw_seeds(TRUTH, 4, 0)
    assert run.figures["accepted"] == sum(map(len, curated)) - 2
    assert len(run.curve) == 7
    if strategy == "add-all":
        assert run.figures["accepted"] == run.figures["asked"] > 0
    else:
        assert all(set(c) <= set(true.columns) for c, true in zip(curated, TRUTH, strict=True))


def test_a_simulation_repeats_exactly_and_its_curator_can_err():
    def summary(**options):
        means, _ = simulate(replace(topical(), labels=None), TRUTH, restarts=2, **options).summary()
        return {key: means[key] for key in ("concept_recall", "concept_precision", "accepted")}

    assert summary() == {"concept_recall": 1, "concept_precision": 1, "accepted": 6}
    assert summary(error_rate=0.3) == summary(error_rate=0.3)
    assert summary(error_rate=0.3)["concept_precision"] < 1
