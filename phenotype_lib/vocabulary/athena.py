"""OMOP's vocabulary tables, as Athena sends them or as a database exports them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from phenotype_lib.core.codes.roles import DRUG_SYSTEMS
from phenotype_lib.tables import open_table, text_batches
from phenotype_lib.tables.delimited import Delimited
from phenotype_lib.vocabulary.hierarchy import GROUP
from phenotype_lib.vocabulary.layer import (
    RETIRED,
    Layer,
    conform,
    on_disk,
    sole_parents,
)
from phenotype_lib.vocabulary.spelling import spelled, whole_number

CONCEPT_FILES = ("concept", "concept_cpt4", "2b_concept")
RELATIONSHIP_FILES = ("concept_relationship", "2b_concept_relationship")
ATHENA_FILES = (*CONCEPT_FILES, *RELATIONSHIP_FILES, "concept_ancestor")
_Tidy = Callable[[pl.DataFrame], pl.DataFrame]
_CONCEPT = [
    "concept_id",
    "concept_name",
    "domain_id",
    "vocabulary_id",
    "concept_class_id",
    "standard_concept",
    "concept_code",
    "invalid_reason",
]


def read_athena(files: Mapping[str, Path], scratch: Path) -> Layer:
    """`files` holds CONCEPT and any of the others, under their lower-case names."""

    def spooled(name: str, columns: Sequence[str], tidy: _Tidy) -> pl.LazyFrame:
        """A download has up to 100 million rows, so they pass through Parquet."""
        for number, rows in enumerate(_batches(files[name], columns)):
            tidy(rows).write_parquet(scratch / f"{name} {number}.parquet", compression="lz4")
        return pl.scan_parquet(sorted(scratch.glob(f"{name} *")), glob=False)

    concepts = pl.concat(spooled(n, _CONCEPT, _concepts) for n in CONCEPT_FILES if n in files)
    columns = ["concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"]
    links = [spooled(name, columns, _links) for name in RELATIONSHIP_FILES if name in files]
    none = pl.LazyFrame(schema={"concept_id": pl.Int64, "target_id": pl.Int64, "maps": pl.Boolean})
    maps, is_a = (
        pl.concat([none, *links]).filter(maps=flag).drop("maps") for flag in (True, False)
    )
    layer = {"concepts": concepts, "maps": maps}
    drugs = [_between(maps, concepts, _is_drug("NDC"), _is_drug(*DRUG_SYSTEMS[1:]))]
    if "concept_ancestor" in files:
        columns = ["ancestor_concept_id", "descendant_concept_id"]
        layer["ancestors"] = spooled("concept_ancestor", columns, _ancestors)
        upwards = layer["ancestors"].select(concept_id="descendant_id", target_id="concept_id")
        ingredient = _is_drug(*DRUG_SYSTEMS) & (pl.col("concept_class_id") == "Ingredient")
        drugs.append(_between(upwards, concepts, _is_drug(*DRUG_SYSTEMS[1:]), ingredient))
    # Brand names, salts and replaced products have no ancestors, but map to something that has.
    outdated = _is_drug("RxNorm") & pl.col("standard_concept").is_null()
    drugs.append(_between(maps, concepts, outdated, _is_drug(*DRUG_SYSTEMS[1:])))
    layer["drugs"] = on_disk(pl.concat(drugs).unique(), scratch)
    return layer | {"codes": _codes(concepts, is_a, layer["drugs"])}


def read_concepts(paths: Sequence[Path], ids: pl.Series) -> Layer:
    """What CONCEPT files have for these ids, and for others with the same codes. They may lack
    all columns but the codes and names."""

    def rows_with(wanted: pl.Expr) -> pl.DataFrame:
        needed = ["concept_id", "concept_name", "vocabulary_id", "concept_code"]
        batches = (rows for path in paths for rows in _batches(path, needed, ["invalid_reason"]))
        return pl.concat(_concepts(rows.filter(wanted)) for rows in batches)

    codes = rows_with(_id("concept_id").is_in(ids.implode()))["concept_code"]
    return {"concepts": rows_with(pl.col("concept_code").is_in(codes.implode())).lazy()}


def _batches(
    path: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[pl.DataFrame]:
    table = open_table(path, required=columns)
    if isinstance(table, Delimited) and table.separator == "\t":
        table = open_table(path, required=columns, quoted=False)  # names hold inch marks
    return text_batches(table, [*columns, *filter(table.has, optional)])


def _id(column: str) -> pl.Expr:
    return whole_number(pl.col(column)).cast(pl.Int64, strict=False)


def _concepts(rows: pl.DataFrame) -> pl.DataFrame:
    system, code = pl.col("vocabulary_id"), pl.col("concept_code")
    named = rows.lazy().with_columns(
        concept_id=_id("concept_id"),
        name="concept_name",
        code=spelled(system, code).fill_null(system + f"{GROUP}:" + code),
    )
    return conform("concepts", named).drop_nulls(["concept_id", "code"]).collect()


def _links(rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.col("relationship_id")
    valid = rows.filter(kind.is_in(["Maps to", "Is a"]), pl.col("invalid_reason").is_null())
    return valid.select(
        concept_id=_id("concept_id_1"), target_id=_id("concept_id_2"), maps=kind == "Maps to"
    )


def _ancestors(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        concept_id=_id("ancestor_concept_id"), descendant_id=_id("descendant_concept_id")
    )


def _is_drug(*systems: str) -> pl.Expr:
    return pl.col("vocabulary_id").is_in(systems)


def _between(
    links: pl.LazyFrame, concepts: pl.LazyFrame, source: pl.Expr, target: pl.Expr
) -> pl.LazyFrame:
    """`code` and `target` of the links between two kinds of concept."""
    targets = concepts.filter(target).select(target_id="concept_id", target="code")
    sources = concepts.filter(source).select("concept_id", "code")
    return (
        links.join(targets, on="target_id").join(sources, on="concept_id").select("code", "target")
    )


def _codes(concepts: pl.LazyFrame, is_a: pl.LazyFrame, drugs: pl.LazyFrame) -> pl.LazyFrame:
    # An ICD code's parent follows from its spelling; Athena links it to its grandparents too.
    other = ~pl.col("vocabulary_id").str.starts_with("ICD") & ~_is_drug(*DRUG_SYSTEMS)
    broader = _between(is_a, concepts, other, pl.lit(True)).group_by("code")
    parents = pl.concat([sole_parents(drugs), broader.agg(parent=pl.col("target").min())])
    # A code that was reused has an invalid concept beside its valid one.
    invalid = pl.col("invalid_reason").is_not_null()
    valid = concepts.filter(~invalid).select("code", "name")
    retired = concepts.filter(invalid).select("code", "name", status=pl.lit(RETIRED))
    retired = retired.join(valid.select("code"), on="code", how="anti")
    return pl.concat([valid, retired, parents], how="diagonal")
