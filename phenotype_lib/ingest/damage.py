"""Finds ICD-9 codes that lost zeros in a spreadsheet and still look like codes.

`42` for 042 is no code, and is rejected on sight. But `389` for 0389 (septicemia) is hearing
loss, and only the rest of its file can tell.
"""

import polars as pl

from phenotype_lib.codes import CodeError, canonical
from phenotype_lib.codes.systems import DAMAGED
from phenotype_lib.vocabulary import Vocabulary

SYSTEMS = ("ICD9CM", "ICD9Proc")
_PROOF = 2  # distinct damaged codes; one may be a typing error
_ZERO_DUE = 60  # distinct diagnoses with two decimals, of which about one in six ends in a zero


def damaged_codes(
    codes: pl.DataFrame, vocabulary: Vocabulary, *, numeric: bool
) -> frozenset[tuple[str, str]]:
    """The (system, text) pairs of one file that could stand for another code.

    `numeric` says that the file stores its codes as numbers, which is proof enough.
    """
    found: set[tuple[str, str]] = set()
    for system in SYSTEMS:
        own = codes.filter(pl.col("system") == system, pl.col("text").str.contains(r"^[\d.,]+$"))
        # A number neither starts with a zero nor ends its decimals with one, bar a lone ".0".
        if own.is_empty() or own["text"].str.contains(r"^0\d|\.\d0$").any():
            continue
        damaged = own["reason"].str.starts_with(DAMAGED).sum() >= _PROOF
        overdue = system == "ICD9CM" and own["text"].str.contains(r"\.\d\d$").sum() >= _ZERO_DUE
        if not (numeric or damaged or overdue):
            continue
        valid = dict(own.drop_nulls("code").select("text", "code").iter_rows())
        dotted = any("." in text for text in valid)
        restored = {text: _restorations(system, text, dotted) for text in valid}
        named = vocabulary.names({*valid.values(), *(c for cs in restored.values() for c in cs)})
        suspects = [text for text in valid if any(code in named for code in restored[text])]
        if dotted:
            suspects = [text for text in suspects if valid[text] not in named]
        found.update((system, text) for text in suspects)
    return frozenset(found)


def _restorations(system: str, text: str, dotted: bool) -> list[str]:
    if dotted:
        return _codes(system, f"{text}0") if "." in text else []
    return _codes(system, f"0{text}") + _codes(system, f"00{text}")


def _codes(system: str, text: str) -> list[str]:
    try:
        return [canonical(system, text)]
    except CodeError:
        return []
