"""Counterparts for the ICD-10-CM codes that came after the built-in GEMs of 2016."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import polars as pl
from rapidfuzz import fuzz, process, utils

from phenotype_lib.vocabulary.hierarchy import is_group, structural_parent
from phenotype_lib.vocabulary.layer import HEADING

_LEAST_LIKENESS = 60  # of 100


def with_newer_codes(
    gems: pl.DataFrame, covered: Collection[str], codes: pl.DataFrame
) -> pl.DataFrame:
    """A newer code has the counterparts of the code that it was split from.

    One that was split from none has those of the code in its block with the most alike name.
    """
    rows = codes.filter(pl.col("code").str.starts_with("ICD10CM:"), pl.col("status") != HEADING)
    names = dict(rows.select("code", "name").iter_rows())
    blocks: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for code, name in names.items():
        if code in covered:
            blocks[_block(code)][code] = name
    older = {
        code: next((above for above in _above(code) if above in covered), None)
        or most_alike(name, blocks[_block(code)])
        for code, name in names.items()
        if code not in covered
    }
    lent = pl.DataFrame({"new": list(older), "code": list(older.values())}).join(gems, on="code")
    return pl.concat([gems, lent.select(code="new", target="target").sort("code", "target")])


def most_alike(name: str, names: dict[str, str]) -> str | None:
    best = process.extractOne(
        name,
        names,
        scorer=fuzz.token_sort_ratio,
        processor=utils.default_process,
        score_cutoff=_LEAST_LIKENESS,
    )
    return best[2] if best else None


def _above(code: str) -> Iterator[str]:
    while parent := structural_parent(code):
        yield (code := parent)


def _block(code: str) -> str:
    return next(filter(is_group, _above(code)), "")
