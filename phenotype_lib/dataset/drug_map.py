"""Finds the ingredients of drug codes, in the drug maps that were added to a workspace."""

from collections.abc import Iterable, Sequence

import polars as pl

from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store

DRUG_SYSTEMS = ("NDC", "RxNorm", "RxNorm Extension")
STEPS = pl.Schema({"code": pl.String, "target": pl.String})
"""A drug map: from a package to its product, or from a product to each of its ingredients."""
_MOST_STEPS = 3  # NDC, product, ingredient, and one to spare for a pack or a salt

DrugMaps = tuple[str, ...]
"""Paths in the store. The first that has a code decides."""


def drug_maps_of(releases: Sequence[Artefact]) -> DrugMaps:
    having = (each for each in releases if "drugs" in each.manifest["tables"])
    return tuple(f"{each.folders[0]}/drugs.parquet" for each in having)


def current_drug_maps(workspace: Workspace) -> DrugMaps:
    return drug_maps_of(artefacts.current(workspace, "vocabulary")[::-1])


def ingredients(store: Store, maps: DrugMaps, codes: Iterable[str]) -> pl.DataFrame:
    """`STEPS` from each code that a map has to its ingredients, or else to its product. Sorted."""
    if not maps:
        return STEPS.to_frame()
    code, layer = pl.col("code"), pl.col("layer")
    drugs = pl.Series("code", codes, pl.String).unique().to_frame()
    reached = drugs.filter(code.str.splitn(":", 2).struct[0].is_in(DRUG_SYSTEMS))
    reached = reached.with_columns(target=code)
    rows = pl.concat(store.scan(path).with_columns(layer=n) for n, path in enumerate(maps))
    for _ in range(_MOST_STEPS if reached.height else 0):
        steps = rows.filter(code.is_in(reached["target"].implode()))
        steps = steps.filter(layer == layer.min().over(code)).select(target=code, next="target")
        reached = reached.join(steps.collect(), on="target", how="left").select(
            code, target=pl.coalesce("next", "target")
        )
    return reached.filter(code != pl.col("target")).unique().sort(*STEPS)
