"""Ranges of codes, such as 410-414, as the entries that they stand for."""

import re
from collections.abc import Iterator
from string import ascii_uppercase, digits

from phenotype_lib.core.codes.systems import CodeError

_NUMBERED = re.compile(r"([A-Z]?)(\d{4,5})([A-Z]?)")


def prefixes_between(low: str, high: str) -> list[str]:
    """Prefixes for all that lies from one undotted ICD code to the last code under another.

    >>> prefixes_between("4258", "4270")
    ['4258', '4259', '426', '4270']
    """
    if low[: len(high)] > high:
        raise CodeError("a range that runs backwards")
    return list(_prefixes("", low, high))


def codes_between(low: str, high: str) -> list[str]:
    """For CPT and HCPCS, whose codes are numbered and have none below them.

    >>> codes_between("J0999", "J1001")
    ['J0999', 'J1000', 'J1001']
    """
    first, last = _NUMBERED.fullmatch(low), _NUMBERED.fullmatch(high)
    if not (first and last and first.group(1, 3) == last.group(1, 3)):
        raise CodeError("a range whose ends are of two kinds")
    if low > high:
        raise CodeError("a range that runs backwards")
    numbers = range(int(first[2]), int(last[2]) + 1)
    return [f"{first[1]}{number:0{len(first[2])}}{first[3]}" for number in numbers]


def _prefixes(stem: str, low: str, high: str) -> Iterator[str]:
    """`low` and `high` are what is left of each end; an empty one sets no bound."""
    if not low.strip("0") and not high:
        yield stem
        return
    first, last = low[:1] or "0", high[:1] or max("9", low[:1])
    # Letters are walked only up to an end that has one: C7A is no part of C76-C80.
    for character in digits + ascii_uppercase:
        if first <= character <= last:
            yield from _prefixes(
                stem + character,
                low[1:] if character == first else "",
                high[1:] if character == last else "",
            )
