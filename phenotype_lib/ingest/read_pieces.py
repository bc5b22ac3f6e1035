"""The step that reads pieces of an input, or several small ones, checks them, and spills their
events by shard."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.ingest.checked_events import CheckedEvents
from phenotype_lib.ingest.coding import last_codings
from phenotype_lib.ingest.details import Findings
from phenotype_lib.ingest.inputs import InputFile
from phenotype_lib.ingest.spill import Spill, SpillFolder
from phenotype_lib.ingest.validate import FILE, Checked, CheckOptions, as_texts, check, key_column
from phenotype_lib.sources.source import Rows
from phenotype_lib.tables.dates import DateEvidence
from phenotype_lib.tables.table import RAGGED, ROW, Piece, Table, readable, trimmed

FRAME_ROWS = 1_000_000
# Every shard reads from every spill, so spills grow with the shards, to keep the reads large.
PART_ROWS, MAX_SPILL_ROWS = 32_000, 12_000_000


def spill_rows(shards: int) -> int:
    return min(shards * PART_ROWS, MAX_SPILL_ROWS)


@dataclass(frozen=True)
class ReadTask:
    inputs: Sequence[InputFile]
    """Several are small tables of one form, which are read whole and checked as one batch."""
    pieces: Sequence[Piece]
    """Of a single table. A lazy frame has none, and is read whole."""
    checks: CheckOptions


class Share(NamedTuple):
    """What one file had in a spill."""

    file: int
    accepted: int
    rejected: int
    first: date | None
    last: date | None


@dataclass(frozen=True)
class BatchSummary:
    """What the batches of one spill held. Row numbers leave out the file's earlier spills."""

    length: int
    """The rows of a single file that they cover; 0 where the reader has numbered them."""
    dated: bool
    shares: list[Share]
    events: Spill
    keys: Spill | None
    codes: pl.DataFrame
    codings: pl.DataFrame
    evidence: list[DateEvidence]
    findings: list[tuple[str, Findings]]
    rejects_path: str | None
    reasons: pl.DataFrame
    """`file, reason, excused, system, rows, examples`."""


def read_pieces(place: SpillFolder, edits: pl.DataFrame, task: ReadTask) -> list[BatchSummary]:
    """Nothing for several files that have to be read one by one."""
    if len(task.inputs) > 1:
        together = _checked_together(task, edits)
        return [_spilled(place, task, [together], 0)] if together else []
    source = task.inputs[0].rows
    first = source.rows.first_row if isinstance(source.rows, Table) else 0
    batches, held, length = [], [], 0
    for rows, covered in _batches(source, task.pieces, task.checks.key):
        held.append(_renumbered(check(rows, task.checks, edits), pl.lit(first + length)))
        del rows
        length += covered
        if sum(batch.events.rows.height for batch in held) >= spill_rows(place.shards):
            batches.append(_spilled(place, task, held, length))
            held, length = [], 0
    return [*batches, _spilled(place, task, held, length)] if held else batches


def _checked_together(task: ReadTask, edits: pl.DataFrame) -> Checked | None:
    """None unless each file would come out the same alone. Alone, a faulty one is named, too."""
    source, key = task.inputs[0].rows, task.checks.key
    tables = [cast(Table, input.rows.rows) for input in task.inputs]
    with suppress(PhenoloopError):
        if not (joined := tables[0].joined(tables[1:], _columns(source, tables[0], key))):
            return None
        rows = _shaped(source, tables[0], joined.rows, key)
        starts = np.cumsum([0, *joined.lengths[:-1]])
        ids = pl.Series(FILE, [input.file.id for input in task.inputs], pl.UInt32)
        places = np.repeat(np.arange(len(ids), dtype=np.uint32), joined.lengths)
        checked = check(rows.with_columns(ids[places[rows[ROW]]]), task.checks, edits)
        shifts = pl.Series([table.first_row for table in tables] - starts)
        if checked.goes_by_cell:
            return _renumbered(checked, pl.lit(shifts[places[checked.rejects[ROW]]]))
    return None


def _renumbered(checked: Checked, shift: pl.Expr) -> Checked:
    numbers = pl.col(ROW).cast(pl.Int64) + shift
    return replace(checked, rejects=checked.rejects.with_columns(numbers))


