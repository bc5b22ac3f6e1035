"""Finds the ingredients of drug codes, in the drug maps that were added to a workspace."""

from collections.abc import Iterable, Sequence

import polars as pl

from phenotype_lib.core.codes.roles import DRUG_SYSTEMS
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store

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


def steps_from(store: Store, maps: DrugMaps, codes: Iterable[str]) -> pl.DataFrame:
    """The `STEPS` that lead from these codes to their ingredients."""
    found = STEPS.to_frame()
    if not maps:
        return found
    code, layer = pl.col("code"), pl.col("layer")
    reached = pl.Series("code", codes, pl.String).unique()
    reached = reached.filter(reached.str.splitn(":", 2).struct[0].is_in(DRUG_SYSTEMS))
    rows = pl.concat(store.scan(path).with_columns(layer=n) for n, path in enumerate(maps))
    rows = pl.concat([rows, _as_packages(rows, reached)])
    for _ in range(_MOST_STEPS if len(reached) else 0):
        steps = rows.filter(code.is_in(reached.implode()))
        new = steps.filter(layer == layer.min().over(code)).select(*STEPS).collect()
        found, reached = pl.concat([found, new]), new["target"]
    return found.filter(code != pl.col("target")).unique()


def _as_packages(rows: pl.LazyFrame, codes: pl.Series) -> pl.LazyFrame:
    """A nine-digit NDC names a product, and leads where the first of its packages does."""
    short = codes.filter(codes.str.contains(r"^NDC:\d{5}-?\d{4}$"))
    if short.is_empty():
        return rows.clear()
    stems = pl.LazyFrame({"short": short, "stem": short.str.replace("-", "", literal=True)})
    code = pl.col("code")
    packages = rows.with_columns(stem=code.str.head(len("NDC:") + 9)).join(stems, on="stem")
    first = packages.filter(code == code.min().over("short"))
    return first.with_columns(code="short").select(rows.collect_schema().names()).collect().lazy()


def targets(steps: pl.DataFrame) -> pl.DataFrame:
    """Each `code` of the steps with every `target` on its way. An ingredient `is_last`, as is a
    product whose ingredients are unknown."""
    reached, passed = steps, []
    for _ in range(_MOST_STEPS - 1):
        passed.append(reached.with_columns(is_last=False))
        onward = reached.join(steps.select(target="code", next="target"), on="target", how="left")
        reached = onward.select("code", target=pl.coalesce("next", "target"))
    rows = pl.concat([*passed, reached.with_columns(is_last=True)])
    rows = rows.filter(pl.col("code") != pl.col("target"))
    return rows.group_by(*STEPS).agg(pl.col("is_last").any()).sort(*STEPS)
