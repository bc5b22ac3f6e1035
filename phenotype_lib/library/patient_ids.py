"""Finds patients' ids in text, whatever their case and whatever they are joined to."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

import polars as pl
from sqlalchemy import select

from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.dataset import all_patient_ids
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.core import artefacts

SHORT_NUMBER = 3
"""A number with fewer digits is an id only after a word such as "patient"."""
SHORTEST = 5
"""The same for a name, which may hold a year and cannot be reworded once it has versions."""
LONG_NUMBER = 7
"""A shorter id stands by chance inside many a longer number, such as a PubMed id."""
_CALLED_AN_ID = re.compile(r"\b(?:patient|pt|subject|person|mrn|id)[\W_]{0,3}(\d+)")
_DIGITS = re.compile(r"\d+")
_SHORT_WORD = re.compile(r"(?<![^\W_])[^\W\d_]+[-_]?\d+|(?<!\d)\d+[^\W\d_]+\b")


def ids_in(
    workspace: Workspace, texts: Collection[str], *, digits: int = SHORT_NUMBER
) -> dict[str, set[str]]:
    """For each text that holds any, its ids in lower case. Former patients count too."""
    if not texts:
        return {}
    newest = select(artefacts.c.id, artefacts.c.hash).order_by(artefacts.c.id.desc()).limit(1)
    with workspace.db.connect() as db:
        state = tuple(db.execute(newest).first() or ())
    ids, lengths = _ids(workspace, state)
    found: dict[str, set[str]] = {}
    pairs = [(text, part) for text in texts for part in set(_candidates(text, lengths, digits))]
    parts = pl.Series([part for _, part in pairs], dtype=pl.String)
    if len(ids) and pairs:
        nearest = ids.gather(ids.search_sorted(parts).clip(upper_bound=len(ids) - 1))
        for place in (nearest == parts).arg_true():
            text, part = pairs[place]
            found.setdefault(text, set()).add(part)
    return found


def names_with_ids(
    workspace: Workspace, names: Collection[str], codes: Iterable[str] = ()
) -> set[str]:
    """Those that hold an id which is not one of their definitions' `codes`."""
    found = ids_in(workspace, names, digits=SHORTEST)
    own = standard_codes(codes) if found else set()
    return {name for name, ids in found.items() if ids - own}


def standard_codes(codes: Iterable[str]) -> set[str]:
    """As they would stand in text. Such a number is a code, although a patient may have it too."""
    return {code.partition(":")[2].lower() for code in codes if system_of(code) in SYSTEMS}


@lru_cache(1)
def _ids(workspace: Workspace, _state: tuple[object, ...]) -> tuple[pl.Series, list[int]]:
    """Sorted, with the lengths that they have. They are read again after any load."""
    ids = pl.concat([pl.Series(dtype=pl.String), *all_patient_ids(workspace)])
    ids = ids.str.normalize("NFKC").str.to_lowercase()
    # People and spreadsheets drop a number's leading zeros.
    ids = pl.concat([ids, ids.filter(ids.str.contains(r"^0+[1-9]\d*$")).str.strip_chars_start("0")])
    return ids.unique().sort(), [n for n in ids.str.len_chars().unique() if n >= SHORTEST]


def _candidates(text: str, lengths: Iterable[int], digits: int) -> Iterator[str]:
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    text = unicodedata.normalize("NFKC", visible).lower()
    for length in lengths:
        parts = (text[start : start + length] for start in range(len(text) - length + 1))
        yield from (part for part in parts if length >= LONG_NUMBER or not part.isdigit())
    numbers = [number for number in _DIGITS.findall(text) if len(number) >= digits]
    for number in (*numbers, *_CALLED_AN_ID.findall(text)):
        yield from (number, number.lstrip("0"))
    yield from _SHORT_WORD.findall(text)