def _spilled(
    place: SpillFolder, task: ReadTask, batches: list[Checked], length: int
) -> BatchSummary:
    events = CheckedEvents.joined([batch.events for batch in batches])
    rejects = pl.concat(batch.rejects for batch in batches)
    keys = rejects_path = None
    if task.checks.key:
        own = events.rows.select("key", events.spread(events.runs[FILE]))
        claims = pl.concat([own, *(batch.retracted for batch in batches)]).drop_nulls()
        extracts = {input.file.id: input.extract for input in task.inputs}
        extract = pl.col(FILE).replace_strict(extracts, return_dtype=pl.UInt32)
        keys = place.spill(claims.select("key", extract=extract), by="key")
    if rejects.height:
        place.store.write_parquet(rejects_path := place.new_path(), rejects, compression="lz4")
    return BatchSummary(
        length=length,
        dated=batches[0].dated,
        shares=_shares(events, rejects, [input.file.id for input in task.inputs]),
        events=place.spill_events(events),
        keys=keys,
        codes=distinct_spellings([batch.codes for batch in batches]),
        codings=last_codings([batch.codings for batch in batches]),
        evidence=[found for batch in batches for found in batch.evidence],
        findings=[found for batch in batches for found in batch.findings.items()],
        rejects_path=rejects_path,
        reasons=rejects.group_by(FILE, "reason", "excused", "system").agg(
            rows=pl.len().cast(pl.Int64), examples=pl.col(ROW).head(3)
        ),
    )


def _shares(events: CheckedEvents, rejects: pl.DataFrame, files: list[int]) -> list[Share]:
    figures = pl.len(), pl.min("date").alias("first"), pl.max("date").alias("last")
    if len(files) == 1:
        found = events.rows.select(pl.lit(files[0]), *figures)
    else:
        found = events.rows.group_by(events.spread(events.runs[FILE])).agg(figures)
    accepted = {file: rest for file, *rest in found.rows()}
    rejected = dict(rejects[FILE].value_counts().rows())
    return [
        Share(file, rows, rejected.get(file, 0), first, last)
        for file in files
        for rows, first, last in [accepted.get(file, (0, None, None))]
    ]


def distinct_spellings(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    spellings = pl.concat(frames).group_by("system", "text", maintain_order=True)
    return spellings.agg(
        pl.exclude("files").first(ignore_nulls=True), pl.col("files").explode().unique()
    )


def _batches(
    source: Rows, pieces: Sequence[Piece], key: tuple[str, ...]
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Shaped rows, and how many rows of the file they cover."""
    table = source.rows
    if isinstance(table, Table):
        for piece in pieces:
            for batch in table.batches(piece, _columns(source, table, key)):
                yield _shaped(source, table, batch.rows, key), batch.length
        return
    frame = source.shape(table) if source.shape else table
    with readable(source.path, "a table of this format", "Check that the export is whole."):
        for rows in frame.collect_batches(chunk_size=FRAME_ROWS):
            texts = pl.selectors.by_name("patient_id", "date", "code", require_all=False)
            names = rows.select(texts & pl.selectors.string()).columns
            rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in names)
            yield _with_key(rows, key, source), 0


def _columns(source: Rows, table: Table, key: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys([*source.columns, *filter(table.has, _key_cells(key).values())]))


def _shaped(source: Rows, table: Table, read: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    beside = {column: name for column, name in _key_cells(key).items() if table.has(name)}
    rows = read.with_columns(pl.col(name).alias(as_) for as_, name in beside.items())
    if source.shape:
        shaped = source.shape(read.select(ROW, *source.columns).lazy()).collect()
        if beside or rows[RAGGED].any():
            places = rows[ROW].search_sorted(shaped[ROW])
            shaped = shaped.with_columns(rows.select(RAGGED, *beside)[places])
        rows = shaped
    return _with_key(rows, key, source)


def _key_cells(key: tuple[str, ...]) -> dict[str, str]:
    """The columns of the row key that are taken as they stand, by where `check` finds them."""
    return {key_column(name): name for name in key if key_column(name).startswith("key ")}


def _with_key(rows: pl.DataFrame, key: tuple[str, ...], source: Rows) -> pl.DataFrame:
    cells = _key_cells(key)
    for column, name in cells.items():
        if column not in rows.columns and name not in rows.columns:
            raise PhenoloopError(
                f"{source.path.name} has no {name!r} column, which the row key names. "
                "Every extract of this dataset needs it."
            )
    shaped = {column: name for column, name in cells.items() if column not in rows.columns}
    return as_texts(rows.with_columns(**shaped), *cells) if cells else rows
