"""Adds, lists and removes a workspace's vocabularies. Each name has numbered versions."""

import os
from pathlib import Path
from typing import NotRequired, cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.hashing import content_hash, file_hash
from phenotype_lib.core.names import checked_name
from phenotype_lib.core.records import Number
from phenotype_lib.tables.folder import Export, stem
from phenotype_lib.tables.table import readable
from phenotype_lib.vocabulary.bundled import bundled_gems, bundled_layer
from phenotype_lib.vocabulary.files import VocabularyContents, read_vocabulary
from phenotype_lib.vocabulary.layer import (
    CODE_SYSTEM,
    SCHEMAS,
    Layer,
    conform,
    named_codes,
    on_disk,
    with_families,
)
from phenotype_lib.vocabulary.package import icd_release
from phenotype_lib.vocabulary.vocabulary import KIND, added_releases
from phenotype_lib.workspace import Workspace, artefacts, audit
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.workspace import local_user

_MERGE_ROWS = 1_000_000


class Sizes(TypedDict):
    codes: Number
    codes_by_system: dict[str, Number]
    gems: Number
    drugs: Number
    concepts: Number


class VocabularySummary(Sizes):
    name: str
    version: Number | str
    added_at: str | None
    files: NotRequired[list[str]]


class AddedVocabulary(VocabularySummary):
    changed: bool
    notes: list[str]


def add_vocabulary(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    system: str | None = None,
    user: str | None = None,
) -> AddedVocabulary:
    """Read a file or folder as the next version of `name`, unless it is that version already.

    `system` is for a plain table whose codes do not say theirs.
    """
    path = Path(path).resolve()
    if not path.exists():
        raise PhenoloopError(f"Cannot find {path}. Check the path.")
    name = checked_name(name or stem(path), "vocabulary")
    latest = artefacts.latest(workspace, KIND, name)
    fix = "A download may have been cut short, or a file changed since."
    with workspace.scratch() as scratch, readable(path, "a vocabulary", fix, EOFError):
        contents = read_vocabulary(Export(workspace, path), system, scratch)
        hash_ = content_hash([system, sorted(map(file_hash, contents.files))])
        if latest and latest.hash == hash_:
            return {**_summary(latest), "changed": False, "notes": contents.notes}
        added = _store(workspace, name, hash_, contents, latest, scratch)
    _record(workspace, user, "vocabulary.add", added)
    return {**_summary(added), "changed": True, "notes": contents.notes}


def remove_vocabulary(workspace: Workspace, name: str, *, user: str | None = None) -> None:
    releases = {added.name: added for added in added_releases(workspace)}
    if name not in releases:
        raise NotFoundError(
            f"No vocabulary named {name!r} was added (there are: {', '.join(releases) or 'none'})."
        )
    removed = artefacts.commit(
        workspace, KIND, name, hash="", folders=[], manifest={"tables": []}, replaces=releases[name]
    )
    _record(workspace, user, "vocabulary.remove", removed)


def list_vocabularies(workspace: Workspace) -> list[VocabularySummary]:
    """Those in use, the one that has the last word first."""
    name, version = icd_release().split(maxsplit=1)
    built_in: VocabularySummary = {
        "name": name,
        "version": version,
        "added_at": None,
        **_counts({**bundled_layer(), **bundled_gems()}),
    }
    return [*map(_summary, added_releases(workspace)), built_in]


def _store(
    workspace: Workspace,
    name: str,
    hash_: str,
    contents: VocabularyContents,
    latest: Artefact | None,
    scratch: Path,
) -> Artefact:
    store = workspace.store
    with artefacts.staging(workspace, KIND) as folder:
        stored = {}
        for table in SCHEMAS:
            parts = [conform(table, layer[table]) for layer in contents.layers if table in layer]
            if not parts:
                continue
            rows = _merged(pl.concat(parts), scratch) if table == "codes" else pl.concat(parts)
            if rows.head(1).collect().is_empty():
                continue
            with store.create(file := f"{folder}/{table}.parquet") as out:
                rows.sink_parquet(out)
            stored[table] = store.scan(file)
        if not stored:
            raise PhenoloopError(f"{contents.files[0].name} holds no codes. Check the file.")
        files = sorted(file.name for file in contents.files)
        manifest = {"tables": list(stored), "files": files, **_counts(stored)}
        return artefacts.commit(
            workspace, KIND, name, hash=hash_, folders=[folder], manifest=manifest, replaces=latest
        )


def _merged(codes: pl.LazyFrame, scratch: Path) -> pl.LazyFrame:
    """One row for each code, sorted. Athena has millions, so they go a few systems at a time."""
    rows = on_disk(codes.with_columns(CODE_SYSTEM), scratch)
    sizes = rows.group_by("system").len().sort("system")
    groups = sizes.group_by(pl.col("len").cum_sum() // _MERGE_ROWS, maintain_order=True)
    parts = (
        with_families(rows.filter(pl.col("system").is_in(systems)).collect())
        for systems in groups.agg("system").collect()["system"].to_list()
    )
    none = SCHEMAS["codes"].to_frame().lazy()
    return pl.concat([none, *(on_disk(part.lazy(), scratch) for part in parts)])


def _counts(layer: Layer) -> Sizes:
    gems, drugs, concepts = (
        layer[table].select(pl.len()).collect().item() if table in layer else 0
        for table in ("gems", "drugs", "concepts")
    )
    named = named_codes(layer["codes"] if "codes" in layer else SCHEMAS["codes"].to_frame().lazy())
    systems = named.group_by(CODE_SYSTEM).len()
    by_system = dict(systems.sort("system").collect().iter_rows())
    return {
        "codes": sum(by_system.values()),
        "codes_by_system": by_system,
        "gems": gems,
        "drugs": drugs,
        "concepts": concepts,
    }


def _summary(added: Artefact) -> VocabularySummary:
    facts = cast(Sizes, {key: value for key, value in added.manifest.items() if key != "tables"})
    return {"name": added.name, "version": added.revision, "added_at": added.created_at, **facts}


def _record(workspace: Workspace, user: str | None, action: str, release: Artefact) -> None:
    with workspace.db.begin() as db:
        audit.record(db, user or local_user(), action, f"{release.name}@{release.revision}")
