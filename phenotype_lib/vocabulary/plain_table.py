"""A user's own table of codes, names and parents."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, system_name
from phenotype_lib.core.codes.roles import DRUG_SYSTEMS
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import Table, open_table, read_table, refuse_rows
from phenotype_lib.vocabulary.hierarchy import GROUP
from phenotype_lib.vocabulary.layer import CODE_SYSTEM, Layer, sole_parents
from phenotype_lib.vocabulary.spelling import spelled, whole_number

# Published tables name the column after its system. Of `ndc` and `rxcui`, the first is the code.
_SYSTEM_COLUMNS = {"ndc": "NDC", "rxcui": "RxNorm"} | {name.lower(): name for name in SYSTEMS}
_NAMES = [
    "name",
    "long_description",
    "long_desc",
    "long_title",
    "description",
    "term",
    "display",
    "drug_name",
    "short_description",
]
_RXNORM_PARENTS = ("rxcui_ingr", "ingredient_rxcui", "rxcui", "rxnorm")
_WANTED = ("code", "system", "parent", "concept_id", *_SYSTEM_COLUMNS, *_NAMES, *_RXNORM_PARENTS)
_MAX_INVALID = 0.01
_EXAMPLE = "Give it the columns code, name and optionally parent, with codes as SYSTEM:code."


def read_plain(path: Path, system: str | None) -> tuple[Layer, list[str]]:
    """The table's layer, and a note on any rows that were left out."""
    table = open_table(path, optional=_WANTED)
    code = _first(table, ["code", *_SYSTEM_COLUMNS])
    name = _first(table, _NAMES)
    parent = _first(table, (column for column in ("parent", *_RXNORM_PARENTS) if column != code))
    if not code or not (name or parent or table.has("concept_id")):
        raise PhenoloopError(f"{path.name} is not a vocabulary table. {_EXAMPLE}")
    rows = read_table(path, required=[code], optional=_WANTED).drop_nulls(code)
    system = _SYSTEM_COLUMNS.get(code) or (system_name(system) if system else None)
    given = pl.col("system").fill_null(pl.lit(system)) if table.has("system") else pl.lit(system)
    rows = rows.with_columns(__code=_code(pl.col(code), given.cast(pl.String)))
    notes = _check(path, rows, stated=bool(system) or table.has("system"))
    rows = rows.drop_nulls("__code")
    code_system = pl.col("__code").str.splitn(":", 2).struct[0]
    codes = rows.lazy().select(
        code="__code",
        name=pl.col(name) if name else pl.lit(None, pl.String),
        parent=_parent(parent, code_system) if parent else pl.lit(None, pl.String),
    )
    layer = _split_drugs(codes)
    if table.has("concept_id"):
        layer["concepts"] = rows.lazy().select(
            concept_id=whole_number(pl.col("concept_id")).cast(pl.Int64, strict=False),
            code="__code",
            name=pl.col(name) if name else None,
            vocabulary_id=code_system,
            concept_code=pl.col("__code").str.splitn(":", 2).struct[1],
        )
    return layer, notes


def _first(table: Table, names: Iterable[str]) -> str | None:
    return next(filter(table.has, names), None)


def _code(text: pl.Expr, system: pl.Expr) -> pl.Expr:
    """A cell as a code. It says its own system if none is given, or if it begins with that one."""
    parts = text.str.splitn(":", 2).struct
    own = system.is_null() | (parts[0].str.to_lowercase() == system.str.to_lowercase())
    own = own & parts[1].is_not_null()
    system = pl.when(own).then(parts[0]).otherwise(system)
    text = pl.when(own).then(parts[1]).otherwise(text)
    span = text.str.contains(r"^[A-Z]?\d+[A-Z]?-[A-Z]?\d+[A-Z]?$") & system.str.contains("(?i)^icd")
    return pl.coalesce(spelled(system, text), pl.when(span).then(system + f"{GROUP}:" + text))


def _parent(column: str, system: pl.Expr) -> pl.Expr:
    """A bare parent is in its code's system; if it is no code there, it names a group."""
    text = pl.col(column)
    if column in _RXNORM_PARENTS:
        return spelled("RxNorm", text)
    system = system.str.strip_suffix(GROUP).replace("NDC", "RxNorm")
    own = pl.when(~text.str.contains(":", literal=True)).then(system)
    return _code(text, own).fill_null(system + f"{GROUP}:" + text)


def _check(path: Path, rows: pl.DataFrame, *, stated: bool) -> list[str]:
    invalid = rows.filter(pl.col("__code").is_null())
    if invalid.height > _MAX_INVALID * rows.height:
        fix = (
            "Check the system, and that a spreadsheet has not dropped leading zeros."
            if stated
            else "Write each as SYSTEM:code, add a system column, or give --system."
        )
        refuse_rows(path, invalid, "an unreadable code", fix)
    if invalid.is_empty():
        return []
    first = invalid["row"][0]
    return [f"{path.name}: left out {invalid.height:,} unreadable codes, from row {first}."]


def _split_drugs(codes: pl.LazyFrame) -> dict[str, pl.LazyFrame]:
    """A drug whose parent is an RxNorm code rolls up to it. It may have several."""
    drug = CODE_SYSTEM.is_in(DRUG_SYSTEMS)
    rolls_up = (drug & pl.col("parent").str.starts_with("RxNorm:")).fill_null(False)
    drugs = codes.filter(rolls_up).select("code", target="parent").unique()
    other = pl.when(~rolls_up & (pl.col("parent") != pl.col("code"))).then("parent")
    parts = [codes.with_columns(other.alias("parent")), sole_parents(drugs)]
    return {"codes": pl.concat(parts, how="diagonal"), "drugs": drugs}
