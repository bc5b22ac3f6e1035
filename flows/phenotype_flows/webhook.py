"""Tells the webhook, once, of each run that failed or crashed and each schedule that is overdue.

A dead worker cannot speak for itself, so any process that sees such a thing tells it. The cause
stays in the workspace: it may hold small counts, and a chat room is outside.
"""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from html import escape
from pathlib import Path

from sqlalchemy import Update

from phenotype_lib.core.errors import BusyError, PhenoloopError, describe
from phenotype_lib.runs.record import COMPLETED, RUNNING, list_runs
from phenotype_lib.runs.text import outputs_text, overdue_text
from phenotype_lib.runs.timetable import list_schedules, timestamp
from phenotype_lib.workspace import Workspace, locks
from phenotype_lib.workspace.schema.runs import runs, schedules

TIMEOUT_SECONDS = 15
WATCH_SECONDS = 30
STALE = timedelta(days=7)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Alert:
    pipeline: str
    state: str
    text: str
    detail: Mapping[str, object]
    row: Update


def send_alerts(workspace: Workspace, *, wait: float = 0) -> list[str]:
    """Returns what went wrong. An alert that did not arrive is sent again by the next call."""
    faults: dict[str, str] = {}
    with suppress(BusyError), locks.hold(workspace, "alerts", busy="", wait=wait):
        for alert in _alerts(workspace):
            url = _url(workspace, alert.pipeline)
            if url in faults:
                continue
            if url and (fault := _post(url, alert)):
                faults[url] = f"The webhook of {alert.pipeline} did not take an alert: {fault}."
                continue
            with workspace.db.begin() as db:
                db.execute(alert.row.values(alerted=True))
    return list(faults.values())


@contextmanager
def watching(workspace: Workspace) -> Iterator[None]:
    """Send alerts as they arise, for the length of the block."""
    stopped = threading.Event()

    def watch() -> None:
        known: list[str] = []
        while not stopped.wait(WATCH_SECONDS):
            try:
                faults = send_alerts(workspace)
            except Exception as error:  # the database may be back at the next look
                faults = [f"Cannot look for failed or overdue runs. {describe(error)}"]
            for fault in faults:
                if fault not in known:
                    log.warning(fault)
            known = faults

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _alerts(workspace: Workspace) -> Iterator[_Alert]:
    recent = runs.c.started_at > timestamp(datetime.now(UTC) - STALE)
    for run in reversed(list_runs(workspace, ~runs.c.alerted, runs.c.state != COMPLETED, recent)):
        if run.state != RUNNING:
            text = (
                f"a run of {Path(run.pipeline).name} has {run.state}. {outputs_text(run)} "
                f"`phenoloop runs {run.id}` gives the cause."
            )
            detail = {key: asdict(run)[key] for key in ("flow_run", "outputs")} | {"run": run.id}
            yield _Alert(run.pipeline, run.state, text, detail, runs.update().filter_by(id=run.id))
    with workspace.db.connect() as db:
        told = set(db.scalars(schedules.select().filter_by(alerted=True)))
    for each in list_schedules(workspace):
        if each.overdue and each.pipeline not in told:
            row = schedules.update().filter_by(pipeline=each.pipeline, due_at=each.due_at)
            detail = {"flow_run": None, "due_at": each.due_at}
            yield _Alert(each.pipeline, "overdue", overdue_text(each), detail, row)


def _url(workspace: Workspace, pipeline: str) -> str:
    from phenotype_lib.runs.spec import webhook_of

    with suppress(PhenoloopError, OSError):  # the file itself may be what failed
        if url := webhook_of(pipeline):
            return url
    return workspace.settings["webhook_url"]


def _post(url: str, alert: _Alert) -> str | None:
    """What went wrong, without the URL, which is often a secret."""
    import httpx

    text = escape(alert.text, quote=False)  # chat services read <...> as a mention
    message = {"text": f"Phenoloop: {text}", "pipeline": alert.pipeline, "state": alert.state}
    try:
        answer = httpx.post(url, json={**message, **alert.detail}, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__
    return None if answer.is_success else f"status {answer.status_code}"
