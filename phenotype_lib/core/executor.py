"""How a step is run over shards. The caller chooses; the step is written once."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Lock
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        """Run `step` on each item and return the results in order.

        A step may run on another machine, and twice if a worker is lost. So it must pickle,
        write only to its own paths in the store, and return something small.
        """


_REPORT: ContextVar[Callable[[int, int], None] | None] = ContextVar("report", default=None)


@contextmanager
def reporting_progress(report: Callable[[int, int], None]) -> Iterator[None]:
    """In the block, `report(done, total)` follows each step. It may raise to stop the work."""
    before = _REPORT.set(report)
    try:
        yield
    finally:
        _REPORT.reset(before)


class _Tally:
    def __init__(self, total: int, report: Callable[[int, int], None]) -> None:
        self.done, self.total, self.report, self.lock = 0, total, report, Lock()

    def update(self) -> None:
        with self.lock:
            self.done += 1
            self.report(self.done, self.total)


def progress(total: int, label: str) -> AbstractContextManager[Any]:
    """A bar on standard error that appears only in a terminal, and only for long work."""
    if report := _REPORT.get():
        return nullcontext(_Tally(total, report))
    if not sys.stderr.isatty():
        return nullcontext(SimpleNamespace(update=lambda *_: None))
    from tqdm import tqdm

    return tqdm(total=total, desc=label, delay=0.5, leave=False)


class SerialExecutor:
    """Runs steps one after another in this process."""

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        results = []
        with progress(len(items), label) as bar:
            for item in items:
                results.append(step(item))
                bar.update()
        return results


SERIAL = SerialExecutor()
