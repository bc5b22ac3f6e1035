"""The step that reads pieces of an input, checks them, and spills their events by shard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import cast

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.ingest.checked_events import CheckedEvents
from phenotype_lib.ingest.details import Findings
from phenotype_lib.ingest.inputs import Input
from phenotype_lib.ingest.spill import Spill, SpillFolder
from phenotype_lib.ingest.validate import Checked, CheckOptions, as_texts, check, key_column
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
    input: Input
    pieces: Sequence[Piece]
    """None of them for a lazy frame, which is read whole."""
    checks: CheckOptions


@dataclass(frozen=True)
class BatchSummary:
    """What the batches of one spill held."""

    length: int
    """The rows of the file that they cover; 0 where the reader has numbered them."""
    dated: bool
    accepted: int
    first: date | None
    last: date | None
    events: Spill
    keys: Spill | None
    codes: pl.DataFrame
    codings: pl.DataFrame
    evidence: list[DateEvidence]
    findings: list[tuple[str, Findings]]
    rejects_path: str | None
    reasons: pl.DataFrame
    """`reason, excused, system, rows, examples`."""


def read_pieces(place: SpillFolder, edits: pl.DataFrame, task: ReadTask) -> list[BatchSummary]:
    batches, held, length = [], [], 0
    for rows, covered in _batches(task.input.rows, task.pieces, task.checks.key):
        checked = check(rows, task.checks, edits)
        del rows
        numbers = pl.col(ROW).cast(pl.Int64) + length
        held.append(replace(checked, rejects=checked.rejects.with_columns(numbers)))
        length += covered
        if sum(batch.events.rows.height for batch in held) >= spill_rows(place.shards):
            batches.append(_spilled(place, task, held, length))
            held, length = [], 0
    return [*batches, _spilled(place, task, held, length)] if held else batches


def _spilled(
    place: SpillFolder, task: ReadTask, batches: list[Checked], length: int
) -> BatchSummary:
    events = CheckedEvents.joined([batch.events for batch in batches])
    rejects = pl.concat(batch.rejects for batch in batches)
    keys = rejects_path = None
    if task.checks.key:
        claims = pl.concat([events.rows["key"], *(batch.retracted for batch in batches)]).to_frame()
        claims = claims.with_columns(extract=pl.lit(task.input.extract, pl.UInt32))
        keys = place.spill(claims.drop_nulls(), by="key")
    if rejects.height:
        place.store.write_parquet(rejects_path := place.new_path(), rejects, compression="lz4")
    return BatchSummary(
        length=length,
        dated=batches[0].dated,
        accepted=events.rows.height,
        first=cast(date | None, events.rows["date"].min()),
        last=cast(date | None, events.rows["date"].max()),
        events=place.spill_events(events),
        keys=keys,
        codes=distinct_spellings([batch.codes for batch in batches]),
        codings=pl.concat(batch.codings for batch in batches).unique(),
        evidence=[found for batch in batches for found in batch.evidence],
        findings=[found for batch in batches for found in batch.findings.items()],
        rejects_path=rejects_path,
        reasons=rejects.group_by("reason", "excused", "system").agg(
            rows=pl.len().cast(pl.Int64), examples=pl.col(ROW).head(3)
        ),
    )


def distinct_spellings(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    spellings = pl.concat(frames).group_by("system", "text", maintain_order=True)
    return spellings.agg(pl.all().first(ignore_nulls=True))


def _batches(
    source: Rows, pieces: Sequence[Piece], key: tuple[str, ...]
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Shaped rows, and how many rows of the file they cover."""
    table = source.rows
    if isinstance(table, Table):
        for piece in pieces:
            yield from _table_batches(source, table, piece, key)
        return
    frame = source.shape(table) if source.shape else table
    with readable(source.path, "a table of this format", "Check that the export is whole."):
        for rows in frame.collect_batches(chunk_size=FRAME_ROWS):
            texts = pl.selectors.by_name("patient_id", "date", "code", require_all=False)
            names = rows.select(texts & pl.selectors.string()).columns
            rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in names)
            yield _with_key(rows, key, source), 0


def _table_batches(
    source: Rows, table: Table, piece: Piece, key: tuple[str, ...]
) -> Iterator[tuple[pl.DataFrame, int]]:
    beside = {column: name for column, name in _key_cells(key).items() if table.has(name)}
    for batch in table.batches(piece, list(dict.fromkeys([*source.columns, *beside.values()]))):
        rows = batch.rows.with_columns(pl.col(name).alias(as_) for as_, name in beside.items())
        if source.shape:
            shaped = source.shape(batch.rows.select(ROW, *source.columns).lazy()).collect()
            if beside or rows[RAGGED].any():
                places = rows[ROW].search_sorted(shaped[ROW])
                shaped = shaped.with_columns(rows.select(RAGGED, *beside)[places])
            rows = shaped
        yield _with_key(rows, key, source), batch.length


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
