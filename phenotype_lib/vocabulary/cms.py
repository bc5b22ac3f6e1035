"""CMS's headerless ICD files: descriptions, order files and GEMs."""

import re
from pathlib import Path

import polars as pl

from phenotype_lib.tables.encoding import document_bytes
from phenotype_lib.tables.streams import open_bytes
from phenotype_lib.vocabulary.layer import CURRENT, HEADING, Layer
from phenotype_lib.vocabulary.spelling import spelled

# The lines do not say which system they hold (0010 is a diagnosis and a procedure); the name does.
_DESCRIPTIONS = {
    r"desc_(long|short)_dx": "ICD9CM",
    r"desc_(long|short)_sg": "ICD9Proc",
    r"icd10cm[-_](order|codes)(?![-_]addenda)": "ICD10CM",
    r"icd10pcs[-_](order|codes)(?![-_]addenda)": "ICD10PCS",
}
_GEMS = {
    r"i9gem": ("ICD9CM", "ICD10CM"),
    r"i10gem": ("ICD10CM", "ICD9CM"),
    r"gem_i9pcs": ("ICD9Proc", "ICD10PCS"),
    r"gem_pcsi9": ("ICD10PCS", "ICD9Proc"),
}
_LINE = pl.col("line")


def is_cms_file(path: Path) -> bool:
    return ".txt" in path.name.lower() and any(_named(path, p) for p in (*_DESCRIPTIONS, *_GEMS))


def read_cms(path: Path) -> Layer:
    with open_bytes(path) as file:
        text = document_bytes(file.read(), path.name).decode("utf-8-sig")
    lines = pl.LazyFrame({"line": text.split("\n")})
    lines = lines.filter(_LINE.str.strip_chars() != "")
    for pattern, systems in _GEMS.items():
        if _named(path, pattern):
            source, target = (_LINE.str.extract(r"^(\S+)\s+(\S+)", n) for n in (1, 2))
            return {"gems": gem_pairs(lines, systems, source, target)}
    system = next(system for pattern, system in _DESCRIPTIONS.items() if _named(path, pattern))
    return {"codes": (_order_file if _named(path, "order") else _descriptions)(lines, system)}


def gem_pairs(
    rows: pl.LazyFrame, systems: tuple[str, str], source: pl.Expr, target: pl.Expr
) -> pl.LazyFrame:
    """Rows without a counterpart say NoDx or NoPCS, which are no codes, and drop out."""
    pairs = rows.select(code=spelled(systems[0], source), target=spelled(systems[1], target))
    return pairs.drop_nulls().unique(maintain_order=True)


def _named(path: Path, pattern: str) -> bool:
    return bool(re.search(pattern, path.name.lower()))


def _descriptions(lines: pl.LazyFrame, system: str) -> pl.LazyFrame:
    return lines.select(
        code=spelled(system, _LINE.str.extract(r"^(\S+)")),
        name=_LINE.str.extract(r"^\S+\s+(.*\S)"),
        status=pl.lit(CURRENT),
    )


def _order_file(lines: pl.LazyFrame, system: str) -> pl.LazyFrame:
    text, billable = _LINE.str.slice(6, 7).str.strip_chars(), _LINE.str.slice(14, 1) == "1"
    code = spelled(system, text)
    if system == "ICD10PCS":
        code = pl.when(billable).then(code).otherwise("ICD10PCS-group:" + text)
    return lines.select(
        code=code,
        name=_LINE.str.slice(77).str.strip_chars(),
        status=pl.when(billable).then(pl.lit(CURRENT)).otherwise(pl.lit(HEADING)),
    )
