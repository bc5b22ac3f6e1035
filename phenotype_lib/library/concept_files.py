"""The concepts file: `concept,code`, and the optional columns in `OPTIONAL`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from phenotype_lib.core.codes import parse_entry
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.criteria.nodes import MAX_THRESHOLD, UNITS
from phenotype_lib.library.entries import Draft, entry_name
from phenotype_lib.library.provenance import CodeDecision, Provenance
from phenotype_lib.tables import ROW, number_column, read_table, refuse_rows
from phenotype_lib.tables.table import filled
from phenotype_lib.tables.writer import restored

OPTIONAL = ("system", "seed", "threshold", "unit", "reason", "term")
_MAY_SAY_EMPTY = ("system", "seed", "threshold", "unit", "reason")
MAX_ROWS = 1_000_000
_ZEROS = r"([.,]0+)?(e\+?0+)?"
_YES, _NO = rf"^(?i)(1{_ZEROS}|true|yes|y|x)$", rf"^(?i)(0{_ZEROS}|false|no|n)$"


@dataclass(frozen=True)
class ListedConcept:
    name: str
    entries: tuple[str, ...]
    """Codes and wildcards, in the file's order."""
    seeds: tuple[str, ...]
    """The entries that a simulation may start from."""
    threshold: int
    unit: str
    reasons: dict[str, str]
    terms: dict[str, str]

    def draft(self) -> Draft:
        decisions = tuple(CodeDecision(code, True, why) for code, why in self.reasons.items())
        concept = Count.of(self.entries, self.threshold, self.unit)
        return Draft(self.name, concept, Provenance(decisions=decisions, terms=self.terms))


def read_concepts(path: str | os.PathLike[str]) -> list[ListedConcept]:
    """The file's concepts, in its order."""
    rows = read_table(path, required=("concept", "code"), optional=OPTIONAL)
    return concepts_in(rows, Path(path))


def concepts_in(rows: pl.DataFrame, path: Path) -> list[ListedConcept]:
    """The concepts in rows of text that have those columns."""
    if not 0 < rows.height <= MAX_ROWS:
        raise PhenoloopError(f"{path.name} must list from 1 to {MAX_ROWS:,} codes.")
    absent = [pl.lit(None, pl.String).alias(name) for name in OPTIONAL if name not in rows.columns]
    rows = rows.with_columns(*absent).with_columns(restored(pl.col(pl.String)))
    rows = rows.with_columns(filled(pl.col(name)).alias(name) for name in _MAY_SAY_EMPTY)
    for column in ("concept", "code"):
        empty = rows.filter(pl.col(column).is_null())
        refuse_rows(path, empty, f"no {column}", f"Give the {column} in every row.")
    odd = rows.filter(pl.col("code").str.contains(r"\p{C}"))
    refuse_rows(path, odd, "a code with a character that cannot be printed", "Type it again.")
    rows = rows.with_columns(
        concept=_parsed(rows, rows["concept"], entry_name, path),
        code=_parsed(rows, _with_system(rows), parse_entry, path),
        seed=_seeds(rows, path),
        threshold=_thresholds(rows, path),
        unit=_units(rows, path),
    )
    plain = pl.col("concept").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".,;:")
    spellings = pl.col("concept").first().over(plain)
    fix = "Spell each concept's name in one way."
    refuse_rows(
        path,
        rows.filter(pl.col("concept") != spellings),
        "a name that differs only in case or punctuation",
        fix,
    )
    return [_concept(group, path) for group in rows.partition_by("concept", maintain_order=True)]


def _with_system(rows: pl.DataFrame) -> pl.Series:
    code, system = pl.col("code"), pl.col("system")
    is_whole = system.is_null() | code.str.starts_with(system + ":")
    return rows.select(pl.when(is_whole).then(code).otherwise(system + ":" + code)).to_series()


def _parsed(
    rows: pl.DataFrame, cells: pl.Series, parse: Callable[[str], str], path: Path
) -> pl.Series:
    results: dict[str, str] = {}
    for row, text in zip(rows[ROW], cells, strict=True):
        try:
            if text not in results:
                results[text] = parse(text)
        except PhenoloopError as error:
            raise PhenoloopError(f"{path.name}, row {row}: {error}") from None
    return cells.replace_strict(results)


def _seeds(rows: pl.DataFrame, path: Path) -> pl.Series:
    seed = rows["seed"].fill_null("0")
    unclear = rows.filter(~seed.str.contains(_YES) & ~seed.str.contains(_NO))
    refuse_rows(path, unclear, "a seed that is not 1 or 0", "Write 1 for a seed code.")
    return seed.str.contains(_YES)


def _thresholds(rows: pl.DataFrame, path: Path) -> pl.Series:
    numbers = number_column(rows, "threshold", path)
    wrong = rows.filter((numbers != numbers.floor()) | ~numbers.is_between(1, MAX_THRESHOLD))
    refuse_rows(path, wrong, "a wrong threshold", "Write a whole number, 1 or more.")
    return numbers.cast(pl.Int64)


def _units(rows: pl.DataFrame, path: Path) -> pl.Series:
    units = rows["unit"].str.to_lowercase()
    refuse_rows(path, rows.filter(~units.is_in(UNITS)), "an unknown unit", "Write days or events.")
    return units


def _concept(rows: pl.DataFrame, path: Path) -> ListedConcept:
    def stated(column: str, default: Any) -> Any:
        given = rows.drop_nulls(column)
        if given.is_empty():
            return default
        others = given.filter(pl.col(column) != pl.col(column).first())
        refuse_rows(path, others, f"a second {column} for {name!r}", "Give each concept one.")
        return given[column][0]

    name = rows["concept"][0]
    return ListedConcept(
        name=name,
        entries=tuple(dict.fromkeys(rows["code"])),
        seeds=tuple(dict.fromkeys(rows["code"].filter(rows["seed"]))),
        threshold=stated("threshold", 1),
        unit=stated("unit", "days"),
        reasons=dict(rows.select("code", "reason").drop_nulls().iter_rows()),
        terms=dict(rows.select("code", "term").drop_nulls().iter_rows()),
    )
