"""RxNorm's RRF release: names (RXNCONSO), ingredients (RXNREL), NDCs (RXNSAT), old ids (RXNCUI)."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from phenotype_lib.vocabulary.layer import Layer, sole_parents
from phenotype_lib.vocabulary.spelling import spelled

NEEDED_FILES = ("rxnconso", "rxnrel", "rxnsat")
RRF_FILES = (*NEEDED_FILES, "rxncui")
_SYNONYMS = ("SY", "TMSY", "PSN", "ET")

# The term types that lie one step nearer to the ingredient (IN). Following only these keeps a
# brand name, which may span several formulations, from lending a product ingredients it lacks.
_TOWARDS_INGREDIENT = {
    "BPCK": ("GPCK", "SBD", "SCD"),
    "GPCK": ("SCD",),
    "SBD": ("SCD", "SCDC"),
    "SCD": ("SCDC",),
    "SBDC": ("SCDC",),
    "SBDFP": ("SBDF",),
    "SBDF": ("SCDF",),
    "SBDG": ("SCDG",),
    "SCDFP": ("SCDF",),
    "SCDGP": ("SCDG",),
    **dict.fromkeys(("SCDC", "SCDF", "SCDG", "PIN", "MIN", "BN"), ("IN",)),
}


def read_rrf(files: Mapping[str, Path]) -> Layer:
    """`files` holds RXNCONSO and, if present, the others, under their lower-case names."""
    terms = (
        _fields(files["rxnconso"], rxcui=0, source=11, type=12, name=14)
        .filter(pl.col("source") == "RXNORM", ~pl.col("type").is_in(_SYNONYMS))
        .select("type", "name", code="RxNorm:" + pl.col("rxcui"))
        .unique("code", keep="first", maintain_order=True)
        .collect()
    )
    steps = [_ingredients(terms, files["rxnrel"])] if "rxnrel" in files else []
    codes = terms.lazy().select("code", "name")
    if "rxncui" in files:
        successors = _successors(terms, files["rxncui"])
        named = successors.lazy().join(codes.rename({"code": "target"}), on="target")
        codes = pl.concat([codes, named.sort("target").unique("code", keep="first").drop("target")])
        steps += [_shared_ingredients(successors, each) for each in steps]
    if "rxnsat" in files:
        steps.append(packages := _packages(terms, files["rxnsat"]))
        products = codes.rename({"code": "target"})
        codes = pl.concat([codes, packages.lazy().join(products, on="target").drop("target")])
    if not steps:
        return {"codes": codes}
    drugs = pl.concat(steps).lazy()
    return {"codes": codes.join(sole_parents(drugs), on="code", how="left"), "drugs": drugs}


def _fields(path: Path, **positions: int) -> pl.LazyFrame:
    rows = pl.scan_csv(
        path, separator="|", has_header=False, quote_char=None, infer_schema=False, glob=False
    )
    return rows.select(pl.nth(position).alias(name) for name, position in positions.items())


def _ingredients(terms: pl.DataFrame, relations: Path) -> pl.DataFrame:
    pairs = (
        _fields(relations, code=0, target=4, source=10)
        .filter(pl.col("source") == "RXNORM")
        .select(("RxNorm:" + pl.col(end)).alias(end) for end in ("code", "target"))
    )
    types = terms.lazy().select("code", "type")
    allowed = pl.LazyFrame(
        [(type_, nearer) for type_, all_ in _TOWARDS_INGREDIENT.items() for nearer in all_],
        schema=["type", "nearer"],
        orient="row",
    )
    steps = (
        pl.concat([pairs, pairs.select(code="target", target="code")])
        .join(types, on="code")
        .join(types.select(target="code", nearer="type"), on="target")
        .join(allowed, on=["type", "nearer"])
        .select("code", via="target")
        .unique()
        .collect()
    )
    reached = [terms.filter(pl.col("type") == "IN").select("code", target="code")]
    while reached[-1].height:  # ends, because the term types form no loop
        nearer = reached[-1].rename({"code": "via"})
        reached.append(steps.join(nearer, on="via").select("code", "target").unique())
    return pl.concat(reached).unique()


def _successors(terms: pl.DataFrame, retired: Path) -> pl.DataFrame:
    """Each id that was remapped, with the ids of today that took its place."""
    return (
        _fields(retired, code=0, target=4)
        .select(("RxNorm:" + pl.col(end)).alias(end) for end in ("code", "target"))
        .join(terms.lazy(), on="code", how="anti")
        .join(terms.lazy().select(target="code"), on="target", how="semi")
        .unique()
        .collect()
    )


def _shared_ingredients(successors: pl.DataFrame, ingredients: pl.DataFrame) -> pl.DataFrame:
    """An id that was split has only the ingredients that all of its successors have."""
    return (
        successors.select("code", via="target", parts=pl.len().over("code"))
        .join(ingredients.rename({"code": "via"}), on="via")
        .filter(pl.len().over("code", "target") == pl.col("parts"))
        .select("code", "target")
        .unique()
    )


def _packages(terms: pl.DataFrame, attributes: Path) -> pl.DataFrame:
    """RxNorm's own NDCs, and those of its other sources where it has none."""
    rows = (
        _fields(attributes, rxcui=0, attribute=8, source=9, ndc=10)
        .filter(pl.col("attribute") == "NDC")
        .select(
            code=spelled("NDC", pl.col("ndc")),
            target="RxNorm:" + pl.col("rxcui"),
            borrowed=pl.col("source") != "RXNORM",
        )
        .drop_nulls()
        .join(terms.lazy().select(target="code"), on="target", how="semi")
    )
    return rows.sort("borrowed", "target").unique("code", keep="first").drop("borrowed").collect()
