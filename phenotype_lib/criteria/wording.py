"""Criteria in words, for attrition tables, pages, cards and exports alike."""

from collections.abc import Iterator
from dataclasses import replace

from phenotype_lib.core.text import counted
from phenotype_lib.criteria.cohorts import CohortDefinition, Exit, Index, Outcome
from phenotype_lib.criteria.event_wording import events_text
from phenotype_lib.criteria.events import Events, Window
from phenotype_lib.criteria.nodes import (
    ALL,
    ANY,
    NONE,
    Age,
    Count,
    Criterion,
    Dates,
    Group,
    Observed,
    Phenotype,
    Sex,
)
from phenotype_lib.criteria.trees import parts_of
from phenotype_lib.criteria.windows import ALWAYS, Days

_NEEDS = {ALL: "all of", ANY: "any of", NONE: "none of"}
_INDEX, _EVENT = "the index", "that event"


def days_text(days: Days) -> str:
    """
    >>> days_text((None, 0)), days_text((1, 365))
    ('up to day 0', 'on days 1 to 365')
    """
    start, end = days
    if start is None:
        return "at any time" if end is None else f"up to day {end}"
    return f"from day {start}" if end is None else f"on days {start} to {end}"


def sentence(criterion: Criterion, codes: str = "", anchor: str = _INDEX) -> str:
    """One line. A part with a name or a label goes by it. `codes` stands for a concept's list.

    >>> depression = Count.of(["ICD9CM:311"], 2, label="depression@1")
    >>> sentence(Group.of(all=[depression], none=[Count.of(["local:x"])], age=(18, None)))
    'depression@1 (on 2 or more days) and none of (local:x) and age 18 or more'
    >>> sentence(Count.of(["ICD9CM:311"], 3, "events"), "any of these codes")
    'any of these codes (3 or more times)'
    """
    if criterion.name:
        return criterion.name
    match criterion:
        case Count():
            return _count(criterion, codes, anchor) + _with(criterion.events)
        case Age(least, most, by_year):
            return f"age {_range(least, most)}{' (by year of birth)' * by_year}"
        case Dates(first, last, on):
            limits = [
                f"on or {side} {day}" for side, day in (("after", first), ("before", last)) if day
            ]
            return f"{anchor} {on}s {' and '.join(limits) or 'on any day'}"
        case Observed(before, after):
            sides = [
                f"{counted(n, 'day')} {side}"
                for n, side in ((before, "before"), (after, "after"))
                if n
            ]
            return (
                f"observed for {' and '.join(sides)} {anchor}" if sides else f"observed at {anchor}"
            )
        case Sex(sex):
            return "female" if sex == "F" else "male"
    parts = [sentence(part, anchor=anchor) for part in criterion.parts]
    text = f"{_needs(criterion)} ({'; '.join(parts)})"
    if criterion.needs == ALL and (criterion.days == ALWAYS or len(parts) == 1):
        text = " and ".join(parts)
    return f"{criterion.label or text}{_window(criterion.days, anchor)}"


def outline(criterion: Criterion | CohortDefinition, anchor: str = _INDEX) -> list[str]:
    """Indented lines, which go into every named part.

    >>> outline(Group.of(any=[Count.of(["local:x"], label="x@1")], days=(-30, 0), sex="F"))
    ['all of, on days -30 to 0:', '  any of:', '    x@1', '  female']
    """
    if isinstance(criterion, CohortDefinition):
        return _cohort_outline(criterion, anchor)
    title = criterion.name or criterion.label
    if not isinstance(criterion, Group):
        named = f"{title}: " if criterion.name else ""
        if not isinstance(criterion, Count) or not (having := criterion.events.having):
            return [named + sentence(replace(criterion, name=""), anchor=anchor)]
        lines = [line for part in having for line in outline(part, _EVENT)]
        return _under(f"{named}{_count(criterion, '', anchor)}, each with", lines)
    lines = [line for part in criterion.parts for line in outline(part, anchor)]
    if criterion.needs != ALL or len(criterion.parts) > 1 or criterion.days != ALWAYS:
        window = f",{_window(criterion.days, anchor)}".rstrip(",")
        lines = _under(f"{_needs(criterion)}{window}", lines)
    return _under(title, lines) if title else lines


