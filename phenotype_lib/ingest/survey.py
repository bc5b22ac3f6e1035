"""Reads all inputs, and again those pieces that the rest of their file shows in a new light."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial

import polars as pl

from phenotype_lib.executor import Executor
from phenotype_lib.ingest.damage import damaged_codes
from phenotype_lib.ingest.inputs import Input
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.reading import Survey, Task, Workplace, read_piece
from phenotype_lib.ingest.validate import Reading
from phenotype_lib.tables.dates import Evidence
from phenotype_lib.tables.table import Table
from phenotype_lib.vocabulary import Vocabulary


@dataclass(frozen=True)
class Read:
    """One input, once read."""

    input: Input
    surveys: list[Survey]

    @property
    def accepted(self) -> int:
        return sum(survey.accepted for survey in self.surveys)

    @property
    def rejected(self) -> int:
        return sum(int(survey.reasons["rows"].sum()) for survey in self.surveys)

    @property
    def span(self) -> tuple[date, date] | None:
        days = [day for s in self.surveys for day in (s.first, s.last) if day]
        return (min(days), max(days)) if days else None

    @cached_property
    def codes(self) -> pl.DataFrame:
        codes = self.surveys[0].codes
        for start in range(1, len(self.surveys), 32):
            codes = pl.concat(
                [codes, *(s.codes for s in self.surveys[start : start + 32])]
            ).unique()
        return codes

    def numbered(self) -> Iterator[tuple[int, Survey]]:
        """Each batch, with what turns its row numbers into the file's."""
        table = self.input.rows.rows
        first = table.first_row if isinstance(table, Table) else 0
        for survey in self.surveys:
            yield first, survey
            first += survey.length


def read_inputs(
    inputs: Sequence[Input],
    place: Workplace,
    options: Options,
    edits: pl.DataFrame,
    vocabulary: Vocabulary,
    executor: Executor,
) -> list[Read]:
    """Inputs without a row are left out."""
    step: Callable[[Task], list[Survey]] = partial(read_piece, place, options.key, edits)
    tasks = [task for input in inputs for task in _tasks(input, options)]
    results = executor.map(step, tasks, "Reading")
    again = {}
    for read, numbers in _by_input(tasks, results):
        reading = _settled(read, tasks[numbers[0]].reading, vocabulary)
        for n in numbers:
            if reading.damaged or any(_misread(s.evidence, reading.order) for s in results[n]):
                again[n] = replace(tasks[n], reading=reading)
    for n, result in zip(again, executor.map(step, list(again.values()), "Reading"), strict=True):
        results[n] = result
    return [read for read, _ in _by_input(tasks, results)]


def _tasks(input: Input, options: Options) -> list[Task]:
    rows = input.rows
    reading = Reading(input.name, options.date_format or rows.date_format, rows.codes_required)
    if isinstance(rows.rows, Table):
        return [Task(input, piece, reading) for piece in rows.rows.pieces()]
    return [Task(input, None, reading)]


def _by_input(tasks: list[Task], results: list[list[Survey]]) -> list[tuple[Read, list[int]]]:
    numbers: dict[int, list[int]] = {}
    for n, task in enumerate(tasks):
        numbers.setdefault(task.input.file.id, []).append(n)
    reads = [
        (Read(tasks[own[0]].input, [survey for n in own for survey in results[n]]), own)
        for own in numbers.values()
    ]
    return [(read, own) for read, own in reads if read.accepted or read.rejected]


def _settled(read: Read, reading: Reading, vocabulary: Vocabulary) -> Reading:
    evidence = sum((survey.evidence for survey in read.surveys), Evidence())
    evidence.require_clear(reading.name, "--date-format")
    table = read.input.rows.rows
    numeric = isinstance(table, Table) and "code" in table.numeric
    damaged = damaged_codes(read.codes, vocabulary, numeric=numeric)
    return replace(reading, order=evidence.order, damaged=damaged)


def _misread(evidence: Evidence, order: str | None) -> bool:
    return evidence.needs_order and evidence.order != order
