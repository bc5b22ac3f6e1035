"""Reads all inputs. Pieces are read again if the whole file shows damage,
another order of day and month, or another decimal mark."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial

import polars as pl

from phenotype_lib.core.executor import Executor
from phenotype_lib.ingest.damaged_codes import damaged_codes
from phenotype_lib.ingest.details import Findings
from phenotype_lib.ingest.inputs import Input
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.read_pieces import (
    BatchSummary,
    ReadTask,
    distinct_spellings,
    read_pieces,
    spill_rows,
)
from phenotype_lib.ingest.spill import SpillFolder
from phenotype_lib.ingest.validate import CheckOptions
from phenotype_lib.sources.detail_names import USER_NAMES
from phenotype_lib.tables.dates import DateEvidence
from phenotype_lib.tables.table import Table
from phenotype_lib.vocabulary import Vocabulary


@dataclass(frozen=True)
class Read:
    """One input, once read."""

    input: Input
    batches: list[BatchSummary]

    @property
    def accepted(self) -> int:
        return sum(batch.accepted for batch in self.batches)

    @property
    def rejected(self) -> int:
        return sum(int(batch.reasons["rows"].sum()) for batch in self.batches)

    @property
    def span(self) -> tuple[date, date] | None:
        days = [day for s in self.batches for day in (s.first, s.last) if day]
        return (min(days), max(days)) if days else None

    @property
    def iso_span(self) -> list[str]:
        return [day.isoformat() for day in self.span or ()]

    @property
    def findings(self) -> dict[str, Findings]:
        total: dict[str, Findings] = {}
        for batch in self.batches:
            for name, found in batch.findings:
                total[name] = total.get(name, Findings()) + found
        return total

    @cached_property
    def codes(self) -> pl.DataFrame:
        codes = self.batches[0].codes
        for start in range(1, len(self.batches), 32):
            codes = distinct_spellings(
                [codes, *(s.codes for s in self.batches[start : start + 32])]
            )
        return codes

    @cached_property
    def codings(self) -> pl.DataFrame:
        return pl.concat(batch.codings for batch in self.batches).drop_nulls("code").unique()

    def numbered(self) -> Iterator[tuple[int, BatchSummary]]:
        """Each batch, with what turns its row numbers into the file's."""
        table = self.input.rows.rows
        first = table.first_row if isinstance(table, Table) else 0
        for batch in self.batches:
            yield first, batch
            first += batch.length


def unreadable_notes(reads: Sequence[Read]) -> list[str]:
    return [
        f"{read.input.name} has cells of {USER_NAMES[name]} that cannot be read. Their events are "
        "stored without it."
        for read in reads
        for name, found in read.findings.items()
        if found.unreadable
    ]


def read_inputs(
    inputs: Sequence[Input],
    place: SpillFolder,
    options: Options,
    edits: pl.DataFrame,
    vocabulary: Vocabulary,
    executor: Executor,
) -> list[Read]:
    """Inputs without a row are left out."""
    step: Callable[[ReadTask], list[BatchSummary]] = partial(read_pieces, place, edits)
    tasks = [task for input in inputs for task in _tasks(input, options, place.shards)]
    results = executor.map(step, tasks, "Reading")
    again = {}
    reads = _by_input(tasks, results)
    for read, numbers in reads:
        checks = _settled(read, tasks[numbers[0]].checks, vocabulary)
        for n in numbers:
            if checks.damaged or any(_misread(batch, checks) for batch in results[n]):
                again[n] = replace(tasks[n], checks=checks)
    if not again:
        return [read for read, _ in reads]
    for n, result in zip(again, executor.map(step, list(again.values()), "Reading"), strict=True):
        results[n] = result
    return [read for read, _ in _by_input(tasks, results)]


def _tasks(input: Input, options: Options, shards: int) -> list[ReadTask]:
    rows, table = input.rows, input.rows.rows
    format = options.date_format or rows.date_format
    checks = CheckOptions(
        input.name, format, rows.codes_required, input.file.id, rows.part, options.key
    )
    if not isinstance(table, Table):
        return [ReadTask(input, (), checks)]
    pieces = table.pieces()
    each = max(1, spill_rows(shards) * len(pieces) // max(table.estimated_rows(), 1))
    return [ReadTask(input, pieces[n : n + each], checks) for n in range(0, len(pieces), each)]


def _by_input(
    tasks: list[ReadTask], results: list[list[BatchSummary]]
) -> list[tuple[Read, list[int]]]:
    numbers: dict[int, list[int]] = {}
    for n, task in enumerate(tasks):
        numbers.setdefault(task.input.file.id, []).append(n)
    reads = [
        (Read(tasks[own[0]].input, [batch for n in own for batch in results[n]]), own)
        for own in numbers.values()
    ]
    return [(read, own) for read, own in reads if read.accepted or read.rejected]


def _settled(read: Read, checks: CheckOptions, vocabulary: Vocabulary) -> CheckOptions:
    evidence = sum((found for batch in read.batches for found in batch.evidence), DateEvidence())
    evidence.require_clear(checks.name, "--date-format")
    damaged = damaged_codes(read.codes, vocabulary, numeric=read.input.rows.numeric_codes)
    for name, found in read.findings.items():
        found.commas.require_clear(f"the {USER_NAMES[name]} of {checks.name}")
    commas = frozenset(name for name, found in read.findings.items() if found.commas.needs_comma)
    return replace(checks, order=evidence.order, decimal_commas=commas, damaged=damaged)


def _misread(batch: BatchSummary, checks: CheckOptions) -> bool:
    other_mark = any(
        found.commas.matters and found.commas.needs_comma != (name in (checks.decimal_commas or ()))
        for name, found in batch.findings
    )
    orders = {evidence.order for evidence in batch.evidence if evidence.needs_order}
    return other_mark or bool(orders - {checks.order})
