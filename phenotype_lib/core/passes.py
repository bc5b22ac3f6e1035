"""Lets several jobs, such as builds, go over a dataset's shards together and read each once.

A job is a generator. It yields a `Pass` where it would call the executor, and is sent the results.
"""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from phenotype_lib.core.errors import PhenoloopError, is_passing
from phenotype_lib.core.executor import Executor, Item, Result

MOST_TOGETHER = 20
"""Each job holds its results in memory, and two connections to PostgreSQL for its locks."""

Key = TypeVar("Key")
_read: ContextVar[dict[Hashable, Any] | None] = ContextVar("read", default=None)


@dataclass(frozen=True)
class Pass(Generic[Item]):
    dataset: int
    """The id of the revision that it reads."""
    step: Callable[[Item], object]
    items: Sequence[Item]
    """One for each shard."""
    label: str


Job = Generator[Pass[Any], list[Any], Result]


def is_shared() -> bool:
    """Whether other jobs will want what this step reads."""
    return _read.get() is not None


def once(key: Hashable, read: Callable[[], Result]) -> Result:
    """What `read` gives, or gave another job's step on this shard."""
    if (known := _read.get()) is None:
        return read()
    if key not in known:
        known[key] = read()
    return known[key]


def alone(job: Job[Result], executor: Executor) -> Result:
    if isinstance(outcome := together({0: job}, executor)[0], PhenoloopError):
        raise outcome
    return outcome


def together(
    jobs: Mapping[Key, Job[Result]], executor: Executor
) -> dict[Key, Result | PhenoloopError]:
    """A user's mistake ends its own job, and stands for its result. Other faults end them all."""
    keys = list(jobs)
    outcomes: dict[Key, Result | PhenoloopError] = {}
    with ExitStack() as cleaning:
        for job in jobs.values():
            cleaning.callback(job.close)
        for first in range(0, len(keys), MOST_TOGETHER):
            answers: dict[Key, Any] = dict.fromkeys(keys[first : first + MOST_TOGETHER])
            while answers:
                asked = {key: _attempt(_resume, jobs[key], each) for key, each in answers.items()}
                passes = {key: each for key, each in asked.items() if isinstance(each, Pass)}
                outcomes |= {key: each for key, each in asked.items() if not isinstance(each, Pass)}
                answers = _run(passes, executor)
    return {key: outcomes[key] for key in keys}


def _resume(job: Job[Result], answer: Any) -> Pass[Any] | Result:
    try:
        return job.throw(answer) if isinstance(answer, PhenoloopError) else job.send(answer)
    except StopIteration as end:
        return end.value


def _attempt(work: Callable[..., Result], *arguments: Any) -> Result | PhenoloopError:
    try:
        return work(*arguments)
    except PhenoloopError as error:
        if is_passing(error):
            raise
        return error


def _run(passes: Mapping[Key, Pass[Any]], executor: Executor) -> dict[Key, Any]:
    answers: dict[Key, Any] = {}
    for dataset in dict.fromkeys(each.dataset for each in passes.values()):
        alike = {key: each for key, each in passes.items() if each.dataset == dataset}
        step = partial(_steps_of_shard, [each.step for each in alike.values()])
        items = list(zip(*(each.items for each in alike.values()), strict=True))
        by_shard = executor.map(step, items, next(iter(alike.values())).label)
        for key, results in zip(alike, zip(*by_shard, strict=True), strict=True):
            mistakes = (each for each in results if isinstance(each, PhenoloopError))
            answers[key] = next(mistakes, list(results))
    return {key: answers[key] for key in passes}


def _steps_of_shard(steps: Sequence[Callable[[Any], object]], items: Sequence[Any]) -> list[object]:
    before = _read.set({} if len(steps) > 1 else None)
    try:
        return [_attempt(step, item) for step, item in zip(steps, items, strict=True)]
    finally:
        _read.reset(before)
