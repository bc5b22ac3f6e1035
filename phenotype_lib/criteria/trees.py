"""Walks and rewrites criteria."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from phenotype_lib.criteria.events import NUMBERS, Events
from phenotype_lib.criteria.nodes import ALL, ANY, UNITS, Age, Count, Criterion, Dates, Group, Sex
from phenotype_lib.criteria.windows import ALWAYS, Days, intersection, is_empty

Tree = TypeVar("Tree", bound=Criterion)


def walk(criterion: Criterion) -> Iterator[Criterion]:
    """Every node, those that hang on another's events included."""
    yield criterion
    for part in parts_of(criterion):
        yield from walk(part)


def parts_of(criterion: Criterion) -> tuple[Criterion, ...]:
    if isinstance(criterion, Count):
        return criterion.events.having
    return criterion.parts if isinstance(criterion, Group) else ()


def windows_in(criterion: Criterion, days: Days = ALWAYS) -> Iterator[tuple[Count, Days]]:
    """Each count, with the days that it and the groups around it have in common."""
    if isinstance(criterion, Count):
        yield criterion, intersection(criterion.days, days)
    elif isinstance(criterion, Group):
        for part in criterion.parts:
            yield from windows_in(part, intersection(criterion.days, days))


def counts_in(criterion: Criterion) -> list[Count]:
    return [node for node in walk(criterion) if isinstance(node, Count)]


def labels_in(criterion: Criterion) -> tuple[str, ...]:
    """The library versions that it names itself."""
    own = [criterion.label] if criterion.label else []
    parts = () if own and isinstance(criterion, Group) else parts_of(criterion)
    return tuple(dict.fromkeys([*own, *(label for part in parts for label in labels_in(part))]))


def has_window(criterion: Criterion) -> bool:
    return any(days != ALWAYS for _, days in windows_in(criterion))


def has_empty_window(criterion: Criterion) -> bool:
    """A part that can see no day never holds, so that under `none` it excludes nobody."""
    return any(is_empty(days) for _, days in windows_in(criterion))


def columns_in(criterion: Criterion) -> set[str]:
    """What it reads of events besides their code, day and count."""
    columns: set[str] = set()
    for node in walk(criterion):
        if isinstance(node, Count):
            columns.update(c for f in node.events.where for c in NUMBERS.get(f.field, [f.field]))
            columns.update("unit" for test in node.events.where if getattr(test, "unit", None))
            columns.update(["visit"] if node.same_visit or node.unit == "visits" else [])
            columns.update(["end"] if any("end" in (w.anchor, w.on) for w in node.windows) else [])
        elif isinstance(node, Dates) and node.on == "end":
            columns.add("end")
    return columns


def reads_anchor_end(criterion: Criterion) -> bool:
    """Whether it goes by the end of the index's event, or of the event that it hangs on."""
    if isinstance(criterion, Count):
        return any(window.anchor == "end" for window in criterion.windows)
    is_end = isinstance(criterion, Dates) and criterion.on == "end"
    return is_end or any(map(reads_anchor_end, parts_of(criterion)))


def reads_own_end(count: Count) -> bool:
    """Whether it goes by when its events end."""
    return needs_end(count.events) or any(window.on == "end" for window in count.windows)


def needs_end(events: Events) -> bool:
    """Whether an event must have ended before one can tell that it is among them."""
    has_length = any(test.field == "length" for test in events.where)
    return has_length or any(map(reads_anchor_end, events.having))


def is_plain(criterion: Criterion) -> bool:
    """Whether it asks only for counts of codes in windows, for age and for sex."""
    match criterion:
        case Count(events=events):
            filtered = events.where or events.having or events.first_ever or events.any_code
            tied = criterion.windows or criterion.same_visit or criterion.same_period
            return not (filtered or tied) and criterion.unit in UNITS
        case Group():
            return all(map(is_plain, criterion.parts))
    return isinstance(criterion, Sex) or (isinstance(criterion, Age) and not criterion.by_year)


def asked_for(criterion: Criterion) -> Iterator[Events]:
    """The events that a rule needs some of. It can only come to hold on a day with one."""
    if isinstance(criterion, Count) and criterion.least:
        yield criterion.events
    elif isinstance(criterion, Group) and (criterion.least or criterion.needs == ALL):
        for part in criterion.parts:
            yield from asked_for(part)


def is_any_event(criterion: Criterion) -> bool:
    """Whether each of the events that it asks for makes it hold."""
    if isinstance(criterion, Group) and criterion.days == ALWAYS:
        is_choice = criterion.needs == ANY or (criterion.needs == ALL and len(criterion.parts) == 1)
        return is_choice and all(map(is_any_event, criterion.parts))
    if not isinstance(criterion, Count) or criterion.unit == "visits":  # an event may have none
        return False
    return criterion == Count(criterion.events, unit=criterion.unit)


def attributes_in(criterion: Criterion) -> set[str]:
    """`age` and `sex`, if it asks about them."""
    return {node.kind for node in walk(criterion) if isinstance(node, Age | Sex)}


def rewrite(criterion: Tree, change: Callable[[Any], Any]) -> Tree:
    """Changes each node, a group after its parts."""
    if isinstance(criterion, Group):
        return change(replace(criterion, parts=tuple(rewrite(p, change) for p in criterion.parts)))
    if isinstance(criterion, Count) and (having := criterion.events.having):
        events = replace(criterion.events, having=tuple(rewrite(p, change) for p in having))
        return change(replace(criterion, events=events))
    return change(criterion)


def map_codes(criterion: Tree, change: Callable[[tuple[str, ...]], Iterable[str]]) -> Tree:
    """Changes every list of codes, those that events must lack or come from included."""

    def changed(node: Criterion) -> Criterion:
        if not isinstance(node, Count):
            return node
        given = {key: getattr(node.events, key) for key in ("codes", "without", "source")}
        lists: Any = {key: tuple(change(codes)) for key, codes in given.items() if codes}
        return replace(node, events=replace(node.events, **lists))

    return rewrite(criterion, changed)


def map_names(criterion: Tree, change: Callable[[str], str]) -> Tree:
    return rewrite(criterion, lambda node: replace(node, name=node.name and change(node.name)))


def within(criterion: Criterion, days: Days) -> Group:
    """The same criterion, blind to events outside `days`."""
    return Group((criterion,), days=days)


def with_default_window(criterion: Criterion, days: Days) -> Criterion:
    """Gives `days` to each count that has no window, of its own or from a group."""
    if not isinstance(criterion, Count | Group) or criterion.days != ALWAYS:
        return criterion
    if isinstance(criterion, Count):
        return criterion if criterion.windows else replace(criterion, days=days)
    return replace(criterion, parts=tuple(with_default_window(p, days) for p in criterion.parts))
