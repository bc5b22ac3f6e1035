"""Sessions as the database holds them: a record, and a log of decisions that only grows."""

import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from phenotype_lib.core.errors import ConflictError, NotFoundError
from phenotype_lib.core.records import Number
from phenotype_lib.session.engine import Decision, Options, kind_of_session
from phenotype_lib.workspace import Workspace, artefacts, audit
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.core import audit as trail
from phenotype_lib.workspace.schema.sessions import decisions, sessions

UNDO = "undo"
MOVED = "session.move"
STALE = "This session has moved on in another window. Look at its current state and answer again."


@dataclass(frozen=True)
class SessionRecord:
    id: str
    kind: str
    cohort: str
    cohort_artefact: int
    """A session keeps the build that it began on, even after the cohort is rebuilt, unless
    patients were deleted or merged."""
    settings: Options
    owner: str
    created_at: str


@dataclass(frozen=True)
class LogEntry:
    step: Number
    request_id: str
    decision: Decision
    user: str
    at: str


def create_session(
    workspace: Workspace,
    *,
    kind: str,
    cohort: str,
    settings: Options,
    owner: str,
    reuse: bool = False,
) -> SessionRecord:
    """With `reuse`, the owner's equal session that has no decision yet serves as the new one."""
    built = artefacts.require(workspace, "cohort", cohort, made_by="build")
    settings = kind_of_session(kind).check_settings(workspace, built.id, settings)
    for other in find_sessions(workspace, kind=kind, cohort=cohort, owner=owner) if reuse else ():
        same = (other.cohort_artefact, other.settings) == (built.id, settings)
        if same and not read_log(workspace, other.id):
            return other
    record = SessionRecord(uuid.uuid4().hex[:12], kind, cohort, built.id, settings, owner, now())
    with workspace.db.begin() as db:
        db.execute(sessions.insert().values(asdict(record)))
        audit.record(db, owner, "session.start", record.id, kind=kind, cohort=cohort)
    return record


def find_sessions(workspace: Workspace, **equal: str) -> list[SessionRecord]:
    """Sessions with the given `id`, `kind`, `cohort` or `owner`, the last used first."""
    last_decision = select(func.max(decisions.c.at)).where(decisions.c.session == sessions.c.id)
    used = func.coalesce(last_decision.scalar_subquery(), sessions.c.created_at)
    query = select(sessions).filter_by(**equal).order_by(used.desc(), sessions.c.created_at.desc())
    with workspace.db.connect() as db:
        return [SessionRecord(**row) for row in db.execute(query).mappings()]


def last_steps(workspace: Workspace) -> dict[str, tuple[int, str]]:
    """For each session that has decisions: their number, and the time of the last."""
    query = select(decisions.c.session, func.max(decisions.c.step), func.max(decisions.c.at))
    with workspace.db.connect() as db:
        rows = db.execute(query.group_by(decisions.c.session))
        return {session: (step, at) for session, step, at in rows}


def get_session(workspace: Workspace, session_id: str) -> SessionRecord:
    if found := find_sessions(workspace, id=session_id):
        return _without_deleted_patients(workspace, found[0])
    raise NotFoundError(f"There is no session {session_id!r}. List them with `phenoloop sessions`.")


def _without_deleted_patients(workspace: Workspace, record: SessionRecord) -> SessionRecord:
    from phenotype_lib.cohort.catalogue import build_to_use

    build = build_to_use(workspace, record.cohort_artefact)
    if build != record.cohort_artefact:
        with workspace.db.begin() as db:
            db.execute(sessions.update().filter_by(id=record.id).values(cohort_artefact=build))
            audit.record(db, record.owner, MOVED, record.id, cohort=record.cohort)
    return replace(record, cohort_artefact=build)


def has_moved(workspace: Workspace, session_id: str) -> bool:
    """Whether the session is on a later build than the one that it began on."""
    with workspace.db.connect() as db:
        return bool(db.scalar(select(trail.c.id).filter_by(action=MOVED, subject=session_id)))


def read_log(workspace: Workspace, session_id: str, *, after: int = 0) -> list[LogEntry]:
    columns = [column for column in decisions.c if column.name != "session"]
    query = select(*columns).where(decisions.c.session == session_id, decisions.c.step > after)
    with workspace.db.connect() as db:
        return [LogEntry(**row) for row in db.execute(query.order_by(decisions.c.step)).mappings()]


def in_force(entries: Iterable[LogEntry]) -> list[Decision]:
    """The decisions that have not been undone."""
    standing: list[Decision] = []
    for entry in entries:
        if entry.decision["action"] == UNDO:
            standing.pop()
        else:
            standing.append(entry.decision)
    return standing


def append(workspace: Workspace, session_id: str, entry: LogEntry) -> None:
    try:
        with workspace.db.begin() as db:
            db.execute(decisions.insert().values(session=session_id, **asdict(entry)))
            action = f"session.{entry.decision['action']}"
            audit.record(db, entry.user, action, session_id, step=entry.step)
    except IntegrityError:
        raise ConflictError(STALE) from None
