"""Reads the single values of an ATLAS cohort as Circe does. A `ValueError` names a bad one."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from phenotype_lib.criteria import Between
from phenotype_lib.interchange.atlas_keys import NUMBERS, UnsupportedError

_MOST_DAYS = 1_000_000
_BOUNDS = ("lt", "lte", "gt", "gte")
_OPS = (*_BOUNDS, "eq", "!eq", "bt", "!bt")


def an_object(value: object) -> Mapping[str, object]:
    if not isinstance(value, dict):
        raise TypeError
    return value


def objects(value: object) -> list[Mapping[str, object]]:
    if not isinstance(value, list):
        raise TypeError
    return list(map(an_object, value))


def whole(
    said: Mapping[str, object], key: str, default: int | None = None, most: int = _MOST_DAYS
) -> int:
    """Older versions of ATLAS wrote numbers as text."""
    if default is not None and said.get(key) is None:
        return default
    found = re.fullmatch(r"(-?[0-9]{1,19})(\.0*)?", str(said[key]))
    if not found or abs(int(found[1])) > most:
        raise ValueError(f"{key} is not a whole number up to {most:,}")
    return int(found[1])


def flag(said: Mapping[str, object], key: str, *, default: bool = False) -> bool:
    return choice(said, key, ("true", "false"), str(default).lower()) == "true"


def choice(
    said: Mapping[str, object], key: str, among: Collection[str], default: str | None = None
) -> str:
    if default is not None and said.get(key) is None:
        return default
    if (chosen := str(said[key]).lower()) not in among:
        raise ValueError(f"{key} is none of {', '.join(among)}")
    return chosen


def day(text: object) -> date:
    if not (parts := re.fullmatch(r"([1-9][0-9]{3})-([0-9]{1,2})-([0-9]{1,2})", str(text))):
        raise ValueError("a date is not written as YYYY-MM-DD")
    return min(date(*map(int, parts.groups())), date(9999, 12, 30))  # so that it has a next day


def decimals_of(key: str) -> int:
    """To how many Circe writes the bounds of a number."""
    return 4 if key.startswith(("Value", "Range", "Dose")) else 0


def between(key: str, said: Mapping[str, object]) -> Between:
    def bound(end: str) -> float:
        if not re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]*)?(e[-+]?0?[0-9])?", text := str(said[end])):
            raise ValueError(f"the {end} of {key} is not a number")
        if not (decimals_of(key) or float(text).is_integer()):
            raise UnsupportedError(f"a fraction as a bound of {key}")
        return float(Decimal(text).scaleb(4).to_integral_value(ROUND_HALF_UP).scaleb(-4))

    op = choice(said, "Op", _OPS)
    if op in _BOUNDS:
        least, most, above, below = (
            bound("Value") if op == each else None for each in ("gte", "lte", "gt", "lt")
        )
        return Between(NUMBERS[key], least=least, most=most, above=above, below=below)
    most = bound("Extent" if op.endswith("bt") else "Value")
    return Between(NUMBERS[key], bound("Value"), most, outside=op.startswith("!"))


def ends_of(
    said: Mapping[str, object], read: Callable[[Mapping[str, object], str], Any], step: Any
) -> tuple[tuple[Any, Any], bool]:
    """The first and last of a range of whole numbers or days, and whether it is to be left out."""
    op, value = choice(said, "Op", _OPS), read(said, "Value")
    if op not in _BOUNDS:
        return (value, read(said, "Extent") if op.endswith("bt") else value), op.startswith("!")
    value += {"lt": -step, "gt": step}.get(op, step * 0)
    return (None, value) if op.startswith("l") else (value, None), False
