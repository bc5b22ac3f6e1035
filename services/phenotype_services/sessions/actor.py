"""The Ray actor that holds one session."""

import os
from typing import Any

import ray
from threadpoolctl import threadpool_limits

from phenotype_lib.core.errors import private_errors
from phenotype_lib.core.privacy import enter_ray_worker
from phenotype_lib.session.live import LiveSession
from phenotype_lib.workspace import Workspace


class SessionActor:
    """Keeps nothing that the decision log does not, so it may be killed at any moment."""

    def __init__(self, workspace: Workspace, session_id: str, shared: list[Any]) -> None:
        enter_ray_worker()
        self.workspace, self.session_id, self.shared = workspace, session_id, shared[0]
        self.session: LiveSession | None = None

    def call(self, method: str, **arguments: object) -> Any:
        with private_errors():
            # Opened here, because Ray reports a constructor's error as a dead actor.
            if self.session is None:
                self.session = LiveSession(self.workspace, self.session_id, ray.get(self.shared))
                # Now that the engine has loaded its libraries. Actors share the machine's cores.
                threadpool_limits(1, user_api="blas")
            return getattr(self.session, method)(**arguments)

    def pid(self) -> int:
        return os.getpid()


def start_actor(workspace: Workspace, session_id: str, shared: Any) -> Any:
    return _REMOTE.remote(workspace, session_id, [shared])


_REMOTE: Any = ray.remote(num_cpus=0)(SessionActor)
