"""Code lists as tables. A concepts file has `concept,code`; see `HEADERS` for the other columns."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, CodeError, entries_of, expand, is_pattern
from phenotype_lib.core.codes.uris import listed_system
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count
from phenotype_lib.criteria.nodes import MAX_THRESHOLD, UNITS
from phenotype_lib.library.entries import Draft, entry_name
from phenotype_lib.library.list_columns import HEADERS, read_list
from phenotype_lib.library.provenance import EXCLUDED, CodeDecision, Provenance
from phenotype_lib.tables import ROW, number_column, refuse_rows
from phenotype_lib.tables.header import require_columns
from phenotype_lib.tables.table import filled
from phenotype_lib.tables.writer import restored

MAX_ROWS = 1_000_000
_MOST_NAMED = 200
_MAY_SAY_EMPTY = ("system", "seed", "threshold", "unit", "reason", "exclude", "include")
_ZEROS = r"([.,]0+)?(e\+?0+)?"
_YES, _NO = rf"^(?i)(1{_ZEROS}|true|t|yes|y|x)$", rf"^(?i)(0{_ZEROS}|false|f|no|n)$"
_STANDARD = (*SYSTEMS, WHO_ICD10)
_SEPARATOR = re.compile(r"[|;]|,\s")  # a bare comma may be a spreadsheet's decimal point
_NHS_PADDING = re.compile(r"^([A-Za-z]\d\d)X$")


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
    excluded: tuple[str, ...] = ()
    """Codes and wildcards that are no part of it, whatever `entries` says."""
    faults: tuple[str, ...] = ()
    """The rows that could not be read, and why."""

    def among(self, codes: Sequence[str]) -> list[str]:
        """Those of the codes that belong to it, sorted."""
        found = expand(self.entries, codes).codes
        return sorted(set(found).difference(expand(self.excluded, found).codes))

    def draft(self, matches: Callable[[str], tuple[str, ...]]) -> Draft:
        """`matches` gives the known codes of a wildcard."""
        ruled_out = {c: e for e in self.excluded for c in (matches(e) if is_pattern(e) else [e])}
        ruled_out |= {c: c for c in expand(self.excluded, self.entries).codes if c not in ruled_out}
        kept = [entry for entry in self.entries if entry not in ruled_out]
        decisions = (
            *(
                CodeDecision(code, True, self.reasons[code])
                for code in kept
                if code in self.reasons
            ),
            *(
                CodeDecision(code, False, self.reasons.get(entry, EXCLUDED))
                for code, entry in ruled_out.items()
                if not is_pattern(code)
            ),
        )
        concept = Count.of(tuple(kept), self.threshold, self.unit)
        return Draft(self.name, concept, Provenance(decisions=decisions, terms=self.terms))


def read_concepts(path: str | os.PathLike[str]) -> list[ListedConcept]:
    """The file's concepts, in its order."""
    listed = read_list(path)
    require_columns(listed.table.path, listed.table.columns, ["concept"])
    concepts = concepts_in(listed.rows, Path(path))
    refuse_faults(concepts, Path(path))
    return concepts


def refuse_faults(concepts: list[ListedConcept], path: Path, other_fix: str = "") -> None:
    if faults := [fault for concept in concepts for fault in concept.faults]:
        raise PhenoloopError(
            f"{path.name}, {some(faults, limit=_MOST_NAMED)}. Write SYSTEM:code, such as "
            f"ICD9CM:038.9, or give the system in a column.{other_fix}"
        )