def plain_outline(definition: Criterion | CohortDefinition) -> list[str]:
    """For those who do not number days: its windows lie before or after entry.

    >>> plain_outline(replace(Count.of(["local:x"]), days=(-30, 0)))
    ['local:x at most 30 days before entry']
    """
    return outline(definition, "entry")


def _cohort_outline(cohort: CohortDefinition, anchor: str) -> list[str]:
    lines = [f"Index: {index_text(cohort.index)}"]
    if (index := cohort.index) and index.match:
        lines = _under(f"Index: {_entry(index, 'these')}", outline(index.match, anchor))
    observed = Observed(cohort.prior_observation, cohort.required_follow_up)
    include = (observed, *cohort.include) if observed != Observed() else cohort.include
    for title, rules in (
        ("Include if all hold", include),
        ("Exclude if any holds", cohort.exclude),
    ):
        said = [line for rule in rules for line in outline(rule, anchor)]
        lines += _under(title, said) if rules else []
    if cohort.exit:
        lines.append(f"Exit: {exit_text(cohort.exit)}")
    if cohort.outcome:
        lines.append(f"Outcome: {outcome_text(cohort.outcome, anchor)}")
    return lines


def exit_text(exit: Exit) -> str:
    """
    >>> exit_text(Exit("start", 30, merge_gap=None))
    'the earliest of: 30 days after the index; the end of observation'
    """
    days = [f"the next {_events(each)}" for each in exit.censor] + ["the end of observation"]
    if exit.after:
        drugs = " or ".join(map(_events, exit.exposure))
        if exit.exposure_days is not None:
            drugs += f", each taken to last {counted(exit.exposure_days, 'day')}"
        point = {
            "start": _INDEX,
            "end": "the end of the index's event",
            "exposure": f"the end of continuous exposure to {drugs}, with gaps of at most "
            + counted(exit.gap, "day"),
        }[exit.after]
        offset = f"{counted(abs(exit.days), 'day')} {'before' if exit.days < 0 else 'after'} "
        days.insert(0, f"{offset if exit.days else ''}{point}")
    text = f"the earliest of: {'; '.join(days)}" if len(days) > 1 else days[0]
    if cut := exit.within:
        text += f". Only the days from {cut.first or 'the first'} to {cut.last or 'the last'} count"
    if exit.merge_gap is None:
        return text
    near = f"at most {counted(exit.merge_gap, 'day')} apart" if exit.merge_gap else "that overlap"
    return f"{text}. Episodes {near} are one"


def beside_codes(phenotype: Phenotype) -> str:
    """For a place that lists a concept's codes."""
    size = len(phenotype.codes)
    return sentence(phenotype, "its code" if size == 1 else f"any of its {counted(size, 'code')}")


def index_text(index: Index | None) -> str:
    """
    >>> index_text(Index("first", Count.of(["RxNorm:4493"])))
    'the first of RxNorm:4493'
    """
    if index is None:
        return "none"
    if index.match:
        return _entry(index, sentence(index.match))
    if index.pick == "date":
        return "the day of scoring" if index.rolling else str(index.date)
    return f"a date in {index.table.path.name}" if index.table else "a date from a file"


def outcome_text(outcome: Outcome | None, anchor: str = _INDEX) -> str:
    if outcome is None:
        return "none"
    if outcome.horizon:
        return f"time to {_outcome_event(outcome, anchor)}, with the risk by day {outcome.horizon}"
    return _outcome_event(outcome, anchor)


def _outcome_event(outcome: Outcome, anchor: str) -> str:
    what = "death" if outcome.source == "death" else "a label from a file"
    if outcome.match:
        what = sentence(outcome.match)
    elif outcome.table:
        return f"{outcome.table.column or 'the label'} in {outcome.table.path.name}"
    return f"{what}{_window(outcome.days or ALWAYS, anchor)}"


