"""Writes a run's record as the run goes, so that it is true wherever the run stops."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace

from phenotype_lib.core.errors import BusyError, describe
from phenotype_lib.runs.record import (
    COMPLETED,
    CRASHED,
    FAILED,
    RUNNING,
    Kind,
    Note,
    Output,
    Run,
    stored_runs,
)
from phenotype_lib.runs.text import outputs_text
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.schema.runs import runs

SCHEDULED_WAIT_SECONDS = 6 * 3600
# Outlasts a listing, which tries the lock to see whether a run is alive.
_WAIT_SECONDS = 1


class Recorder:
    def __init__(self, workspace: Workspace, run_id: int) -> None:
        self.workspace, self.id = workspace, run_id

    @property
    def run(self) -> Run:
        return stored_runs(self.workspace, 1, runs.c.id == self.id)[0]

    def set(self, **values: object) -> None:
        with self.workspace.db.begin() as db:
            db.execute(runs.update().filter_by(id=self.id).values(values))

    def note(self, step: str, texts: Iterable[str]) -> None:
        if new := [Note(step, text) for text in texts]:
            self.set(notes=[asdict(note) for note in [*self.run.notes, *new]])

    @contextmanager
    def changing(self, kind: Kind, name: str, look: Callable[[], object]) -> Iterator[None]:
        """Record whether the block, even if it fails, changes what `look` sees."""
        before, output = look(), Output(kind, name, changed=True)
        already = output in (self.run.outputs or ())
        self._mark(replace(output, changed=already or None))
        try:
            yield
        finally:
            self._mark(replace(output, changed=already or look() != before))

    def _mark(self, output: Output) -> None:
        outputs = {(each.kind, each.name): each for each in [*(self.run.outputs or ()), output]}
        self.set(outputs=list(map(asdict, outputs.values())))

    def previous(self) -> Run | None:
        """The last completed run of its like. With a day, a run scores those still at risk;
        without one, everybody ever selected."""
        run = self.run
        like = runs.c.as_of.is_not(None) if run.as_of else runs.c.as_of.is_(None)
        same = runs.c.pipeline == run.pipeline
        return next(
            iter(stored_runs(self.workspace, 1, same, like, runs.c.state == COMPLETED)), None
        )


@contextmanager
def recording(
    workspace: Workspace, pipeline: str, *, user: str, scheduled: bool = False
) -> Iterator[Recorder]:
    """The block is a run, and the only one of its pipeline. A scheduled one waits its turn.

    An error that leaves the block carries a note that says which outputs changed.
    """
    busy = f"Another run of {pipeline} has not finished. See `phenoloop runs`."
    wait = SCHEDULED_WAIT_SECONDS if scheduled else _WAIT_SECONDS
    with ExitStack() as held:
        try:
            held.enter_context(locks.hold(workspace, pipeline, busy=busy, wait=wait))
        except BusyError:
            _end(_start(workspace, pipeline, user, scheduled), FAILED, busy)
            raise
        with workspace.db.begin() as db:
            killed = runs.update().filter_by(pipeline=pipeline, state=RUNNING)
            db.execute(killed.values(state=CRASHED))
        recorder = _start(workspace, pipeline, user, scheduled)
        try:
            with locks.using_store(workspace):
                yield recorder
        except Exception as error:
            _end(recorder, FAILED, describe(error))
            error.add_note(f"Run {recorder.id} failed. {outputs_text(recorder.run)}")
            raise
        except BaseException:
            _end(recorder, CRASHED, "It was stopped before it had finished.")
            raise
        _end(recorder, COMPLETED, None)


def _start(workspace: Workspace, pipeline: str, user: str, scheduled: bool) -> Recorder:
    start = runs.insert().values(
        pipeline=pipeline,
        state=RUNNING,
        started_at=now(),
        user=user,
        scheduled=scheduled,
        outputs=[],
        alerted=False,
    )
    with workspace.db.begin() as db:
        run_id = db.execute(start.returning(runs.c.id)).scalar_one()
        audit.record(db, user, "run.start", pipeline, run=run_id, scheduled=scheduled)
    return Recorder(workspace, run_id)


def _end(recorder: Recorder, state: str, error: str | None) -> None:
    recorder.set(state=state, finished_at=now(), error=error)
