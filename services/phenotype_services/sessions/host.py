"""A capped pool of session actors that start on demand and are released when idle."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Generic

import ray
from ray.exceptions import RayActorError

from phenotype_lib.core.errors import BusyError
from phenotype_lib.session import log
from phenotype_lib.session.engine import Decision, Options, kind_of_session
from phenotype_lib.session.live import View
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.actor import start_actor
from phenotype_services.sessions.runtime import join_again, lost_cluster, result_of, running_ray

ATTEMPTS = 4
EVICTION_SECONDS = 60  # of idleness, after which a session gives its place to one that has none


@dataclass
class _Hosted:
    actor: Any
    cohort: tuple[str, int]
    shared: Any
    """The cohort's matrix in the object store, which frees it when its last session has gone."""
    callers: int = 0
    used: float = field(default_factory=time.monotonic)


class SessionHost:
    """Safe to call from many threads."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.capacity = workspace.settings.number("max_sessions")
        self.idle_seconds = workspace.settings.number("session_idle_seconds")
        self._live: dict[str, _Hosted] = {}
        self._lock = threading.Lock()
        self._starting = threading.Lock()  # held while a matrix loads; live sessions go on
        self._connection = 0  # counts the times that the cluster was joined again

    def __len__(self) -> int:
        return len(self._live)

    def session(self, session_id: str) -> "HostedSession":
        return HostedSession(self, session_id)

    def pids(self) -> dict[str, int]:
        """The process id of each live actor, by session."""
        found = {}
        for session_id, hosted in self._live.copy().items():
            with suppress(RayActorError):
                found[session_id] = result_of(hosted.actor.pid.remote())
        return found

    def call(self, session_id: str, method: str, **arguments: Any) -> Any:
        """Call the session. If its actor or the cluster has died, it resumes from the log."""
        for _ in range(ATTEMPTS):
            connection = self._connection
            try:
                return self._call_actor(session_id, method, arguments)
            except RayActorError:
                continue
            except Exception as error:
                if not lost_cluster(self.workspace, error) and connection == self._connection:
                    raise
                self._replace_connection(connection)
        raise BusyError("The session's process keeps stopping. No decision is lost; try again.")

    def _call_actor(self, session_id: str, method: str, arguments: Options) -> Any:
        with self._calling(session_id) as hosted:
            actor = hosted.actor
            try:
                return result_of(actor.call.remote(method, **arguments))
            except RayActorError:
                with self._lock:
                    if hosted.actor is actor:
                        self._end(actor)
                        hosted.actor = start_actor(self.workspace, session_id, hosted.shared)
                raise

    def _replace_connection(self, lost: int) -> None:
        with self._starting:
            if self._connection == lost:  # else another caller was first
                with self._lock:
                    self._live.clear()
                join_again(self.workspace)
                self._connection += 1

    def _end(self, actor: Any) -> None:
        try:
            ray.kill(actor)
        except Exception as error:
            if not lost_cluster(self.workspace, error):
                raise

    def release_idle(self, seconds: float, most: int | None = None) -> None:
        with self._lock:
            waiting = [
                (hosted.used, key) for key, hosted in self._live.items() if not hosted.callers
            ]
            for used, session_id in sorted(waiting)[:most]:
                if time.monotonic() - used >= seconds:
                    self._end(self._live.pop(session_id).actor)

    @contextmanager
    def _calling(self, session_id: str) -> Iterator[_Hosted]:
        hosted = self._join(session_id)
        if hosted is None:
            with self._starting:
                hosted = self._join(session_id) or self._start(session_id)
        try:
            yield hosted
        finally:
            with self._lock:
                hosted.callers -= 1
                hosted.used = time.monotonic()

    def _join(self, session_id: str) -> _Hosted | None:
        with self._lock:
            if hosted := self._live.get(session_id):
                hosted.callers += 1
            return hosted

    def _start(self, session_id: str) -> _Hosted:
        record = log.get_session(self.workspace, session_id)
        if len(self) >= self.capacity:
            self.release_idle(EVICTION_SECONDS, most=1)
        if len(self) >= self.capacity:
            raise BusyError(
                f"All {self.capacity} places for live sessions are taken. One is freed when its "
                f"session has been idle for {min(self.idle_seconds, EVICTION_SECONDS)} seconds. "
                "Try again later, or have max_sessions raised."
            )
        cohort = (record.kind, record.cohort_artefact)
        shared = next((s.shared for s in self._live.copy().values() if s.cohort == cohort), None)
        if shared is None:
            kind = kind_of_session(record.kind)
            shared = ray.put(kind.load_shared(self.workspace, record.cohort_artefact))
        hosted = _Hosted(start_actor(self.workspace, session_id, shared), cohort, shared, callers=1)
        with self._lock:
            self._live[session_id] = hosted
        return hosted


@dataclass(frozen=True)
class HostedSession(Generic[View]):
    """Has the methods of `LiveSession`, and runs them in the session's actor."""

    host: SessionHost
    id: str

    def view(self) -> View:
        return self.host.call(self.id, "view")

    def decide(
        self,
        decision: Decision,
        *,
        user: str,
        step: int | None = None,
        request_id: str | None = None,
    ) -> View:
        # Fixed before the first attempt, so that a repeat after a crash counts once.
        request_id = request_id or uuid.uuid4().hex
        return self.host.call(
            self.id, "decide", decision=decision, user=user, step=step, request_id=request_id
        )

    def query(self, name: str, arguments: Options) -> Any:
        return self.host.call(self.id, "query", name=name, arguments=arguments)

    def save(self, *, user: str, options: Options | None = None) -> list[str]:
        return self.host.call(self.id, "save", user=user, options=options)


@contextmanager
def open_host(workspace: Workspace) -> Iterator[SessionHost]:
    """Enter from a thread that outlives the block: Ray's processes end with it."""
    host, closed = SessionHost(workspace), threading.Event()

    def release_idle() -> None:
        while not closed.wait(min(host.idle_seconds / 4, 10)):
            host.release_idle(host.idle_seconds)

    with running_ray(workspace):
        releaser = threading.Thread(target=release_idle, daemon=True)
        releaser.start()
        try:
            yield host
        finally:
            closed.set()
            releaser.join()
            host.release_idle(0)