def code_roles(criterion: Criterion) -> dict[str, str]:
    """What each code of a rule does in it: concept by concept, and the exclusions last.

    >>> type_2, type_1 = (Count.of([f"local:{n}"], label=f"type {n}@1") for n in (2, 1))
    >>> code_roles(Group.of(all=[type_2], none=[type_1]))
    {'local:2': 'type 2@1', 'local:1': 'exclusion: type 1@1'}
    """
    roles: dict[str, list[str]] = {}
    counts = sorted(_signed(criterion, excluded=False), key=lambda pair: pair[1])
    for number, (count, excluded) in enumerate(counts if isinstance(criterion, Group) else (), 1):
        name = count.label or f"list {number}"
        for code in count.codes:
            roles.setdefault(code, []).append(f"exclusion: {name}" if excluded else name)
    return {code: "; ".join(dict.fromkeys(each)) for code, each in roles.items()}


def _signed(part: Criterion, *, excluded: bool) -> Iterator[tuple[Count, bool]]:
    """An exclusion from an exclusion counts for the rule."""
    if isinstance(part, Count | Group) and part.most is not None and not part.least:
        excluded = not excluded
    if isinstance(part, Count):
        yield part, excluded
    for inner in parts_of(part):
        yield from _signed(inner, excluded=excluded)


def _under(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)]


def _entry(index: Index, events: str) -> str:
    which = "each" if index.pick == "all" else f"the {index.pick}"
    text = f"{'the end of ' * (index.on == 'end')}{which} of {events}"
    if index.washout:
        text += f", with no other in the {counted(index.washout, 'day')} before"
    if index.pick == "all" and index.keep != "all":
        text += f", keeping the {index.keep} that meets the rules"
    return text


def _count(count: Count, codes: str, anchor: str) -> str:
    if count.events == Events(()) and not (codes or count.label):
        return "nobody" if count.least else "everyone"
    windows = [Window(count.days)] * (count.days != ALWAYS) + list(count.windows)
    ties = [_span(window, anchor) for window in windows]
    ties += [f" in the same visit as {anchor}"] * count.same_visit
    ties += [" in the same observation period"] * count.same_period
    return f"{events_text(count.events, codes or count.label)}{_times(count)}{','.join(ties)}"


def _span(window: Window, anchor: str) -> str:
    start = " ending" if window.on == "end" else ""
    if window.anchor == "end":
        return f"{start} {days_text(window.days)} from the end of {anchor}"
    return start + (_window(window.days, anchor) or " at any time")


def _events(events: Events) -> str:
    return events_text(events) + _with(events)


def _with(events: Events) -> str:
    parts = [sentence(part, anchor=_EVENT) for part in events.having]
    return f", each with ({' and '.join(parts)})" if parts else ""


def _needs(group: Group) -> str:
    return _NEEDS.get(group.needs) or f"{_range(group.least or None, group.most)} of"


def _times(count: Count) -> str:
    if (count.least, count.most) == (1, None):
        return ""
    if count.most == 0:
        return " (never)"
    limits = _range(count.least or None, count.most)
    said = {"days": "on {} days", "events": "{} times", "visits": "in {} visits"}
    return f" ({said.get(count.unit, '{} different codes').format(limits)})"


def _range(least: int | None, most: int | None) -> str:
    if most is None:
        return f"{least or 0} or more"
    return f"at most {most}" if least is None else f"{least} to {most}"


def _window(days: Days, anchor: str = _INDEX) -> str:
    if days == ALWAYS:
        return ""
    return f" {days_text(days)}" if anchor == _INDEX else f" {_from_event(days)} {anchor}"


def _from_event(days: Days) -> str:
    """
    >>> [_from_event(days) for days in ((None, -90), (0, 30), (-7, 7))]
    ['90 or more days before', 'at most 30 days after', 'from 7 days before to 7 days after']
    """
    first, last = days
    if days == (0, 0):
        return "on the day of"
    if last is not None and last <= 0:
        side, least, most = "before", -last, None if first is None else -first
    elif first is not None and first >= 0:
        side, least, most = "after", first, last
    else:
        start = "any time" if first is None else counted(-first, "day")
        end = "any time" if last is None else counted(last, "day")
        return f"from {start} before to {end} after"
    if most is None and least < 2:
        return side if least else f"on or {side} the day of"
    return f"{_range(least or None, most)} days {side}"
