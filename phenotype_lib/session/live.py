"""An engine tied to its log: every decision is stored before it is acknowledged."""

import uuid
from typing import Any, Generic

from typing_extensions import TypeVar

from phenotype_lib.cohort.catalogue import StaleCohort, cohort_by_id
from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.library.conflicts import OnConflict
from phenotype_lib.session import log
from phenotype_lib.session.engine import Decision, Options, Position, Saver, kind_of_session
from phenotype_lib.session.log import UNDO
from phenotype_lib.session.parsing import Strict, Text, parsed
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.database import now
from phenotype_lib.workspace.workspace import local_user

View = TypeVar("View", default=Any)
"""The record that a kind of session shows: its engine's view with a `Position`."""


class SaveOptions(Strict):
    """The options for saving that every kind of session has."""

    step: int | None = None
    """That of the view that the user saw. If the session has moved on, nothing is saved."""
    merge: bool = False
    replace: bool = False
    seen: tuple[Text, ...] = ()


class LiveSession(Generic[View]):
    """Opens a stored session where it left off. A Ray actor hosts one; Python can use it bare."""

    def __init__(
        self, workspace: Workspace, session_id: str, shared: Any = None, *, user: str | None = None
    ) -> None:
        self.workspace, self.user = workspace, user or local_user()
        self.record = log.get_session(workspace, session_id)
        kind = kind_of_session(self.record.kind)
        if shared is None:
            shared = kind.load_shared(workspace, self.record.cohort_artefact)
        self.engine = kind.open_engine(shared, self.record.settings)
        self.entries: list[log.LogEntry] = []
        self._artefacts_seen = 0

    def view(self) -> View:
        """The engine's view, with the `step` that the next decision must quote."""
        self._catch_up()
        return self._view()

    def decide(
        self,
        decision: Decision,
        *,
        user: str | None = None,
        step: int | None = None,
        request_id: str | None = None,
    ) -> View:
        """Store a decision and return the new view.

        `step` is that of the view that the user answered; a stale one is refused. A repeated
        `request_id` counts once.
        """
        self._catch_up()
        for entry in self.entries:
            if entry.request_id == request_id:
                if entry.decision != decision and entry.decision != self._completed(decision):
                    raise ConflictError("That request id was used for another decision.")
                return self._view()
        if step is not None and step != len(self.entries):
            raise ConflictError(log.STALE)
        undo = decision.get("action") == UNDO
        decision = self._completed(decision)
        if not undo:
            self.engine.apply(decision)
        elif not log.in_force(self.entries):
            raise PhenoloopError("There is nothing to undo.")
        request_id, user = request_id or uuid.uuid4().hex, user or self.user
        entry = log.LogEntry(len(self.entries) + 1, request_id, decision, user, now())
        try:
            log.append(self.workspace, self.record.id, entry)
        except BaseException:
            self._replay()
            raise
        self.entries.append(entry)
        if undo:
            self._replay()
        return self._view()

    def query(self, name: str, arguments: Options) -> Any:
        self._catch_up()
        return self.engine.query(name, arguments)

    def save(
        self, *, user: str | None = None, options: Options | None = None, **more: Any
    ) -> list[str]:
        """Store the result as library drafts, and return their names.

        The options, in `options` or as keywords, are the engine's own and those of `SaveOptions`.
        """
        self._catch_up()
        own = (options or {}) | more
        shared = {key: own.pop(key) for key in SaveOptions.model_fields if key in own}
        saving = parsed(SaveOptions, shared, "options")
        if saving.step not in (None, len(self.entries)):
            raise ConflictError(log.STALE)
        on_conflict = OnConflict(saving.merge, saving.replace, saving.seen)
        saver = Saver(user or self.user, self.record.id, on_conflict)
        return self.engine.save(self.workspace, saver, own)

    def _completed(self, decision: Decision) -> Decision:
        return decision if decision.get("action") == UNDO else self.engine.completed(decision)

    def _view(self) -> Any:
        position = Position(
            session=self.record.id,
            kind=self.record.kind,
            cohort=self.record.cohort,
            step=len(self.entries),
            can_undo=bool(log.in_force(self.entries)),
        )
        return {**self.engine.view(), **position}

    def _catch_up(self) -> None:
        """Take in what an earlier host, or another process, has stored."""
        self._leave_out_deleted_patients()
        if unseen := log.read_log(self.workspace, self.record.id, after=len(self.entries)):
            self.entries += unseen
            self._replay()

    def _leave_out_deleted_patients(self) -> None:
        """After a deletion or a merge, go on with the cohort's new build, or refuse."""
        if (last := artefacts.last_id(self.workspace)) == self._artefacts_seen:
            return
        record = log.get_session(self.workspace, self.record.id)
        if isinstance(cohort := cohort_by_id(self.workspace, record.cohort_artefact), StaleCohort):
            cohort.refuse()
        if record.cohort_artefact != self.record.cohort_artefact:
            kind = kind_of_session(record.kind)
            shared = kind.load_shared(self.workspace, record.cohort_artefact)
            self.record, self.engine = record, kind.open_engine(shared, record.settings)
            self._replay()
        self._artefacts_seen = last

    def _replay(self) -> None:
        self.engine.reset()
        for decision in log.in_force(self.entries):
            try:
                self.engine.apply(decision)
            except PhenoloopError:
                # A code may have left the cohort with its patients. The other decisions stand.
                if not log.has_moved(self.workspace, self.record.id):
                    raise
