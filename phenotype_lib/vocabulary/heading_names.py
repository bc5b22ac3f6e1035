"""A name for a heading that no file names, from those of the codes below it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

_SHARE = 0.75  # families end in an "other" or "unspecified" code that is worded differently
_LONGEST = 12
_PCS = "ICD10PCS-group:"
_FILLER = frozenset(
    "a and as by due for from in not of on or other specified the to type unspecified with "  # noqa: SIM905
    "without".split()
)


def shared_phrase(names: Sequence[str]) -> str:
    """The longest run of words that most of the names hold, preferring one that opens them.

    >>> shared_phrase(["Left heart failure", "Systolic heart failure, acute"])
    'Heart failure'
    """
    if len(names) == 1:
        return names[0]
    held: Counter[tuple[str, ...]] = Counter()
    opening: Counter[tuple[str, ...]] = Counter()
    for name in names:
        # Only the first clause: later ones give qualifiers such as "initial encounter".
        words = tuple(re.findall(r"[\w'-]+", name.lower().partition(",")[0]))
        phrases = _phrases(words)
        held.update(phrases)
        opening.update(phrase for phrase in phrases if words[: len(phrase)] == phrase)
    for uses in (opening, held):
        if shared := [phrase for phrase, count in uses.items() if count >= _SHARE * len(names)]:
            return " ".join(max(shared, key=lambda phrase: (len(phrase), phrase))).capitalize()
    return ""


def _phrases(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    ends = [n for n, word in enumerate(words) if word not in _FILLER]
    return {words[a : b + 1] for a in ends for b in ends if a <= b < a + _LONGEST}


def with_derived_names(codes: pl.DataFrame, given: Mapping[str, str]) -> pl.DataFrame:
    """Name each heading that has no name: as given, or else after the codes below it."""
    names = dict(codes.select("code", "name").drop_nulls().iter_rows())
    below: defaultdict[str, list[str]] = defaultdict(list)
    for code, parent in codes.select("code", "parent").drop_nulls().iter_rows():
        below[parent].append(code)
    for code in sorted(below.keys() - names.keys(), key=len, reverse=True):  # the lowest first
        members = [names[member] for member in below[code]]
        names[code] = given.get(code) or _derived(code, members, given)
    tops = pl.DataFrame({"code": list(below.keys() - set(codes["code"]))}, {"code": pl.String})
    codes = pl.concat([codes, tops], how="diagonal").sort("code")
    return codes.with_columns(name=pl.Series([names.get(code) for code in codes["code"]]))


def _derived(code: str, members: Sequence[str], given: Mapping[str, str]) -> str:
    if not code.startswith(_PCS):
        phrase = shared_phrase(members)
        return phrase if " " in phrase else _listing(members)
    characters = code.removeprefix(_PCS)
    if len(characters) == 4:
        return _common_words(members) or _listing(members)
    area = given.get(_PCS + characters[:2]) or given[_PCS + characters[0]]
    operations = [name.removeprefix(f"{area}: ") for name in members]
    return f"{area}: {shared_phrase(operations) or _listing(operations)}"


def _listing(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(distinct[:2]) + (" and others" if len(distinct) > 2 else "")


def _common_words(names: Sequence[str]) -> str:
    """
    >>> _common_words(["Drainage of Liver with Device, Open Approach", "Drainage of Liver, Open"])
    'Drainage of Liver'
    """
    clauses = [re.split(r", (?:Open|Perc|Via|Ext)| (?:with|to|using) ", name)[0] for name in names]
    common = set.intersection(*(set(clause.split()) for clause in clauses))
    words = [word for word in clauses[0].split() if word in common]
    while words and words[-1] in _FILLER:
        words.pop()
    return " ".join(words).rstrip(",")
