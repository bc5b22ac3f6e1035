"""Keeps a code list from going blind where US coding moved from ICD-9 to ICD-10."""

import json
from collections.abc import Iterator

import polars as pl

from phenotype_lib.codes import expand, system_of
from phenotype_lib.cohort.checks import code_lists
from phenotype_lib.cohort.spec import Spec
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import Condition, Count, Group, counts_in
from phenotype_lib.vocabulary import Vocabulary

ERAS = (("ICD9CM", "ICD10CM"), ("ICD9Proc", "ICD10PCS"))
MAX_OFFERED = 200


def require_both_eras(spec: Spec, codes: pl.DataFrame, vocabulary: Vocabulary) -> None:
    if spec.allow_single_icd_era:
        return
    systems = set(codes["system"].unique())
    gaps = [
        _gap(key, entries, listed, missing, set(codes["code"]), vocabulary)
        for key, condition in code_lists(spec)
        for entries in _lists(condition)
        for pair in ERAS
        for listed, missing in (pair, pair[::-1])
        if systems >= set(pair) and set(map(system_of, entries)) & set(pair) == {listed}
    ]
    if gaps:
        raise PhenoloopError(
            "The dataset spans both ICD eras, and these lists would miss the events of one.\n"
            + "\n".join(gaps)
            + "\nReview these codes and add those that belong, or acknowledge the gap with "
            "`allow_single_icd_era: true`."
        )


def _lists(condition: Condition) -> Iterator[list[str]]:
    """The lists that must each cover both eras. Alternatives may share that work."""
    if isinstance(condition, Group):
        pooled = [] if condition.needs == "all" else list(filter(_is_list, condition.parts))
        yield [entry for part in pooled for entry in _entries(part)]
        for part in condition.parts:
            if part not in pooled:
                yield from _lists(part)
    else:
        yield _entries(condition)


def _is_list(condition: Condition) -> bool:
    return isinstance(condition, Count)


def _entries(condition: Condition) -> list[str]:
    return [entry for count in counts_in(condition) for entry in (*count.codes, *count.patterns)]


def _gap(
    key: str,
    entries: list[str],
    listed: str,
    missing: str,
    recorded: set[str],
    vocabulary: Vocabulary,
) -> str:
    ours = [entry for entry in entries if system_of(entry) == listed]
    meant = expand(ours, {*vocabulary.codes([listed]), *recorded}).codes
    linked = {code for found in vocabulary.counterparts(meant).values() for code in found}
    gap = f"{key} lists {listed} codes and no {missing} code."
    if not linked:
        return f"{gap} The GEMs link them to none."
    offered = sorted(sorted(linked), key=lambda code: code not in recorded)[:MAX_OFFERED]
    left_out = len(linked) - len(offered)
    more = f" and {left_out:,} more" if left_out else ""
    return f"{gap} The GEMs offer:\n  {json.dumps(sorted(offered))}{more}"
