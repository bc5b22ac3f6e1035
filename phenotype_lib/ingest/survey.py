"""Reads all inputs, and again those pieces that the rest of their file shows in a new light."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial

import polars as pl

from phenotype_lib.core.executor import Executor
from phenotype_lib.ingest.damaged_codes import damaged_codes
from phenotype_lib.ingest.inputs import Input
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.reading import Survey, Task, distinct_spellings, read_pieces, spill_rows
from phenotype_lib.ingest.spill import Workplace
from phenotype_lib.ingest.validate import CheckOptions
from phenotype_lib.tables.dates import DateEvidence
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

    @property
    def iso_span(self) -> list[str]:
        return [day.isoformat() for day in self.span or ()]

    @cached_property
    def codes(self) -> pl.DataFrame:
        codes = self.surveys[0].codes
        for start in range(1, len(self.surveys), 32):
            codes = distinct_spellings(
                [codes, *(s.codes for s in self.surveys[start : start + 32])]
            )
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
    step: Callable[[Task], list[Survey]] = partial(read_pieces, place, edits)
    tasks = [task for input in inputs for task in _tasks(input, options, place.shards)]
    results = executor.map(step, tasks, "CheckOptions")
    again = {}
    reads = _by_input(tasks, results)
    for read, numbers in reads:
        reading = _settled(read, tasks[numbers[0]].reading, vocabulary)
        for n in numbers:
            batches = [evidence for survey in results[n] for evidence in survey.evidence]
            if reading.damaged or any(_misread(evidence, reading.order) for evidence in batches):
                again[n] = replace(tasks[n], reading=reading)
    if not again:
        return [read for read, _ in reads]
    for n, result in zip(
        again, executor.map(step, list(again.values()), "CheckOptions"), strict=True
    ):
        results[n] = result
    return [read for read, _ in _by_input(tasks, results)]


def _tasks(input: Input, options: Options, shards: int) -> list[Task]:
    rows, table = input.rows, input.rows.rows
    format = options.date_format or rows.date_format
    reading = CheckOptions(
        input.name, format, rows.codes_required, input.file.id, rows.part, options.key
    )
    if not isinstance(table, Table):
        return [Task(input, (), reading)]
    pieces = table.pieces()
    each = max(1, spill_rows(shards) * len(pieces) // max(table.estimated_rows(), 1))
    return [Task(input, pieces[n : n + each], reading) for n in range(0, len(pieces), each)]


def _by_input(tasks: list[Task], results: list[list[Survey]]) -> list[tuple[Read, list[int]]]:
    numbers: dict[int, list[int]] = {}
    for n, task in enumerate(tasks):
        numbers.setdefault(task.input.file.id, []).append(n)
    reads = [
        (Read(tasks[own[0]].input, [survey for n in own for survey in results[n]]), own)
        for own in numbers.values()
    ]
    return [(read, own) for read, own in reads if read.accepted or read.rejected]


def _settled(read: Read, reading: CheckOptions, vocabulary: Vocabulary) -> CheckOptions:
    evidence = sum((batch for survey in read.surveys for batch in survey.evidence), DateEvidence())
    evidence.require_clear(reading.name, "--date-format")
    damaged = damaged_codes(read.codes, vocabulary, numeric=read.input.rows.numeric_codes)
    return replace(reading, order=evidence.order, damaged=damaged)


def _misread(evidence: DateEvidence, order: str | None) -> bool:
    return evidence.needs_order and evidence.order != order
