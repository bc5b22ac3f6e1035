"""The hierarchy that the spelling of an ICD code implies.

Chapters, blocks and ICD-10-PCS tables are no codes. They get a system of their own
(`ICD9CM-group:390-459`), so that no pattern such as `ICD9CM:39*` can match one.
"""

from functools import cache, lru_cache

import polars as pl

from phenotype_lib.core.codes.systems import dotted, system_of
from phenotype_lib.vocabulary.package import cached, icd_release, own_table
from phenotype_lib.vocabulary.tabular import GROUP, outline

__all__ = ["GROUP", "group_names", "is_group", "structural_parent"]

_PCS_LEVELS = (4, 3, 2)  # body part, root operation, body system
_WITH_BLOCKS = ("ICD9CM", "ICD9Proc", "ICD10CM")


def is_group(code: str) -> bool:
    return system_of(code).endswith(GROUP)


def structural_parent(code: str) -> str | None:
    """
    >>> structural_parent("ICD9CM:250.01"), structural_parent("ICD9CM:250")
    ('ICD9CM:250.0', 'ICD9CM-group:249-259')
    """
    system, _, text = code.partition(":")
    system = system.removesuffix(GROUP)
    if system == "ICD10PCS":
        return next((f"{system}{GROUP}:{text[:n]}" for n in _PCS_LEVELS if n < len(text)), None)
    if system not in _WITH_BLOCKS:
        return None
    category, dot, detail = text.partition(".")
    if dot:
        # X only pads an ICD-10-CM code up to its seventh character.
        return f"{system}:{dotted(system, category + detail[:-1].rstrip('X'))}"
    return _parents()[code] if code in _parents() else _narrowest_around(system, category)


def group_names() -> dict[str, str]:
    """Chapters and blocks."""
    return dict(_outline().select("code", "name").drop_nulls().iter_rows())


@lru_cache(maxsize=4096)
def _narrowest_around(system: str, span: str) -> str | None:
    first, _, last = span.partition("-")
    prefix = f"{system}{GROUP}:"
    spans = (code.removeprefix(prefix) for code in _parents() if code.startswith(prefix))
    around = [
        (low, high)
        for low, _, high in (each.partition("-") for each in spans if each != span)
        if low <= first and (last or first) <= high
    ]
    if not around:
        return None
    return prefix + "-".join(min(ends for ends in around if ends[0] == max(around)[0]))


@cache
def _parents() -> dict[str, str | None]:
    return dict(_outline().select("code", "parent").iter_rows())


@cache
def _outline() -> pl.DataFrame:
    def build() -> pl.DataFrame:
        chapters = pl.col("code").str.starts_with(f"ICD9Proc{GROUP}")
        own = own_table("procedure_headings").filter(chapters)
        return pl.concat([outline(), own], how="diagonal")

    return cached(f"{icd_release()} outline", build)
