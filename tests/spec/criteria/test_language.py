"""Cohort files and library rules speak one language, with one JSON and one hash."""

import datetime
import json
import pickle
from pathlib import Path

import pytest

from phenotype_lib.core.documents import parse
from phenotype_lib.core.errors import DocumentError, PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.criteria import Age, Count, Group, Index, Outcome, Sex, from_json
from phenotype_lib.criteria.cohort_parser import parse_cohort
from phenotype_lib.criteria.parser import RuleKeys
from phenotype_lib.criteria.wording import outline, sentence

ASTHMA = Count.of(["ICD9CM:493.90"], 2, label="asthma@1")
STEROID = Count.of(["RxNorm:8640"], label="steroid@3")


def rule(document):
    lookup = {"asthma": ASTHMA, "steroid": STEROID}.get
    return parse(RuleKeys, document, lookup=lookup).criterion()


def test_a_bare_name_and_the_concept_key_mean_the_same():
    assert rule({"any": ["asthma", "steroid"]}) == rule(
        {"any": [{"concept": "asthma"}, {"concept": "steroid"}]}
    )


def test_the_hash_of_a_rule_is_the_documented_one():
    expected = {"kind": "rule", "days": [-30, 0], "age": [18, None], "sex": "F"}
    expected |= {"all": [ASTHMA.hash], "any": [], "none": [STEROID.hash]}
    written = {"all": "asthma", "none": "steroid", "days": [-30, 0], "age": [18, None], "sex": "f"}
    assert rule(written).hash == content_hash(expected)
    meaning = {"kind": "concept", "codes": ["ICD9CM:493.90"], "threshold": 2, "unit": "days"}
    assert ASTHMA.hash == content_hash(meaning)


def test_names_and_the_order_of_parts_are_not_in_the_hash():
    named = rule({"any": [{"concept": "asthma", "name": "wheeze"}, "steroid"]})
    assert named.hash == rule({"any": ["steroid", "asthma"]}).hash
    assert named.hash != rule({"all": ["steroid", "asthma"]}).hash


@pytest.mark.parametrize(
    "node",
    [
        ASTHMA,
        Count.of(["local:x*"], 0, "events", most=3, days=(-9, None), name="few"),
        Group.of([ASTHMA], [STEROID], [Group.of(sex="M")], (-5, 0), (1, 9), "F", label="all@1"),
        Group((ASTHMA, STEROID, Age(most=4), Sex("F")), least=2),
        Index("date", date=datetime.date(2020, 2, 29), rolling=True),
        Outcome("codes", (1, 30), ASTHMA, prior="keep", follow_up="period"),
    ],
)
def test_a_node_survives_json_and_pickling(node):
    again = from_json(json.loads(json.dumps(node.to_json())))
    assert again == node == pickle.loads(pickle.dumps(node))
    assert again.to_json() == node.to_json()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Count.of(["local:x"], days=(-30, -300)),
        lambda: Count.of(["local:x"], 0),
        lambda: Count.of(["local:x"], 3, most=2),
        lambda: Count.of(["local:x"], unit="weeks"),
        lambda: Age(65, 18),
        lambda: Sex("X"),
        lambda: Group(()),
        lambda: Group((ASTHMA,), least=2),
        lambda: Index("first"),
        lambda: Outcome("death"),
        lambda: from_json({"kind": "concept", "codes": [], "threshold": 1, "new": 1}),
    ],
)
def test_a_node_that_means_nothing_cannot_be_made(make):
    with pytest.raises(PhenoloopError):
        make()


def test_a_mistake_names_its_key_as_it_was_written():
    document = {"name": "c", "dataset": "d", "include": [{"sex": "F"}, {"any": {"age": [9, 1]}}]}
    with pytest.raises(DocumentError, match=r"^c.yaml: include\[2\].any.age ends before") as error:
        parse_cohort(document, {}.get, Path("c.yaml"))
    assert error.value.key == "include[2].any.age"


def test_a_cohort_keeps_its_rules_with_their_default_window():
    document = {"name": "c", "dataset": "d", "index": {"first": "ICD9CM:311"}, "exclude": "asthma"}
    cohort = parse_cohort(document, {"asthma": ASTHMA}.get)
    assert sentence(cohort.exclude[0]) == "asthma@1 (on 2 or more days) up to day 0"
    assert from_json(cohort.to_json()) == cohort


def test_a_rule_in_words():
    written = rule({"concept": "asthma", "none": {"codes": "local:x", "days": [-9, 0]}, "sex": "M"})
    assert outline(written) == [
        "all of:",
        "  asthma@1 (on 2 or more days)",
        "  none of:",
        "    local:x on days -9 to 0",
        "  male",
    ]
