"""Builds cohorts one at a time, each in a process of its own.

A build in the server's process would share Polars' threads with previews, and could take the
server down with it by running out of memory.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Lock

from phenotype_lib.authoring import builds
from phenotype_lib.authoring.builds import Build
from phenotype_lib.workspace import Workspace

PROCESS = "phenotype_services.build_process"


class Builder:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.queue = ThreadPoolExecutor(1, "builder")
        self.process: subprocess.Popen[bytes] | None = None
        self._asking, self._starting, self._closed = Lock(), Lock(), False

    def start(self, ref: str, *, dataset: str, cohort: str | None, user: str) -> Build:
        with self._asking, ExitStack() as held:
            asking = builds.requested(
                self.workspace, ref, dataset=dataset, cohort=cohort, user=user
            )
            build = held.enter_context(asking)
            self.queue.submit(self._run, build["id"], held.pop_all())
        return build

    def close(self) -> None:
        """Builds that have not finished are left as crashed."""
        with self._starting:
            self._closed = True
            if self.process:
                self.process.terminate()
        self.queue.shutdown()

    def _run(self, build_id: str, held: ExitStack) -> None:
        command = [sys.executable, "-P", "-m", PROCESS, str(self.workspace.root), build_id]
        with held:
            with self._starting:
                if self._closed or builds.get_build(self.workspace, build_id)["state"] != "waiting":
                    return
                process = self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
            process.wait()
