"""Finds ICD codes that look sound, but stand for another. Only the rest of their file can tell.

`42` for 042 is no code, and is rejected on sight. But `389` for 0389 (septicemia) is hearing
loss, `250` for 250.00 is a heading, and so is `E860` (dehydration) when it is marked as ICD-9.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from phenotype_lib.core.codes import CodeError, canonical
from phenotype_lib.core.codes.systems import DAMAGED, OTHER_VERSION, other_version_fault
from phenotype_lib.vocabulary import Vocabulary

_PROOF = 2  # distinct damaged codes; one may be a typing error
_HEADINGS_PROOF = 3  # distinct headings that a final zero would complete
_ZERO_DUE = 60  # distinct diagnoses with two decimals, of which about one in six ends in a zero


def damaged_codes(
    codes: pl.DataFrame, vocabulary: Vocabulary, *, numeric: bool
) -> frozenset[tuple[str, str, str]]:
    """The system and text of each such code of one file, and the reason to reject it.

    `numeric` says that the file stores codes as numbers, which is proof enough of lost zeros.
    """
    found = set()
    for system in ("ICD9CM", "ICD9Proc"):
        reason = f"{DAMAGED}: {system} code turned into a number (lost zeros?)"
        numbers = codes.filter(pl.col("text").str.contains(r"^[\d.,]+$"), system=system)
        lost = _without_zeros(system, numbers, vocabulary, numeric)
        found |= {(system, text, reason) for text in lost}
    misfiled = _misfiled(codes, vocabulary)
    if len(misfiled) >= _PROOF:
        found |= {(system, text, other_version_fault(system)) for system, text in misfiled}
    return frozenset(found)


def other_version_notes(files: Iterable[pl.DataFrame], vocabulary: Vocabulary) -> list[str]:
    """On the stored codes of each file. One alone may be the heading that it is marked as."""
    systems = {system for codes in files for system, _ in _misfiled(codes, vocabulary)}
    return [
        f"A code that is marked as {system} is complete only in the other ICD version, "
        f"{OTHER_VERSION[system]}. It is stored as marked. Check the export's version column."
        for system in sorted(systems)
    ]


def _misfiled(codes: pl.DataFrame, vocabulary: Vocabulary) -> list[tuple[str, str]]:
    return [
        (system, text)
        for system in ("ICD9CM", "ICD10CM")
        for text in _of_other_version(system, codes.filter(system=system), vocabulary)
    ]


def _without_zeros(
    system: str, own: pl.DataFrame, vocabulary: Vocabulary, numeric: bool
) -> list[str]:
    texts = own["text"]
    # A number neither starts with a zero nor ends its decimals with one, bar a lone ".0".
    keeps_zeros = texts.str.contains(r"^0\d|\.\d0$").any()
    if own.is_empty() or (keeps_zeros and not numeric):
        return []
    valid = dict(own.drop_nulls("code").select("text", "code").iter_rows())
    dotted = any("." in text for text in valid)
    longest = max(map(len, valid), default=0)

    def is_complete(text: str) -> bool:
        return _is_complete(system, text, vocabulary)

    cut = []
    if dotted or longest <= (3 if system == "ICD9CM" else 2):
        cut = [t for t in valid if not is_complete(t) and any(map(is_complete, _completions(t)))]
    two_decimals = texts.str.contains(r"\.\d\d$").sum() if system == "ICD9CM" else 0
    if not (
        numeric
        or own["reason"].str.starts_with(DAMAGED).sum() >= _PROOF
        or two_decimals >= _ZERO_DUE
        or (two_decimals and len(cut) >= _HEADINGS_PROOF and not texts.str.ends_with(".0").any())
    ):
        return []
    if dotted or keeps_zeros:
        return cut
    return cut + [text for text in valid if is_complete(f"0{text}") or is_complete(f"00{text}")]


def _completions(text: str) -> Iterator[str]:
    """What a number may have been: 250 and 250.0 come from 250.00, and 311.0 from 311."""
    decimal = text if "." in text else f"{text}."
    yield from (f"{decimal}0", f"{decimal}00", text.removesuffix(".0"))


def _of_other_version(system: str, own: pl.DataFrame, vocabulary: Vocabulary) -> list[str]:
    """E and V codes that are incomplete or unknown as marked, and complete in the other ICD."""
    valid = own.drop_nulls("code")
    # A dotted E code shows its version, and the other one's is rejected on sight.
    alike = valid.filter(pl.col("text").str.contains(r"^(?i)(E\d+|V[\d.]+)$"))
    if alike.is_empty():
        return []
    incomplete = set(valid["code"]) - vocabulary.complete.of(system)
    doubted = {t: code for t, code in alike.select("text", "code").rows() if code in incomplete}
    # Where a file has as many other headings, these may be meant as headings too.
    if len(incomplete - set(doubted.values())) >= len(doubted):
        return []  # whatever the other version says, which is then never read
    suspects = [text for text in doubted if _is_complete(OTHER_VERSION[system], text, vocabulary)]
    marked = {text: doubted[text] for text in suspects}
    headings = incomplete - set(marked.values())
    # Records do hold ICD-10's headings, but hardly ever those of ICD-9's E and V codes.
    named = vocabulary.names(marked.values()) if system == "ICD10CM" else {}
    suspects = [text for text in suspects if marked[text] not in named]
    return suspects if len(headings) < len(suspects) else []


def _is_complete(system: str, text: str, vocabulary: Vocabulary) -> bool:
    try:
        return canonical(system, text) in vocabulary.complete
    except CodeError:
        return False
