"""Keeps a cohort's index, rules and features from seeing the future.

What counts from the index may not name a later day, and is refused. What hangs on an earlier
event is given the window that ends at the index.
"""

import math
from dataclasses import replace

from phenotype_lib.core.documents import MistakeError
from phenotype_lib.criteria.cohorts import CohortDefinition
from phenotype_lib.criteria.events import Window
from phenotype_lib.criteria.nodes import Count, Criterion, Group, Observed
from phenotype_lib.criteria.trees import (
    Tree,
    is_any_event,
    parts_of,
    reads_anchor_end,
    reads_own_end,
    windows_in,
    with_default_window,
    within,
)
from phenotype_lib.criteria.windows import (
    ALWAYS,
    UP_TO_INDEX,
    Days,
    intersection,
    is_empty,
    looks_ahead,
)
from phenotype_lib.criteria.wording import days_text

_ALLOW = "or set `allow_future: true`."
_WINDOW = f"looks past the index. End its window at day 0, {_ALLOW}"
_END = (
    "goes by the end of the index's event, which may lie after the index. Put the index there "
    f"with `at: end`, {_ALLOW}"
)
_OBSERVED = f"asks for observation after the index. Use `required_follow_up`, {_ALLOW}"


def without_leaks(cohort: CohortDefinition) -> CohortDefinition:
    """Raises a `MistakeError` at the key that would leak."""
    _check_features(cohort)
    if cohort.allow_future or not (index := cohort.index):
        return cohort
    has_ended = index.on == "end" or not index.match
    if index.match:
        match = _entry(index.match, has_ended=has_ended)
        if not is_any_event(match):
            looking_back = with_default_window(match, UP_TO_INDEX)
            checked = _rule(looking_back, "index", has_ended=has_ended)
            match = checked if isinstance(checked, Group) and checked != looking_back else match
        index = replace(index, match=match)
    include, exclude = (
        tuple(_rule(each, key, n, has_ended=has_ended) for n, each in enumerate(rules))
        for key, rules in (("include", cohort.include), ("exclude", cohort.exclude))
    )
    return replace(cohort, index=index, include=include, exclude=exclude)


def sees_future(cohort: CohortDefinition) -> bool:
    """Whether its index or its rules need `allow_future` to mean what they do."""
    strict = replace(cohort, allow_future=False, outcome=None)
    try:
        return without_leaks(strict) != strict
    except MistakeError:
        return True


def _check_features(cohort: CohortDefinition) -> None:
    window, features = cohort.outcome and cohort.outcome.days, ("features", "days")
    if window and not is_empty(intersection(window, cohort.days)):
        raise MistakeError(
            f"({days_text(cohort.days)}) overlaps outcome.days ({days_text(window)}), so the "
            "features would hold the answer. End them before the outcome's window starts.",
            *features,
        )
    if window and is_empty((cohort.days[0], window[1])):
        problem = "comes after outcome.days. End it before the outcome's window starts."
        raise MistakeError(problem, *features)
    if cohort.outcome and not (window or cohort.allow_future) and looks_ahead(cohort.days):
        raise MistakeError(_WINDOW, *features)


def _rule(rule: Criterion, *key: str | int, has_ended: bool) -> Criterion:
    if reads_anchor_end(rule) and not has_ended:
        raise MistakeError(_END, *key)
    if any(_names_later_day(*each) for each in windows_in(rule)):
        raise MistakeError(_WINDOW, *key)
    if _observes_ahead(rule, 0):
        raise MistakeError(_OBSERVED, *key)
    if not _may_pass(rule, 0):
        return rule
    return replace(within(replace(rule, name=""), UP_TO_INDEX), name=rule.name)


def _entry(match: Tree, *, has_ended: bool) -> Tree:
    """Any of its events may be the index, so what hangs on one is held to a rule's limits."""
    if isinstance(match, Group):
        match = replace(match, parts=tuple(_entry(p, has_ended=has_ended) for p in match.parts))
    elif isinstance(match, Count):
        if reads_own_end(match) and not has_ended:
            raise MistakeError(_END, "index")
        having = tuple(_hanging(part, has_ended=has_ended) for part in match.events.having)
        match = replace(match, events=replace(match.events, having=having))
    return match


def _hanging(part: Criterion, *, has_ended: bool) -> Criterion:
    """Where the index is an event's end, what hangs on the event may reach that far."""
    if has_ended and isinstance(part, Count) and not (parts_of(part) or reads_own_end(part)):
        ends = [w.days[1] for w in part.windows if (w.anchor, w.on) == ("end", "start")]
        if any(day is not None and day <= 0 for day in ends):
            return part
        if part.days == ALWAYS and not part.windows:
            return replace(part, windows=(Window(UP_TO_INDEX, "end"),))
    return _rule(part, "index", has_ended=has_ended)


def _names_later_day(count: Count, days: Days) -> bool:
    named = (day for window in count.windows for day in window.days if day is not None)
    return (days != ALWAYS and looks_ahead(days)) or max(named, default=0) > 0


def _observes_ahead(part: Criterion, day: float) -> bool:
    """`day` is the latest on which the event that `part` hangs on can start."""
    if isinstance(part, Count):
        is_period = part.events.domain == "observation_period"
        if is_period and (reads_own_end(part) or part.events.ends_on):
            return True
        day = min(0, day + _last(part.days))
    after = part.after if isinstance(part, Observed) else 0
    return day + after > 0 or any(_observes_ahead(each, day) for each in parts_of(part))


def _may_pass(part: Criterion, day: float) -> bool:
    """Whether it can see past the index, from an event that starts by `day`."""
    if not isinstance(part, Count | Group):
        return False
    reach = day + _last(part.days)
    if isinstance(part, Group):
        return reach > 0 and any(_may_pass(each, day) for each in part.parts)
    return reach > 0 or reads_own_end(part) or any(_may_pass(p, reach) for p in parts_of(part))


def _last(days: Days) -> float:
    return math.inf if days[1] is None else days[1]
