"""The vocabulary that works out of the box: ICD's names, inclusion terms and GEMs."""

from collections.abc import Collection
from functools import cache, partial

import polars as pl

from phenotype_lib.vocabulary.cms import gem_pairs, read_cms
from phenotype_lib.vocabulary.heading_names import with_derived_names
from phenotype_lib.vocabulary.hierarchy import GROUP, group_names
from phenotype_lib.vocabulary.layer import (
    CODE_SYSTEM,
    CURRENT,
    HEADING,
    RETIRED,
    Layer,
    with_families,
)
from phenotype_lib.vocabulary.package import cached, data_file, icd_release, own_table
from phenotype_lib.vocabulary.spelling import spelled
from phenotype_lib.vocabulary.tabular import icd9_headings, icd10_codes

SYSTEMS = ("ICD10CM", "ICD10PCS", "ICD9CM", "ICD9Proc")


def bundled_layer(systems: Collection[str] = SYSTEMS) -> Layer:
    """Each system is parsed and cached on its own, so a command pays only for those it names."""
    tables = [_bundled_codes(system).lazy() for system in SYSTEMS if system in systems]
    return {"codes": pl.concat(tables)} if tables else {}


@cache
def bundled_gems() -> Layer:
    return {"gems": cached(f"{icd_release()} gems", _gems).lazy()}


@cache
def inclusion_terms() -> pl.DataFrame:
    """`code`, and the list of `terms` that ICD-10-CM gives as other wordings of it."""
    terms = pl.col("terms").list.len() > 0
    return cached(f"{icd_release()} terms", lambda: icd10_codes().filter(terms)["code", "terms"])


@cache
def _bundled_codes(system: str) -> pl.DataFrame:
    return cached(f"{icd_release()} {system}", partial(_codes, system))


def _codes(system: str) -> pl.DataFrame:
    names = group_names()
    groups = pl.LazyFrame({"code": list(names), "name": list(names.values())})
    parts = [*_listed(system), groups.filter(system + GROUP == CODE_SYSTEM)]
    codes = with_families(pl.concat(parts, how="diagonal").drop_nulls("code").collect())
    named = with_derived_names(codes, dict(own_table("procedure_headings").iter_rows()))
    return named.with_columns(pl.col("status").fill_null(HEADING))


def _listed(system: str) -> list[pl.LazyFrame]:
    """The first that has a code names it."""
    match system:
        case "ICD9CM":
            return [
                _described("ICD_9_CM_v32_master_descriptions/CMS32_DESC_LONG_DX.txt"),
                icd9_headings().lazy(),
                _older_names("cci2015.csv", system, title_rows=1),
            ]
        case "ICD10CM":
            status = pl.when("billable").then(pl.lit(CURRENT))
            earlier = _described("ICD_10_CM_2024_release/icd10cm-codes-2024.txt")
            return [
                icd10_codes().lazy().select("code", "name", status=status),
                earlier.with_columns(status=pl.lit(RETIRED)),
                _older_names("CCIR_v2023-1.csv", system, title_rows=3),
            ]
        case "ICD9Proc":
            return [_described("ICD_9_CM_v32_master_descriptions/CMS32_DESC_LONG_SG.txt")]
    return [_described("ICD_10_CM_2024_release/icd10pcs-codes-2024.txt")]


def _described(file: str) -> pl.LazyFrame:
    return read_cms(data_file(file))["codes"]


def _older_names(file: str, system: str, title_rows: int) -> pl.LazyFrame:
    """Old records hold codes that CMS has since retired. AHRQ's lists still name them."""
    rows = pl.scan_csv(data_file(file), has_header=False, skip_rows=title_rows, infer_schema=False)
    name = pl.nth(1).str.replace_all(r"(?i)\s*\((begin|end) [^)]*\)", "")
    if system == "ICD9CM":  # these are in capitals
        name = name.str.head(1) + name.str.slice(1).str.to_lowercase()
    code = spelled(system, pl.nth(0).str.strip_chars("' "))
    return rows.select(code=code, name=name, status=pl.lit(RETIRED))


def _gems() -> pl.DataFrame:
    from phenotype_lib.vocabulary.newer_codes import with_newer_codes

    files = {
        "icd9toicd10cmgem.csv": ("ICD9CM", "ICD10CM"),
        "icd10cmtoicd9gem.csv": ("ICD10CM", "ICD9CM"),
    }
    rows = {name: pl.scan_csv(data_file(name), infer_schema=False) for name in files}
    pairs = pl.concat(gem_pairs(rows[name], files[name], pl.nth(0), pl.nth(1)) for name in files)
    covered = rows["icd10cmtoicd9gem.csv"].select(spelled("ICD10CM", pl.nth(0))).collect()
    codes = bundled_layer()["codes"].collect()
    return with_newer_codes(pairs.collect(), set(covered.to_series()), codes)
