"""Every patient id that a workspace has held, so that none is taken for harmless text."""

from collections.abc import Iterator, Sequence

import polars as pl

from phenotype_lib.dataset.dataset import Dataset
from phenotype_lib.dataset.layout import KIND
from phenotype_lib.dataset.records import Manifest
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.schema.core import artefacts as table
from phenotype_lib.workspace.store import Store

FORMER = "former_ids"
"""The kind of artefact that keeps the bare ids of the revisions that a cleanup removes."""


def all_patient_ids(workspace: Workspace) -> Iterator[pl.Series]:
    """The ids of all datasets and revisions, with those that were deleted, merged or replaced.

    They come about a shard at a time, without nulls. An id may come more than once.
    """
    found = artefacts.where(workspace, table.c.kind.in_([KIND, FORMER]))
    return _ids(workspace.store, _paths(workspace.store, found))


def keep_former_ids(
    workspace: Workspace, folder: str, going: Sequence[Artefact], staying: Sequence[Artefact]
) -> None:
    """Stores in `folder` the ids that only the revisions that are `going` have."""
    store = workspace.store
    kept = _paths(store, staying)
    lost = pl.Series("patient_id", dtype=pl.String)
    paths = [path for path in _paths(store, going) if path not in kept]
    for ids in _ids(store, paths):
        lost = pl.concat([lost, ids]).unique()
    for ids in _ids(store, kept if len(lost) else []):
        lost = lost.filter(~lost.is_in(ids.implode()))
    if len(lost):
        store.write_parquet(path := f"{folder}/ids.parquet", lost.sort().to_frame())
        manifest = {"paths": [path]}
        artefacts.commit(
            workspace, FORMER, folder, hash="", folders=[folder], manifest=manifest, replaces=None
        )


def _paths(store: Store, found: Sequence[Artefact]) -> list[str]:
    """The files that have their ids."""
    paths = [path for each in found if each.kind == FORMER for path in each.manifest["paths"]]
    revisions = {
        (each.name, each.revision): Dataset(store, each).manifest
        for each in found
        if each.kind == KIND
    }
    for (name, number), manifest in revisions.items():
        following = revisions.get((name, number + 1))
        if not (following and _only_adds(following, manifest)):
            own = [manifest["edits"], *(shard["patients_path"] for shard in manifest["shards"])]
            paths += [path for path in own if path in manifest["paths"]]
    return list(dict.fromkeys(paths))


def _only_adds(later: Manifest, earlier: Manifest) -> bool:
    """Whether the later revision's patients and edits name all ids of the earlier one."""
    same_patients = later["snapshot"] == earlier["snapshot"] and not later.get("emptied")
    return same_patients and not later["load"]["replaced_events"]


def _ids(store: Store, paths: Sequence[str]) -> Iterator[pl.Series]:
    for path in paths:
        columns = pl.selectors.by_name("patient_id", "merged_into", require_all=False)
        for ids in store.scan(path).select(columns).collect():
            yield ids.drop_nulls().alias("patient_id")
