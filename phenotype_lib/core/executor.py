"""How a step is run over shards. The caller chooses; the step is written once."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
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


def progress(total: int, label: str) -> AbstractContextManager[Any]:
    """A bar on standard error that appears only in a terminal, and only for long work."""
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
