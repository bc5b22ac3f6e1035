"""Refuses a list of ICD-9 or ICD-10 codes alone where the data has both."""

import json
from collections.abc import Iterator

import polars as pl

from phenotype_lib.core.codes import expand, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition, Count, Criterion, Group, counts_in
from phenotype_lib.criteria.nodes import ALL
from phenotype_lib.vocabulary import Vocabulary

ERAS = (("ICD9CM", "ICD10CM"), ("ICD9Proc", "ICD10PCS"))
MAX_OFFERED = 200


def require_both_eras(spec: CohortDefinition, codes: pl.DataFrame, vocabulary: Vocabulary) -> None:
    systems = set(codes["system"].unique())
    pairs = [pair for pair in ERAS if systems >= set(pair)]
    if spec.allow_single_icd_era or not pairs:
        return
    recorded, gaps = set(codes["code"]), []
    for key, entries, alternatives in _lists(spec):
        for listed, missing in (way for pair in pairs for way in (pair, pair[::-1])):
            if not (ours := _of(listed, entries)) or _of(missing, entries):
                continue
            meant = expand(ours, {*vocabulary.codes([listed]), *recorded}).codes
            linked = {code for found in vocabulary.counterparts(meant).values() for code in found}
            if not expand(_of(missing, alternatives), linked).codes:
                gap = f"{key} lists {listed} codes and no {missing} code."
                gaps.append(f"{gap} {_offer(linked, recorded)}")
    if gaps:
        raise PhenoloopError(
            "The dataset spans both ICD eras, and these lists would miss the events of one.\n"
            + "\n".join(gaps)
            + "\nReview these codes and add those that belong, or acknowledge the gap with "
            "`allow_single_icd_era: true`."
        )


def _of(system: str, entries: list[str]) -> list[str]:
    return [entry for entry in entries if system_of(entry) == system]


def _lists(spec: CohortDefinition) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each list under its key, with the entries of its alternatives, which may cover for it."""
    excludes = {each.key: each.criterion for each in spec.inclusions if each.excludes}
    excluded = [entry for each in excludes.values() for entry in _entries(each)]
    for key, condition in spec.criteria.items():
        for count, alternatives in _counts(condition, excluded if key in excludes else []):
            yield key, _entries(count), alternatives


def _counts(condition: Criterion, alternatives: list[str]) -> Iterator[tuple[Count, list[str]]]:
    if isinstance(condition, Count):
        yield condition, alternatives
    elif isinstance(condition, Group):
        own = _entries(condition)
        # Parts that must all hold cannot cover for one another.
        beside = [*set(alternatives) - set(own)] if condition.needs == ALL else alternatives + own
        for part in condition.parts:
            yield from _counts(part, beside)


def _entries(condition: Criterion) -> list[str]:
    return [entry for count in counts_in(condition) for entry in count.codes]


def _offer(linked: set[str], recorded: set[str]) -> str:
    if not linked:
        return "The GEMs link them to none."
    offered = sorted(sorted(linked), key=lambda code: code not in recorded)[:MAX_OFFERED]
    left_out = len(linked) - len(offered)
    more = f" and {left_out:,} more" if left_out else ""
    return f"The GEMs offer:\n  {json.dumps(sorted(offered))}{more}"
