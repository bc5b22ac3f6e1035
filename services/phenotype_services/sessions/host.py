"""A capped pool of session actors that start on demand and are released when idle."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayActorError

from phenotype_lib.core.errors import BusyError
from phenotype_lib.session import log
from phenotype_lib.session.engine import Decision, kind_of_session
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.actor import start_actor
from phenotype_services.sessions.runtime import result_of, running_ray

ATTEMPTS = 4
YIELD_SECONDS = 60  # of idleness, after which a session gives its place to one that has none


@dataclass
class _Seat:
    actor: Any
    cohort: tuple[str, int]
    shared: Any
    """The cohort's matrix in the object store, which frees it when its last seat has gone."""
    callers: int = 0
    used: float = field(default_factory=time.monotonic)


class SessionHost:
    """Safe to call from many threads."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.capacity = workspace.settings.number("max_sessions")
        self.idle_seconds = workspace.settings.number("session_idle_seconds")
        self._seats: dict[str, _Seat] = {}
        self._lock = threading.Lock()
        self._seating = threading.Lock()  # held while a matrix loads; seated sessions go on

    def __len__(self) -> int:
        return len(self._seats)

    def session(self, session_id: str) -> "HostedSession":
        return HostedSession(self, session_id)

    def pids(self) -> dict[str, int]:
        """The process id of each live actor, by session."""
        found = {}
        for session_id, seat in self._seats.copy().items():
            with suppress(RayActorError):
                found[session_id] = result_of(seat.actor.pid.remote())
        return found

    def call(self, session_id: str, method: str, **arguments: Any) -> Any:
        """Call the session. If its actor has died, a new one resumes from the log."""
        for _ in range(ATTEMPTS):
            with self._seated(session_id) as seat:
                actor = seat.actor
                try:
                    return result_of(actor.call.remote(method, arguments))
                except RayActorError:
                    with self._lock:
                        if seat.actor is actor:
                            ray.kill(actor)
                            seat.actor = start_actor(self.workspace, session_id, seat.shared)
        raise BusyError("The session's process keeps stopping. No decision is lost; try again.")

    def release_idle(self, seconds: float, most: int | None = None) -> None:
        with self._lock:
            waiting = [(seat.used, key) for key, seat in self._seats.items() if not seat.callers]
            for used, session_id in sorted(waiting)[:most]:
                if time.monotonic() - used >= seconds:
                    ray.kill(self._seats.pop(session_id).actor)

    @contextmanager
    def _seated(self, session_id: str) -> Iterator[_Seat]:
        seat = self._join(session_id)
        if seat is None:
            with self._seating:
                seat = self._join(session_id) or self._new_seat(session_id)
        try:
            yield seat
        finally:
            with self._lock:
                seat.callers -= 1
                seat.used = time.monotonic()

    def _join(self, session_id: str) -> _Seat | None:
        with self._lock:
            if seat := self._seats.get(session_id):
                seat.callers += 1
            return seat

    def _new_seat(self, session_id: str) -> _Seat:
        record = log.get_session(self.workspace, session_id)
        if len(self) >= self.capacity:
            self.release_idle(YIELD_SECONDS, most=1)
        if len(self) >= self.capacity:
            raise BusyError(
                f"All {self.capacity} places for live sessions are taken. One is freed when its "
                f"session has been idle for {min(self.idle_seconds, YIELD_SECONDS)} seconds. "
                "Try again later, or have max_sessions raised."
            )
        cohort = (record.kind, record.cohort_artefact)
        shared = next((s.shared for s in self._seats.copy().values() if s.cohort == cohort), None)
        if shared is None:
            kind = kind_of_session(record.kind)
            shared = ray.put(kind.load_shared(self.workspace, record.cohort_artefact))
        seat = _Seat(start_actor(self.workspace, session_id, shared), cohort, shared, callers=1)
        with self._lock:
            self._seats[session_id] = seat
        return seat


@dataclass(frozen=True)
class HostedSession:
    """Has the methods of `LiveSession`, and runs them in the session's actor."""

    host: SessionHost
    id: str

    def view(self) -> dict[str, Any]:
        return self.host.call(self.id, "view")

    def decide(
        self,
        decision: Decision,
        *,
        user: str,
        step: int | None = None,
        request_id: str | None = None,
    ) -> dict[str, Any]:
        # Fixed before the first attempt, so that a repeat after a crash counts once.
        request_id = request_id or uuid.uuid4().hex
        return self.host.call(
            self.id, "decide", decision=decision, user=user, step=step, request_id=request_id
        )

    def query(self, name: str, arguments: dict[str, Any]) -> Any:
        return self.host.call(self.id, "query", name=name, arguments=arguments)

    def save(self, *, user: str, options: dict[str, Any] | None = None) -> list[str]:
        return self.host.call(self.id, "save", user=user, options=options)


@contextmanager
def open_host(workspace: Workspace) -> Iterator[SessionHost]:
    """Enter from a thread that outlives the block: Ray's processes end with it."""
    host, closed = SessionHost(workspace), threading.Event()

    def release_idle() -> None:
        while not closed.wait(min(host.idle_seconds / 4, 10)):
            host.release_idle(host.idle_seconds)

    with running_ray(workspace):
        reaper = threading.Thread(target=release_idle, daemon=True)
        reaper.start()
        try:
            yield host
        finally:
            closed.set()
            reaper.join()
            host.release_idle(0)
