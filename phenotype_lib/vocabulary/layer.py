"""The tables that every source of vocabulary is reduced to."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from phenotype_lib.vocabulary.hierarchy import GROUP, structural_parent

CURRENT, HEADING, RETIRED = "current", "heading", "retired"
CODE_SYSTEM = pl.col("code").str.splitn(":", 2).struct[0].alias("system")

SCHEMAS = {
    # Only a release that lists a whole code system calls any of its codes current.
    "codes": pl.Schema(dict.fromkeys(("code", "name", "parent", "status"), pl.String)),
    # General Equivalence Mappings, from one ICD era to the other.
    "gems": pl.Schema({"code": pl.String, "target": pl.String}),
    # One step of the drug roll-up: NDC to product, or product to each of its ingredients.
    "drugs": pl.Schema({"code": pl.String, "target": pl.String}),
    "concepts": pl.Schema(
        {
            "concept_id": pl.Int64,
            "code": pl.String,
            "name": pl.String,
            "domain_id": pl.String,
            "vocabulary_id": pl.String,
            "concept_class_id": pl.String,
            "standard_concept": pl.String,
            "concept_code": pl.String,
            "invalid_reason": pl.String,
        }
    ),
    "ancestors": pl.Schema({"concept_id": pl.Int64, "descendant_id": pl.Int64}),
    "maps": pl.Schema({"concept_id": pl.Int64, "target_id": pl.Int64}),
}

Layer = Mapping[str, pl.LazyFrame]
"""Some of those tables, by name."""


def conform(table: str, frame: pl.LazyFrame) -> pl.LazyFrame:
    """The table's columns in order, with nulls for those that the frame lacks."""
    present = frame.collect_schema().names()
    return frame.select(
        (pl.col(name) if name in present else pl.repeat(None, pl.len())).cast(kind).alias(name)
        for name, kind in SCHEMAS[table].items()
    )


def on_disk(rows: pl.LazyFrame, scratch: Path) -> pl.LazyFrame:
    """Computed once, and not held in memory."""
    path = scratch / f"{uuid.uuid4().hex}.parquet"
    rows.sink_parquet(path, compression="lz4")
    return pl.scan_parquet(path, glob=False)


def stacked(layers: Sequence[Layer], table: str) -> pl.LazyFrame:
    """One table of all layers. `layer` is 0 for the first, which has the last word."""
    frames = [layer[table] for layer in layers if table in layer]
    return pl.concat(
        frame.with_columns(layer=pl.lit(number, pl.UInt16))
        for number, frame in enumerate(frames or [SCHEMAS[table].to_frame().lazy()])
    )


def first_layer_wins(rows: pl.LazyFrame, key: str) -> pl.LazyFrame:
    return rows.filter(pl.col("layer") == pl.col("layer").min().over(key)).drop("layer")


def one_row_per_code(codes: pl.LazyFrame) -> pl.LazyFrame:
    """The first name, parent and status that each code is given."""
    given = pl.col("name", "parent", "status").first(ignore_nulls=True)
    return codes.group_by("code", maintain_order=True).agg(given)


def with_families(codes: pl.DataFrame) -> pl.DataFrame:
    """Give ICD codes the parents that their spelling implies, and each such parent a row."""
    parents: dict[str, str] = {}
    for code in codes.filter(pl.col("code").str.starts_with("ICD"))["code"]:
        while code not in parents and (parent := structural_parent(code)):
            parents[code] = parent
            code = parent
    implied = pl.LazyFrame(
        {"code": list(parents), "parent": list(parents.values())},
        schema={"code": pl.String, "parent": pl.String},
    )
    both = pl.concat([conform("codes", codes.lazy()), conform("codes", implied)])
    return one_row_per_code(both).sort("code").collect()


def sole_parents(drugs: pl.LazyFrame) -> pl.LazyFrame:
    """A drug's parent is what it rolls up to. A combination has none: it is no kind of either."""
    alone = (pl.len().over("code") == 1) & (pl.col("code") != pl.col("target"))
    return drugs.unique().filter(alone).select("code", parent="target")


def named_codes(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.filter(
        pl.col("name").is_not_null(), ~pl.col("code").str.contains(f"{GROUP}:", literal=True)
    )
