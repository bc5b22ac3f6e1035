"""`apply`, `explain` and `score_events` equal a plain reference on generated cohorts."""

import math
from contextlib import suppress
from random import Random

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.models.model import Input
from phenotype_lib.scoring import apply, explain, score_events
from tests.support.cohorts import make_cohort
from tests.support.completeness import IN_RULES, made_in
from tests.support.models import released_model, written
from tests.support.reference import (
    CODES,
    SPAN,
    date_of,
    parsed_rule,
    random_rule,
    random_spec,
    random_world,
    reference_cohort,
    store_library,
    store_world,
)

# These worlds are too small and too random for a volume to mean anything.
ANYTHING = ["ICD9CM", "RxNorm", "local", "age", "sex", "recent"]
INDEX_KINDS = ("none", "first", "last", "date", "rolling")


def random_inputs(random, keys):
    inputs = [
        Input("concept", name, random.uniform(-2, 2), k.criterion()) for name, k in keys.items()
    ]
    inputs += [Input("code", code, random.uniform(-1, 1)) for code in random.sample(CODES, 2)]
    inputs += [
        Input("covariate", "age", 0.3, typical=20),
        Input("covariate", "sex", -1, typical=0.6),
    ]
    random.shuffle(inputs)
    return inputs


def value_of(each, member, rules):
    if each.kind == "concept":
        return member.meets(rules[each.name])
    if each.kind == "code":
        return each.name in member.counts
    if each.name == "age":
        return 0 if member.age is None else (member.age - 20) / 10
    return {"F": 1, "M": 0, None: 0.6}[member.sex]


def probability_of(inputs, member, rules):
    return 1 / (
        1 + math.exp(1 - sum(each.weight * value_of(each, member, rules) for each in inputs))
    )


def request_of(world):
    events = [
        (key, date_of(day), *code.split(":"), count)
        for key, patient in world.items()
        for day, code, count in patient.events
    ]
    people = [(key, date_of(p.birth), p.sex, date_of(p.death)) for key, p in world.items()]
    return {
        "events": pl.DataFrame(
            events, ["patient_id", "date", "system", "code", "count"], orient="row"
        ),
        "patients": pl.DataFrame(
            people, ["patient_id", "birth_date", "sex", "death_date"], orient="row"
        ),
    }


def index_kind(spec):
    index = spec.get("index", {"none": True})
    return "rolling" if index.get("rolling") else next(iter(index))


def drawn_cohort(workspace, random, kind):
    for _ in range(300):
        if index_kind(spec := random_spec(random)) == kind:
            with suppress(PhenoloopError):  # empty, or of one class
                return spec, make_cohort(workspace, **spec)
    pytest.fail(f"No cohort with the index {kind} was made.")


def cases(workspace, random, world):
    for kind in INDEX_KINDS:
        spec, cohort = drawn_cohort(workspace, random, kind)
        rules = {f"c{n}": random_rule(random, "index" in spec) for n in range(25)}
        keys = {name: parsed_rule(workspace, rule) for name, rule in rules.items()}
        inputs = random_inputs(random, keys)
        released_model(workspace, cohort, inputs)
        for as_of in (None, random.choice([15, 25, SPAN])):
            yield spec, rules, inputs, as_of, reference_cohort(world, spec, as_of)


@pytest.mark.parametrize("seed", range(4))
def test_three_ways_of_scoring_equal_the_reference(workspace, tmp_path, seed):
    random = Random(seed)
    world = random_world(random)
    for patient in world.values():  # no index before a birth
        patient.birth = patient.birth and min(patient.birth, 0)
    store_world(workspace, world, shards=1 + seed % 3)
    store_library(workspace)
    made, compared = set(), 0
    for spec, rules, inputs, as_of, members in cases(workspace, random, world):
        options = {"as_of": date_of(as_of), "allow_missing": ANYTHING}
        apply(workspace, cohort="psych", out=tmp_path, **options)
        rows = {row["patient_id"]: row for row in written(tmp_path).iter_rows(named=True)}
        assert rows.keys() == members.keys()
        concepts = [each for each in inputs if each.kind == "concept"]
        for key, member in members.items():
            assert [rows[key][c.name] for c in concepts] == [
                value_of(c, member, rules) for c in concepts
            ]
            assert rows[key]["probability"] == pytest.approx(probability_of(inputs, member, rules))

        for key in list(members)[:2]:
            check_reasons(explain(workspace, cohort="psych", patient_id=key, **options), rows[key])
        request = request_of(world)
        if as_of is None and index_kind(spec) == "rolling":  # it asks for its day
            request["patients"] = request["patients"].with_columns(index_date=spec["index"]["date"])
        answer = score_events(workspace, model="psych", **request, **options)
        results = {result["patient_id"]: result for result in answer["results"]}
        assert len(results) + len(answer["unscored"]) == len(world)
        for key, member in members.items():
            check_reasons(results[key], rows[key])
            assert str(results[key]["index_date"]) == str(date_of(member.index))
        compared += len(members)
        if members:
            keys = [parsed_rule(workspace, rule) for rule in rules.values()]
            made |= made_in([*keys, *(each.phenotype for each in concepts)])
    assert compared > 50
    assert not IN_RULES - made


def check_reasons(result, row):
    assert result["probability"] == row["probability"]
    assert result["features"].items() <= row.items()
    assert sum(reason["contribution"] for reason in result["reasons"]) - 1 == pytest.approx(
        result["score"]
    )
