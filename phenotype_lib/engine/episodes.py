"""When patients enter a cohort, when they leave it, and which of their episodes are one."""

from dataclasses import replace
from functools import partial

import numpy as np

from phenotype_lib.criteria import Events, Exit, Group, Index, counts_in
from phenotype_lib.criteria.trees import asked_for, is_any_event, reads_own_end, with_default_window
from phenotype_lib.criteria.windows import UP_TO_INDEX
from phenotype_lib.engine.as_of import ends_known_on
from phenotype_lib.engine.day_keys import FAR, keys_of
from phenotype_lib.engine.matching import Matcher
from phenotype_lib.engine.records import Spans
from phenotype_lib.engine.timeline import Integers


def repeats(index: Index | None) -> bool:
    """Whether a patient can have several episodes."""
    if index is None or index.keep != "all":
        return False
    return (index.table.keep if index.table else index.pick) == "all"


def entries(matcher: Matcher, index: Index, *, allow_future: bool = True) -> Spans:
    """The events that an index by `match` picks, by patient and day."""
    assert index.match
    select = matcher.select if allow_future else partial(_known_at, matcher, index.on)
    found = Spans.joined([select(events) for events in asked_for(index.match)])
    if not is_any_event(index.match):
        visible = None if allow_future else ends_known_on(getattr(found, index.on))
        found = found[matcher.holds(with_default_window(index.match, UP_TO_INDEX), found, visible)]
    if index.on == "end":
        found = found[found.end < FAR].at_end()
    if index.washout:
        earlier = np.searchsorted(found.keys, keys_of(found.patient, found.start - index.washout))
        found = found[found.keys.take(earlier) == found.keys]
    return found if index.pick == "all" else found[matcher.pick(found, index.pick)]


def _known_at(matcher: Matcher, on: str, events: Events) -> Spans:
    """What hangs on an event sees no end after the day on which that would be the index."""
    if not any(reads_own_end(count) for part in events.having for count in counts_in(part)):
        return matcher.select(events)
    found = matcher.candidates(events)
    return found[matcher.holds(Group(events.having), found, ends_known_on(getattr(found, on)))]


def with_exits(matcher: Matcher, members: Spans, exit: Exit) -> Spans:
    """Each ends on its exit date. One whose exit would come before its start is left out."""
    observed = matcher.records.period_of(members)[1]
    last = observed
    if exit.after == "exposure":
        spell = _exposure_ends(matcher, members, exit)
        last = np.where(spell < members.start, observed, np.minimum(spell, observed))
    elif exit.after:
        last = np.minimum(getattr(members, exit.after) + exit.days, observed)
    last = np.where(last < members.start, FAR, last)
    for events in exit.censor:
        day = _next_start(matcher.select(events), members)
        last = np.where(day <= observed, np.minimum(last, day), last)
    return replace(members, end=last.astype(np.int32))[last < FAR]


def merged(spans: Spans, gap: int) -> tuple[Integers, Integers]:
    """The place of each run's first span, and the run's last day. `spans` are sorted.

    >>> spans = Spans(*map(np.array, ([7, 7, 7, 8], [1, 2, 9, 9], [6, 3, 9, 9], [-1] * 4)))
    >>> [part.tolist() for part in merged(spans, 2)]
    [[0, 2, 3], [6, 9, 9]]
    """
    if not len(spans):
        return spans.row, spans.end
    reach = np.maximum.accumulate(keys_of(spans.patient, spans.end + gap))
    firsts = np.flatnonzero(np.append(True, spans.keys[1:] > reach[:-1]))
    return firsts, np.maximum.reduceat(spans.end, firsts)


def _next_start(events: Spans, members: Spans) -> Integers:
    if not len(events):
        return np.full(len(members), FAR)
    place = np.searchsorted(events.keys, members.keys)
    same = (place < len(events)) & (events.patient.take(place, mode="clip") == members.patient)
    return np.where(same, events.start.take(place, mode="clip"), FAR)


def _exposure_ends(matcher: Matcher, members: Spans, exit: Exit) -> Integers:
    """Of the spell of exposure in which each starts. The days after a spell lengthen it."""
    exposures = Spans.joined([matcher.select(events) for events in exit.exposure])
    if not len(exposures):
        return np.full(len(members), FAR)
    if exit.exposure_days is not None:
        exposures = replace(exposures, end=exposures.start + exit.exposure_days)
    firsts, ends = merged(exposures, exit.gap + exit.days)
    spell = np.searchsorted(exposures.keys.take(firsts), members.keys, "right") - 1
    same = (spell >= 0) & (exposures.patient.take(firsts.take(spell)) == members.patient)
    return np.where(same, ends.take(spell) + exit.days, FAR)
