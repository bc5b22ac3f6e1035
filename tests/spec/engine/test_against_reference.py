"""The general engine equals the plain reference on generated criteria of every kind."""

from dataclasses import replace
from random import Random

import numpy as np
import polars as pl
import pytest

from phenotype_lib.criteria import Count, Events
from phenotype_lib.criteria.trees import is_plain
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.day_keys import FAR
from phenotype_lib.engine.episodes import entries, merged, with_exits
from phenotype_lib.engine.matching import Visible
from tests.support import general_reference as reference
from tests.support.completeness import IN_GENERAL, made_in
from tests.support.random_criteria import (
    matcher_of,
    random_criterion,
    random_exit,
    random_index,
    random_people,
)

ANYTHING = Events(("x:*",))
OF_NODES = {
    name for name in IN_GENERAL if "Keys." not in name and not name.startswith(("_", "Cohort"))
}
OF_EPISODES = {name for name in OF_NODES if name.startswith(("Index", "Exit"))}


@pytest.fixture(scope="module")
def world():
    """People, their matcher, and each of their events as an anchor of both kinds."""
    people = random_people(Random(0), 18)
    matcher = matcher_of(people)
    spans = matcher.select(ANYTHING)
    orders = matcher.records.numbers("order", spans.row)
    events = {e.said["order"]: (p, e) for p in people for e in reference.selected(ANYTHING, p)}
    return people, matcher, spans, [events[order] for order in orders]


def test_criteria_of_every_kind(world):
    _, matcher, spans, anchors = world
    random, made, telling = Random(1), set(), 0
    for number in range(400):
        rule, some = random_criterion(random), np.arange(number % 3, len(spans), 3)
        expected = [reference.holds(rule, *anchors[place]) for place in some]
        assert matcher.holds(rule, spans[some]).tolist() == expected, rule
        if len(set(expected)) == 2:
            made, telling = made | made_in(rule), telling + 1
    assert telling > 200
    assert not OF_NODES - OF_EPISODES - made


def test_criteria_that_see_only_up_to_the_index(world):
    _, matcher, spans, anchors = world
    random, some = Random(2), np.arange(0, len(spans), 3)
    members = spans[some]
    visible = Visible(np.full(len(some), -FAR), members.start, members.start)
    for _ in range(200):
        rule = random_criterion(random)
        expected = [
            reference.holds(rule, person, event, (None, event.start), event.start)
            for person, event in (anchors[place] for place in some)
        ]
        assert matcher.holds(rule, members, visible).tolist() == expected, rule


def test_the_array_kernel_agrees_with_both_on_plain_criteria(world):
    people, matcher, spans, anchors = world
    random = Random(3)
    rules = [each for each in (random_criterion(random) for _ in range(900)) if is_plain(each)]
    members = pl.DataFrame({"patient": spans.patient, "index_date": spans.start})
    members = members.with_columns(
        pl.col("index_date").cast(pl.Int32).cast(pl.Date),
        age=pl.Series([_age(*anchor) for anchor in anchors]),
        sex=pl.Series([people[number].sex for number in spans.patient]),
    )
    evaluator = Evaluator({str(n): rule for n, rule in enumerate(rules)}, matcher.code_ids)
    answers = evaluator.holds(matcher.records.events, members).T.tolist()
    assert evaluator.is_plain and sum(isinstance(rule, Count) for rule in rules) > 20
    for rule, answer in zip(rules, answers, strict=True):
        assert answer == [reference.holds(rule, *anchor) for anchor in anchors], rule
        assert answer == matcher.holds(rule, spans).tolist()


def _age(person, event):
    born, today = reference.date_of(person.birth), reference.date_of(event.start)
    return born and today.year - born.year - ((today.month, today.day) < (born.month, born.day))


def test_entries_exits_and_merged_episodes(world):
    people, matcher, spans, anchors = world
    random, made = Random(4), set()
    for _ in range(60):
        index, exit = random_index(random), random_exit(random)
        found = entries(matcher, index)
        expected = {(n, day) for n, p in enumerate(people) for day in reference.entries(index, p)}
        assert set(zip(found.patient, found.start, strict=True)) == expected, index
        ended = with_exits(matcher, spans, exit)
        days = [reference.exit_day(exit, *anchor) for anchor in anchors]
        assert ended.end.tolist() == [day for day in days if day is not None], exit
        firsts, ends = merged(ended, exit.merge_gap or 0)
        for patient in set(ended.patient):
            own, runs = ended[ended.patient == patient], replace(ended[firsts], end=ends)
            runs = runs[runs.patient == patient]
            expected = reference.merged(zip(own.start, own.end, strict=True), exit.merge_gap or 0)
            assert list(zip(runs.start, runs.end, strict=True)) == expected
        made |= made_in([index, exit]) if len(found) else set()
    assert not OF_EPISODES - made
