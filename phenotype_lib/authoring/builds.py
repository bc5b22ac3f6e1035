"""The record of each build of a library cohort, from the request to its end."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal, cast

from sqlalchemy import ColumnElement, select
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.accounts.users import key_of
from phenotype_lib.cohort import open_cohort
from phenotype_lib.cohort.building import building
from phenotype_lib.cohort.checks import UnusableCohortError
from phenotype_lib.core.errors import (
    BusyError,
    ConflictError,
    NotFoundError,
    PhenoloopError,
    describe,
)
from phenotype_lib.core.executor import Executor, reporting_progress
from phenotype_lib.core.names import checked_name
from phenotype_lib.core.passes import alone
from phenotype_lib.core.records import Number
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.dataset import open_dataset
from phenotype_lib.library.entries import parse_reference, reference
from phenotype_lib.library.patient_ids import names_with_ids
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.builds import builds

State = Literal["waiting", "running", "completed", "failed", "cancelled", "crashed"]
MOST_OPEN = 10
LISTED = 50
_IS_OPEN = builds.c.state.in_(("waiting", "running"))


class Build(TypedDict):
    id: str
    """Names it in addresses."""
    name: str
    """Of the library's cohort definition."""
    version: Number
    """That definition's."""
    dataset: str
    cohort: str
    user: str
    """Who asked for it."""
    state: State
    """It has `crashed` if its process or the service ended first."""
    shards: Number
    """The dataset's parts, which are built one by one."""
    done_shards: Number
    """Those that are built."""
    asked_at: str
    """In UTC."""
    finished_at: str | None
    """In UTC. Null until then."""
    error: str | None
    """Why it failed, and what to do. It holds no count."""


class _CancelledError(PhenoloopError):
    pass


@contextmanager
def requested(
    workspace: Workspace, ref: str, *, dataset: str, cohort: str | None = None, user: str
) -> Iterator[Build]:
    """Record a waiting build. If it is still open after the block, or after the death of this
    process, it has crashed."""
    entry, data = library.get(workspace, ref), open_dataset(workspace, dataset)
    cohort = checked_name(cohort or entry.name, "cohort")
    _definition(workspace, entry, data.name, cohort)
    if names_with_ids(workspace, [cohort], entry.codes):
        raise PhenoloopError("That name holds a patient's id, and everyone sees it. Use another.")
    _require_room(workspace, cohort)
    row = {"id": uuid.uuid4().hex, "name": entry.name, "version": entry.version, "user": user}
    row |= {"dataset": data.name, "cohort": cohort, "state": "waiting", "asked_at": now()}
    with locks.hold(workspace, _lock(build := str(row["id"])), busy=""):
        with workspace.db.begin() as db:
            db.execute(builds.insert().values(**row, shards=data.shards, done_shards=0))
            audit.record(db, user, "build cohort", cohort, used=entry.ref, dataset=data.name)
        yield get_build(workspace, build)


def run_build(workspace: Workspace, build_id: str, executor: Executor) -> None:
    """Do a waiting build, and record how it ended."""

    def advance(done: int, shards: int) -> None:
        if not _change_open(workspace, build_id, state="running", shards=shards, done_shards=done):
            raise _CancelledError

    build = get_build(workspace, build_id)
    try:
        advance(0, build["shards"])
        entry = library.get(workspace, reference(build["name"], build["version"]))
        with locks.using_store(workspace), reporting_progress(advance):
            spec = _definition(workspace, entry, build["dataset"], build["cohort"])
            alone(building(workspace, spec, as_of=None, matrix=True), executor)
    except Exception as error:
        fail_build(workspace, build_id, error)
    else:  # even if it was cancelled after its last shard, since the cohort is there
        ended = {"state": "completed", "done_shards": builds.c.shards, "finished_at": now()}
        with workspace.db.begin() as db:
            db.execute(builds.update().filter_by(id=build_id).values(ended))


def fail_build(workspace: Workspace, build_id: str, error: Exception) -> None:
    cause = error.without_counts if isinstance(error, UnusableCohortError) else describe(error)
    _change_open(workspace, build_id, state="failed", error=cause, finished_at=now())


def cancel_build(workspace: Workspace, build_id: str, *, user: str, anyones: bool) -> Build:
    """A running one stops when the shards under way are done."""
    build = get_build(workspace, build_id)
    if not anyones and key_of(build["user"]) != key_of(user):
        raise ForbiddenError(f"Only {build['user']} or an admin can cancel this build.")
    if not _change_open(workspace, build_id, state="cancelled", finished_at=now()):
        raise ConflictError("This build has already ended.")
    with workspace.db.begin() as db:
        audit.record(db, user, "cancel build", build["cohort"])
    return get_build(workspace, build_id)


def get_build(workspace: Workspace, build_id: str) -> Build:
    if found := _checked(workspace, builds.c.id == build_id):
        return found[0]
    raise NotFoundError("There is no such build.")


def list_builds(workspace: Workspace, ref: str | None = None) -> list[Build]:
    """The newest first; with `ref`, those of any version of its name."""
    return _checked(workspace, *([builds.c.name == parse_reference(ref)[0]] if ref else []))


def _definition(
    workspace: Workspace, entry: library.Entry, dataset: str, cohort: str
) -> CohortDefinition:
    """Sessions, models and pipelines go by a cohort's name, so it keeps its meaning."""
    if not isinstance(entry.definition, CohortDefinition):
        raise PhenoloopError(f"{entry.name!r} is a {entry.kind}. Only a cohort can be built.")
    if entry.version is None:
        raise PhenoloopError(f"{entry.ref} is not approved. Ask for a review of it first.")
    with suppress(NotFoundError):
        there = open_cohort(workspace, cohort).spec
        own = {version.hash for version in library.all_versions(workspace, entry.name)}
        if there.dataset != dataset or replace(there, name="", dataset="").hash not in own:
            raise PhenoloopError(
                f"A cohort named {cohort!r} was built from another definition or dataset. "
                "Give this one another name."
            )
    return replace(entry.definition, name=cohort, dataset=dataset)


def _require_room(workspace: Workspace, cohort: str) -> None:
    ahead = _checked(workspace, _IS_OPEN)
    if same := next((build for build in ahead if build["cohort"] == cohort), None):
        raise ConflictError(f"{same['user']} is already building {cohort!r}. Wait for that.")
    if len(ahead) >= MOST_OPEN:
        raise BusyError(f"{MOST_OPEN} builds are waiting. Try again when one has finished.")


def _lock(build_id: str) -> str:
    return f"requested build {build_id}"


def _checked(workspace: Workspace, *conditions: ColumnElement[bool]) -> list[Build]:
    """An open build whose lock nobody holds has crashed."""
    with workspace.db.connect() as db:
        unfinished = db.scalars(select(builds.c.id).where(_IS_OPEN, *conditions)).all()
    for build_id in unfinished:
        with suppress(BusyError), locks.hold(workspace, _lock(build_id), busy="", shared=True):
            _change_open(workspace, build_id, state="crashed")
    query = select(*builds.c[tuple(Build.__annotations__)]).where(*conditions)
    query = query.order_by(builds.c.number.desc()).limit(LISTED)
    with workspace.db.connect() as db:
        return [cast(Build, dict(row)) for row in db.execute(query).mappings()]


def _change_open(workspace: Workspace, build_id: str, **values: object) -> bool:
    """Whether it was still open."""
    change = builds.update().where(builds.c.id == build_id, _IS_OPEN)
    with workspace.db.begin() as db:
        return bool(db.execute(change.values(values)).rowcount)
