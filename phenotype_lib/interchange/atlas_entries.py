"""Restates a cohort's index and rules as the entry events, limits and rules that Circe has."""

from dataclasses import replace
from typing import NamedTuple

from phenotype_lib.criteria import (
    CohortDefinition,
    Count,
    Criterion,
    Days,
    Events,
    Group,
    Observed,
    Window,
)
from phenotype_lib.criteria.nodes import NONE
from phenotype_lib.criteria.trees import asked_for, is_any_event, rewrite, with_default_window
from phenotype_lib.criteria.windows import UP_TO_INDEX
from phenotype_lib.interchange.atlas_keys import UnsupportedError


class Restated(NamedTuple):
    """In the order in which Circe applies them."""

    entries: list[Events]
    observed: Observed
    pick: str
    rules: list[Criterion]
    keep: str


def restated(cohort: CohortDefinition) -> Restated:
    index = cohort.index
    if not (index and index.match and index.on == "start"):
        raise UnsupportedError("an index that is not the start of an event")
    match: Criterion = index.match
    rules = [*cohort.include, *(Group((each,), *NONE) for each in cohort.exclude)]
    if not cohort.allow_future:
        match, *rules = (rewrite(each, _once_ended) for each in (match, *rules))
    entries, own = _entries(match)
    # Circe picks among observed events alone. Where ours picks among all, a rule has to.
    pick, own = (index.pick, own) if own else ("all", Observed())
    observed = Observed(
        max(own.before, cohort.prior_observation), max(own.after, cohort.required_follow_up)
    )
    if (pick != "all" and observed != own) or (index.keep != "all" and cohort.required_follow_up):
        raise UnsupportedError("days of observation that are asked of an entry once it is chosen")
    if index.washout:
        alone = _none_of(entries, (-index.washout, -1))
        if index.pick == "last":  # an event that is washed out cannot be the last
            entries = [replace(each, having=(*each.having, alone)) for each in entries]
        else:
            rules.append(alone)
    if pick != index.pick:
        rules.append(_none_of(entries, (None, -1) if index.pick == "first" else (1, None)))
    return Restated(entries, observed, pick, rules, index.keep)


def _entries(match: Criterion) -> tuple[list[Events], Observed | None]:
    """The entry events and, taken out of them, the observation that each of them asks for."""
    entries = list(asked_for(match))
    if not is_any_event(match):
        rule = with_default_window(match, UP_TO_INDEX)
        entries = [replace(each, having=(*each.having, rule)) for each in entries]
    firsts = {each.having[0] if each.having else None for each in entries}
    if len(firsts) > 1 or not isinstance(observed := firsts.pop(), Observed):
        return entries, None
    return [replace(each, having=each.having[1:]) for each in entries], observed


def _once_ended(node: Criterion) -> Criterion:
    """An event that goes on at the index has no length yet, but Circe would see it."""
    if isinstance(node, Count) and any(test.field == "length" for test in node.events.where):
        return replace(node, windows=(*node.windows, Window(UP_TO_INDEX, on="end")))
    return node


def _none_of(entries: list[Events], days: Days) -> Group:
    return Group(tuple(Count(events, days=days) for events in entries), *NONE)
