"""Takes the patients out of builds, and of their datasets, from before a deletion or a merge.

No command reads those patients any more. What stays lets a cohort be listed, scored on newer
data and built again, and lets a session find the new build.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from phenotype_lib.cohort import cohort
from phenotype_lib.cohort.building import INDEX_DATES
from phenotype_lib.dataset import Dataset, layout
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store


def emptied(store: Store, kept: Sequence[Artefact], *, dry_run: bool) -> dict[int, Artefact]:
    """Those of the artefacts that must change, as they are to be, by id."""
    revisions = [Dataset(store, each) for each in kept if each.kind == layout.KIND]
    latest = {dataset.name: dataset for dataset in revisions}
    overtaken = {
        dataset.artefact.id: latest[dataset.name]
        for dataset in revisions
        if dataset.lacks_edits_of(latest[dataset.name])
    }
    changed = _changed(store, kept, overtaken, dry_run)
    return {new.id: new for old, new in changed if new != old}


def _changed(
    store: Store, kept: Sequence[Artefact], overtaken: Mapping[int, Dataset], dry_run: bool
) -> Iterator[tuple[Artefact, Artefact]]:
    for each in kept:
        if each.id in overtaken:
            latest = overtaken[each.id]
            tables = {
                n: _remaining_codes(store, each.manifest[n], latest, dry_run)
                for n in ("codes", "names")
            }
            files = [*tables.values(), each.manifest["days"], each.manifest["edits"]]
            files += [path for path in [each.manifest["files"]] if isinstance(path, str)]
            yield each, _with_only(each, files, **tables)
        elif each.kind in (cohort.KIND, cohort.SCORING_KIND) and each.inputs[0] in overtaken:
            dates = _index_dates(store, each, overtaken[each.inputs[0]], dry_run)
            # Without a key, the next build takes over no facts from this one.
            yield each, _with_only(each, [dates], facts_key=None)


def _with_only(artefact: Artefact, files: Sequence[str | None], **more: str | None) -> Artefact:
    paths = [path for path in files if path]
    folders = sorted({path.rpartition("/")[0] for path in paths})
    manifest = artefact.manifest | {"paths": paths, "emptied": True} | more
    return replace(artefact, folders=folders, manifest=manifest)


def _index_dates(store: Store, build: Artefact, latest: Dataset, dry_run: bool) -> str | None:
    """The file of the index dates that the user listed, with the deletions and merges made."""
    files = (path for folder in build.folders for path in store.files(folder))
    if not (path := next((path for path in files if path.endswith(INDEX_DATES)), None)):
        return None
    dates = store.scan(path).collect()
    edited = latest.edited(dates)
    return path if edited.equals(dates) else _written(store, cohort.KIND, path, edited, dry_run)


def _remaining_codes(store: Store, path: str | None, latest: Dataset, dry_run: bool) -> str | None:
    """The file of a table of codes, without those that have gone with a deleted patient."""
    if not path:
        return None
    rows = store.scan(path).collect()
    remaining = list(latest.code_names()["code"])
    remaining += list(latest.dictionary()["code"]) if "name" in rows.columns else []
    kept = rows.filter(pl.col("code").is_in(remaining))
    if "standard" in rows.columns:
        kept = kept.filter(pl.col("standard").is_in(remaining).fill_null(True))
    return path if kept.equals(rows) else _written(store, layout.KIND, path, kept, dry_run)


def _written(store: Store, kind: str, old: str, rows: pl.DataFrame, dry_run: bool) -> str:
    """The path of a new file with the name of the old one."""
    path = f"{kind}/{uuid.uuid4().hex}/{old.rpartition('/')[2]}"
    if not dry_run:
        store.write_parquet(path, rows)
        store.flush(path.rpartition("/")[0])
    return path
