"""Runs the library's steps in Dask: on threads here, or on a cluster by address."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from phenotype_lib.core.errors import BusyError, PhenoloopError, private_errors
from phenotype_lib.core.executor import Executor, Item, Result, progress

if TYPE_CHECKING:
    from distributed import Client

    from phenotype_lib.workspace import Workspace

# Polars uses every core within a step, so more steps at once would only add memory.
MAX_THREADS = 4
# Importing Dask takes as long as a step or two, so this many steps start without it.
EARLY_STEPS = 8
WORKER_SECONDS = 120


def _privately(step: Callable[[Item], Result], item: Item) -> Result:
    with private_errors():
        return step(item)


class ThreadExecutor:
    """A pool of threads, which Dask's scheduler keeps fed once the first steps are under way."""

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        threads = min((os.cpu_count() or 1) + 1, MAX_THREADS)  # one works while another waits
        with progress(len(items), label) as bar:

            def run(item: Item) -> Result:
                result = _privately(step, item)
                bar.update()
                return result

            steps, pool = [partial(run, item) for item in items], ThreadPoolExecutor(threads)
            try:
                early = list(map(pool.submit, steps[:EARLY_STEPS]))
                later = _scheduled(steps[EARLY_STEPS:], pool, early)
                return [future.result() for future in early] + later
            finally:  # it waits for running steps, so that none writes after a failure's clean-up
                pool.shutdown(cancel_futures=True)


def _scheduled(
    steps: Sequence[Callable[[], Result]], pool: ThreadPoolExecutor, early: Sequence[Future[Result]]
) -> list[Result]:
    if not steps:
        return []
    from dask.threaded import get

    def stop_at_failure(*_: object) -> None:
        for future in filter(Future.done, early):
            future.result()

    graph = {("step", n): (step,) for n, step in enumerate(steps)}
    hooks = (None, None, stop_at_failure, None, None)
    return list(get(graph, list(graph), pool=pool, callbacks=[hooks]))


class ClusterExecutor:
    """A Dask cluster whose workers have Phenoloop installed and can reach the store."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        from distributed import as_completed

        with _naming_losses(), progress(len(items), label) as bar:
            # Bound into the callable, so that no argument shows in a worker's error log.
            futures = [self.client.submit(_Call(step, item), pure=False) for item in items]
            for _ in as_completed(futures, loop=self.client.loop):
                bar.update()
            return list(self.client.gather(futures))


@contextmanager
def _naming_losses() -> Iterator[None]:
    from distributed.client import ClosedClientError
    from distributed.scheduler import KilledWorker, NoValidWorkerError, NoWorkerError

    try:
        yield
    except (NoWorkerError, NoValidWorkerError):
        raise BusyError(
            "The Dask cluster lost all its workers. Start one, and try again."
        ) from None
    except KilledWorker:
        raise PhenoloopError(
            "One step ended each Dask worker that ran it, most likely for want of memory. "
            "Give the workers more, or fewer threads."
        ) from None
    except (CancelledError, ClosedClientError, OSError):  # a step's own errors arrive as ours
        raise BusyError("The Dask scheduler went away. Try again when it is back.") from None


class _Call:
    def __init__(self, step: Callable[[Item], object], item: Item) -> None:
        self.run = partial(_privately, step, item)

    def __call__(self) -> object:
        return self.run()


@contextmanager
def open_executor(workspace: "Workspace") -> Iterator[Executor]:
    """The executor that the workspace's settings ask for."""
    settings = workspace.settings
    if not (address := settings["dask_address"]):
        yield ThreadExecutor()
        return
    ca, cert, key = (settings[f"dask_tls_{part}"] for part in ("ca", "cert", "key"))
    if not (address.startswith("tls://") and ca and cert and key):
        raise PhenoloopError(
            "Patient data goes to Dask only over TLS. Give dask_address as tls://HOST:PORT, "
            "and set dask_tls_ca, dask_tls_cert and dask_tls_key."
        )
    from distributed import Client, Security

    security = Security(
        tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key, require_encryption=True
    )
    try:
        client = Client(address, security=security, set_as_default=False)
    except OSError:
        raise PhenoloopError(
            f"Cannot reach the Dask scheduler at {address}. Check it and the certificates."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise BusyError(f"The Dask scheduler at {address} has no workers.") from None
        yield ClusterExecutor(client)
