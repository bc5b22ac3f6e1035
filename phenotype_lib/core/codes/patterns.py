"""Entries of a code list: exact codes, `*` after a prefix, and `?` for one character."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile

from phenotype_lib.core.codes.systems import (
    SYSTEMS,
    CodeError,
    canonical,
    dotted,
    system_name,
    undotted,
)
from phenotype_lib.core.errors import PhenoloopError


@dataclass(frozen=True)
class Expansion:
    codes: tuple[str, ...]
    """The known codes that the entries match, sorted."""
    unmatched: tuple[str, ...]
    """The entries that match none of them."""


def is_pattern(entry: str) -> bool:
    return "*" in entry or "?" in entry


def parse_entry(text: str) -> str:
    """Spell one entry of a user's code list in the standard way.

    >>> parse_entry("icd9cm:2962*"), parse_entry("ICD9CM:30002")
    ('ICD9CM:296.2*', 'ICD9CM:300.02')
    """
    system, colon, code = text.partition(":")
    try:
        if not colon:
            raise CodeError("no system")
        if not is_pattern(code):
            return canonical(system, code)
        return _pattern(system_name(system), code.strip())
    except CodeError as error:
        raise PhenoloopError(
            f"Cannot read the code {text!r}: {error}. Write SYSTEM:code, such as ICD9CM:038.9."
        ) from None


def _pattern(system: str, code: str) -> str:
    stem = code.removesuffix("*")
    star = code[len(stem) :]
    if "*" in stem:
        raise CodeError("* may only end a prefix")
    if system in SYSTEMS:
        stem = dotted(system, undotted(system, stem.upper()))
        if not re.fullmatch(r"[0-9A-Z?.]*" if system != "LOINC" else r"[0-9A-Z?-]*", stem):
            raise CodeError(f"not a valid {system} pattern")
    return f"{system}:{stem}{star}"


def expand(entries: Iterable[str], known: Iterable[str]) -> Expansion:
    """Match parsed entries against known codes."""
    ordered = sorted(known)
    found: set[str] = set()
    unmatched = []
    for entry in dict.fromkeys(entries):
        matches = _matches(entry, ordered)
        found.update(matches)
        if not matches:
            unmatched.append(entry)
    return Expansion(tuple(sorted(found)), tuple(unmatched))


def _matches(entry: str, ordered: list[str]) -> list[str]:
    prefix = re.split(r"[*?]", entry)[0]
    start = bisect_left(ordered, prefix)
    if prefix == entry:
        return [code for code in ordered[start : start + 1] if code == entry]
    shape = re.compile(re.escape(entry).replace(r"\?", ".").replace(r"\*", ".*"), re.DOTALL)
    nearby = takewhile(lambda code: code.startswith(prefix), islice(ordered, start, None))
    return [code for code in nearby if shape.fullmatch(code)]
