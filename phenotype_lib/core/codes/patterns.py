"""Entries of a code list: exact codes, `*` after a prefix, `?` for one character, and ranges."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile

from phenotype_lib.core.codes.ranges import codes_between, prefixes_between
from phenotype_lib.core.codes.systems import (
    SYSTEMS,
    WHO_ICD10,
    CodeError,
    canonical,
    dotted,
    respelled,
    system_name,
    undotted,
)
from phenotype_lib.core.errors import PhenoloopError

_ICD = ("ICD9CM", "ICD9Proc", "ICD10CM", WHO_ICD10)
_NUMBERED = ("CPT4", "HCPCS")
_RANGE = re.compile(r"([\w.*]+)\s*(?:[-\u2010-\u2015]|\sto\s)\s*(?:\w+:)?([\w.*]+)")
_ANY_ENDING = re.compile(r"(?<=\w)\.?(?:[xX]+|[-%*]|[xX]+\*)$|(?<=\w)\.?[xX]+\.[xX]+$")


@dataclass(frozen=True)
class Expansion:
    codes: tuple[str, ...]
    """The known codes that the entries match, sorted."""
    unmatched: tuple[str, ...]
    """The entries that match none of them."""


def is_pattern(entry: str) -> bool:
    return "*" in entry or "?" in entry


def parse_entry(text: str) -> str:
    """Spell one code or pattern of a user's code list in the standard way.

    >>> parse_entry("icd9cm:2962*"), parse_entry("ICD9CM:30002"), parse_entry("ICD9CM:250.x0")
    ('ICD9CM:296.2*', 'ICD9CM:300.02', 'ICD9CM:250.?0')
    """
    first, *others = parse_entries(text)
    if others:
        raise PhenoloopError(f"{text!r} is a range. Here, give one code or one pattern.")
    return first


def parse_entries(text: str) -> list[str]:
    """The same for an entry that may be a range.

    >>> parse_entries("ICD10CM:I20-I22")
    ['ICD10CM:I20*', 'ICD10CM:I21*', 'ICD10CM:I22*']
    """
    system, colon, code = text.partition(":")
    try:
        if not colon:
            raise CodeError("no system")
        return entries_of(system, code)
    except CodeError as error:
        raise PhenoloopError(
            f"Cannot read the code {text!r}: {error}. Write SYSTEM:code, such as ICD9CM:038.9."
        ) from None


def entries_of(system: str, text: str) -> list[str]:
    """What a code, pattern or range stands for, or a `CodeError`."""
    system, code = system_name(system), text.strip()
    if system in (*_ICD, *_NUMBERED):
        if ends := _RANGE.fullmatch(code):
            return _range(system, *ends.groups())
        code = _with_wildcards(system, code)
    return [_pattern(system, code) if is_pattern(code) else canonical(system, code)]


def _with_wildcards(system: str, code: str) -> str:
    """Papers write x for any character, and no code ends in one.

    Within an ICD-10-CM code X is a real character, and only an x among capitals is a wildcard.
    """
    if system == WHO_ICD10 and re.fullmatch(r"\w{3}X", code):
        return code  # the NHS's padding
    if system == "ICD10CM" and code.endswith("X*"):
        return code
    code = _ANY_ENDING.sub("*", code)
    if system in ("ICD10CM", WHO_ICD10):
        is_padded = len(code.replace(".", "")) == 7  # as in S02.0xxA
        return code.replace("x", "?") if code[:1].isupper() and not is_padded else code
    return re.sub(r"(?<=.)[xX]", "?", code)


def _range(system: str, low: str, high: str) -> list[str]:
    if system in _NUMBERED:
        ends = (canonical(system, end).partition(":")[2] for end in (low, high))
        return [canonical(system, code) for code in codes_between(*ends)]
    if low[0].isalpha() and high[0].isdecimal():  # I60-69
        high = low[0] + high
    shape = "ICD10CM" if system == WHO_ICD10 else system
    low, high = (
        undotted(shape, canonical(shape, _ANY_ENDING.sub("", end)).partition(":")[2])
        for end in (low, high)
    )
    if system == "ICD9CM" and low[0] != high[0] and not (low[0] + high[0]).isdecimal():
        raise CodeError("a range whose ends are of two kinds")
    return [_pattern(system, f"{prefix}*") for prefix in prefixes_between(low, high)]


def _pattern(system: str, code: str) -> str:
    stem = code.removesuffix("*")
    star = code[len(stem) :]
    if "*" in stem:
        raise CodeError("* may only end a prefix")
    if system in SYSTEMS:
        stem = dotted(system, undotted(system, stem.upper()))
        if not re.fullmatch(r"[0-9A-Z?.]*" if system != "LOINC" else r"[0-9A-Z?-]*", stem):
            raise CodeError(f"not a valid {system} pattern")
    return respelled(f"{system}:{stem}{star}")


def expand(entries: Iterable[str], known: Iterable[str]) -> Expansion:
    """Match parsed entries against known codes."""
    ordered = sorted(known)
    found: set[str] = set()
    unmatched = []
    who: dict[str, list[str]] | None = None
    for entry in dict.fromkeys(entries):
        if (today := respelled(entry)).startswith(f"{WHO_ICD10}:"):
            who = _by_spelling_of_today(ordered) if who is None else who
            matches = [code for each in _matches(today, list(who)) for code in who[each]]
        else:
            matches = _matches(entry, ordered)
        found.update(matches)
        if not matches:
            unmatched.append(entry)
    return Expansion(tuple(sorted(found)), tuple(unmatched))


def _by_spelling_of_today(codes: Iterable[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for today, code in sorted((respelled(code), code) for code in codes):
        spellings.setdefault(today, []).append(code)
    return spellings


def _matches(entry: str, ordered: list[str]) -> list[str]:
    prefix = re.split(r"[*?]", entry)[0]
    start = bisect_left(ordered, prefix)
    if prefix == entry:
        return [code for code in ordered[start : start + 1] if code == entry]
    shape = re.compile(re.escape(entry).replace(r"\?", ".").replace(r"\*", ".*"), re.DOTALL)
    nearby = takewhile(lambda code: code.startswith(prefix), islice(ordered, start, None))
    return [code for code in nearby if shape.fullmatch(code)]
