"""Says by type which numbers of a record are counts of people or of their events.

Manifests, reports and views are `TypedDict`s. Each whole number in one is `Counted` or `Number`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache, lru_cache
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from typing_extensions import is_typeddict


class _Gated:
    def __get_pydantic_core_schema__(self, source: type, handler: Any) -> object:
        """The OpenAPI document says that the gate may hide it."""
        return {"type": "nullable", "schema": handler(source)}


_GATED, _ESTIMATE, _UNGATED = _Gated(), _Gated(), "not a count"

Counted = Annotated[int, _GATED]
"""Patients, episodes, events, rows or charts: whatever could tell of a few people."""
Number = Annotated[int, _UNGATED]
"""A version, a threshold, a day, a number of codes."""
Estimate = Annotated[float, _ESTIMATE]
"""An odds ratio or a weight. The gate withholds it when it hides a count of the same record."""
Episodes = Annotated[int, _GATED, _ESTIMATE]
"""Many may be a few patients', so it is withheld with any hidden count of the same record."""
Countless = Annotated[dict[str, object], _UNGATED]
"""JSON of another's making, such as a definition or a decision, that holds no count."""


@cache
def is_ungated(shapes: tuple[Any, ...]) -> bool:
    """Whether all that a value may be is declared to be no count."""
    options = _options(shapes)
    declared = any(each in (float, _UNGATED) or get_origin(each) is Literal for each in options)
    return declared and _GATED not in options


def is_countless(shapes: tuple[Any, ...]) -> bool:
    return dict[str, object] in _options(shapes) and is_ungated(shapes)


@lru_cache(maxsize=4096)
def inner_shapes(shapes: tuple[Any, ...], key: str | None) -> tuple[Any, ...]:
    """What a record may hold under a key or, with None, what a list may hold."""
    found = []
    for shape in _options(shapes):
        if _is_record(shape):
            found += [hint for name, hint in _fields(shape).items() if name == key]
        elif held := get_args(shape):
            found += held[1:] if get_origin(shape) in (dict, Mapping) else held
    return tuple(found)


@cache
def estimate_keys(shapes: tuple[Any, ...]) -> set[str]:
    fields = (each for shape in filter(_is_record, _options(shapes)) for each in _fields(shape))
    return {key for key in fields if _ESTIMATE in _options(inner_shapes(shapes, key))}


def bare_numbers(shape: Any, path: str = "", seen: tuple[Any, ...] = ()) -> Iterator[str]:
    """The places in a type where a count could stand undeclared.

    >>> list(bare_numbers(dict[str, list[int]])), list(bare_numbers(list[Counted | None]))
    (['[][]'], [])
    """
    if get_origin(shape) is Annotated and {_GATED, _UNGATED} & {*shape.__metadata__}:
        return
    if shape in (int, Any, dict, list, object):
        yield path
    elif _is_record(shape) and shape not in seen:
        for name, hint in _fields(shape).items():
            yield from bare_numbers(hint, f"{path}.{name}", (*seen, shape))
    elif (origin := get_origin(shape)) not in (None, Literal):
        inner = path if origin in _WRAPPERS else f"{path}[]"
        for held in get_args(shape):
            yield from bare_numbers(held, inner, seen)


_WRAPPERS = (Annotated, NotRequired, Required, Union, UnionType)


def _is_record(shape: Any) -> bool:
    return is_typeddict(shape) or is_dataclass(shape)


@cache
def _fields(record: Any) -> dict[str, Any]:
    return get_type_hints(record, include_extras=True)


@cache
def _options(shapes: tuple[Any, ...]) -> tuple[Any, ...]:
    """The types and marks that stand inside unions and annotations."""
    nested = (_options(get_args(s)) if get_origin(s) in _WRAPPERS else (s,) for s in shapes)
    return tuple(option for options in nested for option in options)
