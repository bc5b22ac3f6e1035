"""Walks and rewrites criteria."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from phenotype_lib.criteria.nodes import Age, Count, Criterion, Group, Sex
from phenotype_lib.criteria.windows import ALWAYS, Days, intersection, is_empty

Tree = TypeVar("Tree", bound=Criterion)


def walk(criterion: Criterion) -> Iterator[Criterion]:
    yield criterion
    for part in criterion.parts if isinstance(criterion, Group) else ():
        yield from walk(part)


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
    if criterion.label or not isinstance(criterion, Group):
        return (criterion.label,) if criterion.label else ()
    return tuple(dict.fromkeys(label for part in criterion.parts for label in labels_in(part)))


def has_window(criterion: Criterion) -> bool:
    return any(days != ALWAYS for _, days in windows_in(criterion))


def has_empty_window(criterion: Criterion) -> bool:
    """A part that can see no day never holds, so that under `none` it excludes nobody."""
    return any(is_empty(days) for _, days in windows_in(criterion))


def attributes_in(criterion: Criterion) -> set[str]:
    """`age` and `sex`, if it asks about them."""
    return {node.kind for node in walk(criterion) if isinstance(node, Age | Sex)}


def rewrite(criterion: Tree, change: Callable[[Any], Any]) -> Tree:
    """Changes each node, a group after its parts."""
    if isinstance(criterion, Group):
        return change(replace(criterion, parts=tuple(rewrite(p, change) for p in criterion.parts)))
    return change(criterion)


def map_codes(criterion: Tree, change: Callable[[tuple[str, ...]], Iterable[str]]) -> Tree:
    return rewrite(
        criterion, lambda n: n.with_codes(change(n.codes)) if isinstance(n, Count) else n
    )


def map_names(criterion: Tree, change: Callable[[str], str]) -> Tree:
    return rewrite(criterion, lambda node: replace(node, name=node.name and change(node.name)))


def within(criterion: Criterion, days: Days) -> Group:
    """The same criterion, blind to events outside `days`."""
    return Group((criterion,), days=days)


def with_default_window(criterion: Criterion, days: Days) -> Criterion:
    """Gives `days` to each count that has no window, of its own or from a group."""
    if isinstance(criterion, Age | Sex) or criterion.days != ALWAYS:
        return criterion
    if isinstance(criterion, Count):
        return replace(criterion, days=days)
    return replace(criterion, parts=tuple(with_default_window(p, days) for p in criterion.parts))
