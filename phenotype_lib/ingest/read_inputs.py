"""Reads all inputs. Pieces are read again if the whole file shows damage,
another order of day and month, or another decimal mark."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby

import polars as pl

from phenotype_lib.ingest.damaged_codes import Damage
from phenotype_lib.ingest.details import Findings
from phenotype_lib.ingest.inputs import InputFile, bundled
from phenotype_lib.ingest.load_plan import LoadPlan
from phenotype_lib.ingest.read_pieces import BatchSummary, ReadTask, read_pieces, spill_rows
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.spill import SpillFolder
from phenotype_lib.ingest.validate import CheckOptions
from phenotype_lib.sources.detail_names import USER_NAMES
from phenotype_lib.tables.dates import DateEvidence
from phenotype_lib.tables.table import JOINED_ROWS, SMALL_ROWS, Table

_Done = list[tuple[ReadTask, list[BatchSummary] | None]]
"""In the order of the inputs. None stands for a result that is still to come."""


def read_inputs(plan: LoadPlan, place: SpillFolder, edits: pl.DataFrame) -> Reads:
    reader = _Reader(plan, place, edits)
    reader.run([(task, None) for task in reader.tasks()])
    reader.take_apart(lambda task, batches: not batches)
    reads = reader.reads()
    numeric = [read.input.file.id for read in reads if read.input.rows.numeric_codes]
    damage = Damage(reads.codes, plan.vocabulary, numeric)
    reader.take_apart(lambda task, _: any(i.file.id in damage.rejected for i in task.inputs))
    notes = reader.settle(damage)
    reads = reader.reads()
    reads.notes = [*damage.notes({read.input.file.id: read.input.name for read in reads}), *notes]
    return reads


class _Reader:
    def __init__(self, plan: LoadPlan, place: SpillFolder, edits: pl.DataFrame) -> None:
        self.plan, self.shards = plan, place.shards
        self.step = partial(read_pieces, place, edits)
        self.done: list[tuple[ReadTask, list[BatchSummary]]] = []
        self._reads: Reads | None = None

    def reads(self) -> Reads:
        if self._reads is None:
            self._reads = Reads(self.plan.inputs, [b for _, own in self.done for b in own])
        return self._reads

    def tasks(self) -> Iterator[ReadTask]:
        """Small tables of one form share a task, since most of its cost is the same at any size."""
        sized = [(input, input.estimated_rows) for input in self.plan.inputs]
        for _, alike in groupby(sized, lambda pair: _form(*pair)):
            for inputs in bundled(alike, JOINED_ROWS):
                if len(inputs) > 1:
                    yield ReadTask(inputs, (), self._checks(inputs[0]))
                else:
                    yield from self._alone(inputs[0])

    def _checks(self, input: InputFile) -> CheckOptions:
        rows, options = input.rows, self.plan.options
        format = options.date_format or rows.date_format
        return CheckOptions(
            input.name, format, rows.codes_required, input.file.id, rows.part, options.key
        )

    def _alone(self, input: InputFile) -> list[ReadTask]:
        table, checks = input.rows.rows, self._checks(input)
        if not isinstance(table, Table):
            return [ReadTask([input], (), checks)]
        pieces = table.pieces()
        each = max(1, spill_rows(self.shards) * len(pieces) // max(input.estimated_rows, 1))
        starts = range(0, len(pieces), each)
        return [ReadTask([input], pieces[n : n + each], checks) for n in starts]

    def run(self, work: _Done) -> None:
        if waiting := [task for task, batches in work if batches is None]:
            paths = [[input.rows.path for input in task.inputs] for task in waiting]
            new = iter(self.plan.digests.map(self.step, waiting, paths, "Reading"))
            self.done = [(task, next(new) if old is None else old) for task, old in work]
            self._reads = None

    def take_apart(self, must: Callable[[ReadTask, list[BatchSummary]], bool]) -> None:
        """Reads the files of those shared tasks one by one."""
        work: _Done = []
        for task, batches in self.done:
            if len(task.inputs) > 1 and must(task, batches):
                work += [(own, None) for own in chain.from_iterable(map(self._alone, task.inputs))]
            else:
                work.append((task, batches))
        self.run(work)

    def settle(self, damage: Damage) -> list[str]:
        """Reads again the pieces that their whole file puts in another light. Returns notes."""
        work: _Done = []
        notes = []
        for file, group in groupby(self.done, lambda pair: pair[0].checks.file):
            done = list(group)
            batches = [batch for _, own in done for batch in own]
            findings = _findings(batches)
            checks = _settled(done[0][0].checks, batches, findings)
            checks = replace(checks, damaged=damage.rejected.get(file, frozenset()))
            for task, own in done:
                again = checks.damaged or any(_misread(batch, checks) for batch in own)
                work.append((replace(task, checks=checks), None if again else own))
            notes += [
                f"{checks.name} has cells of {USER_NAMES[name]} that cannot be read. Their events "
                "are stored without it."
                for name, found in findings.items()
                if found.unreadable
            ]
        self.run(work)
        return notes


def _form(input: InputFile, estimated_rows: int) -> object:
    """Equal for inputs that can be read together."""
    rows, table = input.rows, input.rows.rows
    if not isinstance(table, Table) or estimated_rows > SMALL_ROWS:
        return input.file.id
    reading = rows.columns, id(rows.shape), rows.date_format, rows.part, rows.codes_required
    return table.form, reading


def _findings(batches: Sequence[BatchSummary]) -> dict[str, Findings]:
    total: dict[str, Findings] = {}
    for batch in batches:
        for name, found in batch.findings:
            total[name] = total.get(name, Findings()) + found
    return total


def _settled(
    checks: CheckOptions, batches: Sequence[BatchSummary], findings: dict[str, Findings]
) -> CheckOptions:
    evidence = sum((found for batch in batches for found in batch.evidence), DateEvidence())
    evidence.require_clear(checks.name, "--date-format")
    for name, found in findings.items():
        found.commas.require_clear(f"the {USER_NAMES[name]} of {checks.name}")
    commas = frozenset(name for name, found in findings.items() if found.commas.needs_comma)
    return replace(checks, order=evidence.order, decimal_commas=commas)


def _misread(batch: BatchSummary, checks: CheckOptions) -> bool:
    other_mark = any(
        found.commas.matters and found.commas.needs_comma != (name in (checks.decimal_commas or ()))
        for name, found in batch.findings
    )
    orders = {evidence.order for evidence in batch.evidence if evidence.needs_order}
    return other_mark or bool(orders - {checks.order})
