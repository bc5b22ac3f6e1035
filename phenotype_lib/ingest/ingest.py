"""Files to a dataset."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.layout import KIND
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.executor import SERIAL, Executor
from phenotype_lib.ingest.intake import Intake
from phenotype_lib.ingest.load import Load
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.plain import plain_source
from phenotype_lib.ingest.rejects import write_rejects
from phenotype_lib.ingest.report import quality
from phenotype_lib.ingest.source import Source
from phenotype_lib.ingest.spill import Workplace
from phenotype_lib.names import checked_name
from phenotype_lib.sources import open_source
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, artefacts, audit, locks
from phenotype_lib.workspace.workspace import local_user

PLAIN = "plain"


def ingest(
    workspace: Workspace,
    path: str | os.PathLike[str] | Source | None,
    *,
    name: str,
    format: str | None = None,
    mapping: str | os.PathLike[str] | None = None,
    executor: Executor = SERIAL,
    user: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Load a file, a folder or a reader's `Source`, and return the quality report.

    The load replaces the dataset, or with `append=True` adds to it; `Options` has the other
    keywords. `path` may be None for a load that only deletes or merges patients. If anything
    fails, the dataset stays as it was.
    """
    name, chosen = checked_name(name, KIND), Options(**options).checked()
    busy = f"Another command is loading the dataset {name!r}. Try again when it has finished."
    with (
        _opened(workspace, path, format, mapping) as source,
        locks.hold(workspace, f"{KIND} {name}", busy=busy),
    ):
        latest = artefacts.latest(workspace, KIND, name)
        previous = Dataset(workspace.store, latest) if latest else None
        intake = Intake(source, previous, chosen, load_vocabulary(workspace), executor)
        if previous and intake.changes_nothing and not chosen.rejects:
            return _report(previous, intake, changed=False)
        dataset = _load(workspace, name, intake, executor)
    with workspace.db.begin() as db:
        revision = dataset.artefact.revision
        audit.record(db, user or local_user(), "dataset.ingest", name, revision=revision)
    return _report(dataset, intake, changed=True)


@contextmanager
def _opened(
    workspace: Workspace,
    path: str | os.PathLike[str] | Source | None,
    format: str | None,
    mapping: str | os.PathLike[str] | None,
) -> Iterator[Source]:
    if path is None or isinstance(path, Source):
        yield path or Source([])
        return
    path = Path(path).expanduser().resolve()
    if not path.exists():
        raise PhenoloopError(f"Cannot find {path}. Check the path.")
    if format and format.lower() == PLAIN and not mapping:
        yield plain_source(path)
        return
    described = Path(mapping) if mapping else None
    with open_source(workspace, path, format=format, mapping=described) as source:
        yield source or plain_source(path)


def _load(workspace: Workspace, name: str, intake: Intake, executor: Executor) -> Dataset:
    store = workspace.store
    with (
        artefacts.staging(workspace, "spill") as spill,
        artefacts.staging(workspace, KIND) as folder,
    ):
        load = Load(intake, Workplace(store, spill, intake.shards), folder, executor)
        manifest = load.run()
        rejects = intake.options.rejects
        if not rejects and manifest["load"]["rejected_events"]:
            rejects = workspace.private_folder("rejects") / f"{Path(folder).name}.csv"
            write_rejects(store, load.reads, rejects)
        manifest["load"]["rejects_file"] = rejects and str(rejects)
        store.remove(spill)
        artefact = artefacts.commit(
            workspace,
            KIND,
            name,
            hash=intake.hash,
            folders=sorted({path.rpartition("/")[0] for path in manifest["paths"]}),
            manifest=manifest,
            replaces=intake.previous.artefact if intake.previous else None,
        )
    return Dataset(store, artefact)


def _report(dataset: Dataset, intake: Intake, *, changed: bool) -> dict[str, Any]:
    """`patients` and `events` are the dataset's; `rejected` and the rest are this load's."""
    load = dataset.manifest["load"]
    if not changed:
        load = load | dict.fromkeys(_CHANGES, 0) | {"corrected_files": [], "notes": []}
        if intake.options.append:
            load |= {"rejected_events": {}, "incomplete_patients": {}, "rejects_file": None}
    rejected = sum(load["rejected_events"].values())
    return (
        quality(dataset)
        | load
        | {"rejected": rejected, "changed": changed, "repeated_files": intake.repeats}
    )


_CHANGES = ("added_events", "replaced_events", "changed_patients", "removed_patients")
