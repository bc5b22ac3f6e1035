"""Files to a dataset."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.names import checked_name
from phenotype_lib.dataset import Dataset, open_dataset, revisions_of
from phenotype_lib.dataset.layout import KIND
from phenotype_lib.dataset.reviewed import drop_edited_charts
from phenotype_lib.ingest.load import Load
from phenotype_lib.ingest.load_plan import LoadPlan
from phenotype_lib.ingest.option_checks import checked_options
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.plain import plain_source
from phenotype_lib.ingest.rejects import edit_rejects, write_rejects
from phenotype_lib.ingest.report import LoadReport, quality, system_notes
from phenotype_lib.ingest.spill import SpillFolder
from phenotype_lib.sources import FORMATS, open_source
from phenotype_lib.sources.source import Source
from phenotype_lib.sources.unread import unread_notes
from phenotype_lib.tables.encoding import text_encoding
from phenotype_lib.tables.folder import Export
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, artefacts, audit, locks
from phenotype_lib.workspace.workspace import local_user

PLAIN = "plain"
_NAMED = 3
Origin = str | os.PathLike[str] | Source | None


def ingest(
    workspace: Workspace,
    path: Origin,
    *,
    name: str,
    format: str | None = None,
    executor: Executor = SERIAL,
    user: str | None = None,
    **options: Any,
) -> LoadReport:
    """Load a file, a folder or a reader's `Source`, and return the quality report.

    The load replaces the dataset, or with `append=True` adds to it; `Options` has the other
    keywords. `path` may be None for a load that only deletes or merges patients. If anything
    fails, the dataset stays as it was.
    """
    name, format = checked_name(name, KIND), format and format.lower()
    if path is None:
        options["append"] = True
        open_dataset(workspace, name)
    chosen = checked_options(**options)
    with (
        text_encoding(chosen.encoding),
        _opened(workspace, path, format, chosen) as source,
        _locked(workspace, name),
    ):
        latest = artefacts.latest(workspace, KIND, name)
        previous = Dataset(workspace.store, latest) if latest else None
        plan = LoadPlan(source, previous, chosen, format, load_vocabulary(workspace), executor)
        if previous and plan.changes_nothing:
            return _report(previous, plan, changed=False)
        dataset = _load(workspace, name, plan, executor)
        drop_edited_charts(workspace, dataset)
        if chosen.delete or chosen.merge:
            edit_rejects(revisions_of(workspace, name))
    with workspace.db.begin() as db:
        revision = dataset.artefact.revision
        audit.record(db, user or local_user(), "dataset.ingest", name, revision=revision)
    return _report(dataset, plan, changed=True)


def revert(
    workspace: Workspace,
    name: str,
    revision: int,
    *,
    executor: Executor = SERIAL,
    user: str | None = None,
) -> LoadReport:
    """Make a new revision that has the rows of an earlier one, and return the quality report.

    Patients who were deleted or merged since then stay so.
    """
    name = checked_name(name, KIND)
    with _locked(workspace, name):
        kept = {each.artefact.revision: each for each in revisions_of(workspace, name)}
        latest = kept.pop(max(kept))
        if revision not in kept:
            raise NotFoundError(
                f"The dataset {name!r} has no earlier revision {revision}. "
                f"It can go back to: {', '.join(map(str, kept)) or 'none'}."
            )
        options, vocabulary = Options(append=True), load_vocabulary(workspace)
        plan = LoadPlan(Source([]), kept[revision], options, None, vocabulary, executor, latest)
        dataset = _load(workspace, name, plan, executor)
    with workspace.db.begin() as db:
        made = dataset.artefact.revision
        audit.record(db, user or local_user(), "dataset.revert", name, revision=made, to=revision)
    return _report(dataset, plan, changed=True)


@contextmanager
def _locked(workspace: Workspace, name: str) -> Iterator[None]:
    busy = f"Another command is loading the dataset {name!r}. Try again when it has finished."
    with locks.hold(workspace, f"{KIND} {name}", busy=busy), locks.using_store(workspace):
        yield


@contextmanager
def _opened(
    workspace: Workspace, origin: Origin, format: str | None, options: Options
) -> Iterator[Source]:
    if origin is None or isinstance(origin, Source):
        yield origin or Source([])
        return
    path = Path(origin).expanduser().resolve()
    if not path.exists():
        raise PhenoloopError(f"Cannot find {path}. Check the path.")
    if options.rejects and options.rejects.resolve().is_relative_to(path):
        raise PhenoloopError("--rejects would be written among the input. Put it elsewhere.")
    if format in ("csv", "tsv", "parquet", "xlsx"):  # the file itself shows which it is
        format = PLAIN
    if format not in (None, PLAIN, *FORMATS):
        valid = ", ".join([PLAIN, *FORMATS])
        raise PhenoloopError(f"Unknown format {format!r}. Valid formats: {valid}.")
    export = Export(workspace, path)
    is_plain = format == PLAIN and not options.mapping
    opened = (
        nullcontext() if is_plain else open_source(export, format=format, mapping=options.mapping)
    )
    with opened as found:
        source = found or plain_source(export)
        yield replace(source, notes=[*source.notes, *unread_notes(export, source, options.key)])


def _load(workspace: Workspace, name: str, plan: LoadPlan, executor: Executor) -> Dataset:
    store = workspace.store
    with (
        artefacts.staging(workspace, "spill") as spill,
        artefacts.staging(workspace, KIND) as folder,
        ExitStack() as undo,
    ):
        load = Load(plan, SpillFolder(store, spill, plan.shards), folder, executor)
        manifest = load.run()
        rejects = plan.options.rejects
        if not rejects and manifest["load"]["rejected_events"]:
            rejects = workspace.private_folder("rejects") / f"{Path(folder).name}.csv"
            undo.callback(rejects.unlink, missing_ok=True)
            write_rejects(store, load.reads, rejects, load.edits)
        manifest["load"]["rejects_file"] = str(rejects.absolute()) if rejects else None
        store.remove(spill)
        artefact = artefacts.commit(
            workspace,
            KIND,
            name,
            hash=plan.hash,
            folders=sorted({path.rpartition("/")[0] for path in manifest["paths"]}),
            manifest=manifest,
            replaces=plan.latest.artefact if plan.latest else None,
        )
        undo.pop_all()
    return Dataset(store, artefact)


def _report(dataset: Dataset, plan: LoadPlan, *, changed: bool) -> LoadReport:
    load = dataset.manifest["load"].copy()
    if not changed:
        load["added_events"] = load["replaced_events"] = load["repeated_events"] = 0
        load["changed_patients"] = load["removed_patients"] = 0
        load["corrected_files"], load["notes"] = [], []
        if plan.options.append:
            load.update({"rejected_events": {}, "incomplete_patients": {}, "rejects_file": None})
    notes = [*load["notes"], *system_notes(dataset.manifest)]
    if changed and plan.repeats:
        more = len(plan.repeats) - _NAMED
        names = ", ".join(plan.repeats[:_NAMED]) + f" and {more} more" * (more > 0)
        notes.append(f"Counted once, as loaded before: {names}.")
    return {
        **quality(dataset),
        **load,
        "rejected": sum(load["rejected_events"].values()),
        "changed": changed,
        "repeated_files": plan.repeats,
        "notes": notes,
    }