def concepts_in(
    rows: pl.DataFrame, path: Path, *, system: str | None = None, children: bool = False
) -> list[ListedConcept]:
    """The concepts in the rows that `read_list` gives. `system` is for those that state none."""
    if not 0 < rows.height <= MAX_ROWS:
        raise PhenoloopError(f"{path.name} must list from 1 to {MAX_ROWS:,} codes.")
    absent = [pl.lit(None, pl.String).alias(name) for name in HEADERS if name not in rows.columns]
    rows = rows.with_columns(*absent).with_columns(restored(pl.col(pl.String)))
    rows = rows.with_columns(filled(pl.col(name)).alias(name) for name in _MAY_SAY_EMPTY)
    unnamed = rows.filter(pl.col("concept").is_null())
    refuse_rows(path, unnamed, "no concept", "Give the concept in every row.")
    rows = rows.with_columns(
        *_entries(rows, path, system, children),
        concept=_names(rows, path),
        seed=_seeds(rows, path),
        exclude=_exclusions(rows, path),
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


def _entries(rows: pl.DataFrame, path: Path, usual: str | None, children: bool) -> pl.DataFrame:
    """For each row, the list of entries in its `code`, or its `fault`."""
    entries: list[list[str]] = []
    faults: list[str | None] = []
    total = 0
    for row, stated, text in rows.select(ROW, "system", "code").iter_rows():
        try:
            entries.append(_cell_entries(text or "", stated, usual, children))
            faults.append(None)
        except CodeError as error:
            entries.append([])
            faults.append(f"row {row}: {(text or '')[:40]!r} ({error})")
        if (total := total + len(entries[-1])) > MAX_ROWS:
            raise PhenoloopError(f"{path.name} must list from 1 to {MAX_ROWS:,} codes.")
    schema = pl.Schema({"code": pl.List(pl.String), "fault": pl.String()})
    return pl.DataFrame({"code": entries, "fault": faults}, schema)


def _cell_entries(text: str, stated: str | None, usual: str | None, children: bool) -> list[str]:
    if not text:
        raise CodeError("no code")
    if not text.isprintable() and any(unicodedata.category(each)[0] == "C" for each in text):
        raise CodeError("a character that cannot be printed")
    system = stated or usual
    own, colon, code = text.partition(":")
    if colon and (system in (None, own) or (not stated and _is_standard(own))):
        system, text = own, code
    if system is None:
        raise CodeError("no system")
    parts = _SEPARATOR.split(text) if _is_standard(system) else [text]
    entries = []
    for part in filter(None, map(str.strip, parts)):
        name = listed_system(system, part)
        entries += entries_of(name, _NHS_PADDING.sub(r"\1", part) if name == "ICD10CM" else part)
    if not entries:
        raise CodeError("no code")
    return [each.removesuffix("*") + "*" for each in entries] if children else entries


def _is_standard(system: str) -> bool:
    with suppress(CodeError):
        return listed_system(system) in _STANDARD
    return False


def _names(rows: pl.DataFrame, path: Path) -> pl.Series:
    names: dict[str, str] = {}
    for row, text in rows.unique("concept", keep="first", maintain_order=True)[
        ROW, "concept"
    ].rows():
        try:
            names[text] = entry_name(text)
        except PhenoloopError as error:
            raise PhenoloopError(f"{path.name}, row {row}: {error}") from None
    return rows["concept"].replace_strict(names)


def _exclusions(rows: pl.DataFrame, path: Path) -> pl.Series:
    excluded = pl.Series([False] * rows.height)
    for column, leaves_out, keeps in (("exclude", _YES, _NO), ("include", _NO, _YES)):
        cells = rows[column]
        out = cells.str.contains(f"{leaves_out}|^(?i)exclu(de|ded|sion)$")
        kept = cells.str.contains(f"{keeps}|^(?i)inclu(de|ded|sion)$")
        # Where only the codes to include are marked, an empty cell says no.
        blank_is_out = column == "include" and kept.any() and not out.any()
        unclear = rows.filter(~out & ~kept)
        refuse_rows(path, unclear, f"an {column} cell that is not yes or no", "Write one of them.")
        excluded |= out.fill_null(blank_is_out)
    return excluded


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
    # A row's term names its code only where it has one.
    term = pl.when(pl.col("code").list.len() == 1).then("term")
    codes = rows.with_columns(term=term).explode("code").drop_nulls("code")
    kept = codes.filter(~pl.col("exclude"))
    return ListedConcept(
        name=name,
        entries=tuple(dict.fromkeys(kept["code"])),
        seeds=tuple(dict.fromkeys(kept["code"].filter(kept["seed"]))),
        threshold=stated("threshold", 1),
        unit=stated("unit", "days"),
        reasons=dict(codes.select("code", "reason").drop_nulls().iter_rows()),
        terms=dict(codes.select("code", "term").drop_nulls().iter_rows()),
        excluded=tuple(dict.fromkeys(codes.filter("exclude")["code"])),
        faults=tuple(rows["fault"].drop_nulls()),
    )
