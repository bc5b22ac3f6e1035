"""The step that reads one piece of an input, checks it, and spills its events by shard."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import cast

import polars as pl

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.ingest.inputs import Input
from phenotype_lib.ingest.source import Rows
from phenotype_lib.ingest.spill import Spill, write_spill
from phenotype_lib.ingest.validate import Reading, as_texts, check
from phenotype_lib.tables.dates import Evidence
from phenotype_lib.tables.table import RAGGED, ROW, Piece, Table, readable, trimmed
from phenotype_lib.workspace.store import Store

FRAME_ROWS = 1_000_000
_CHECKED_COLUMNS = {"patient_id": "own_id", "date": "date", "system": "system", "code": "code_key"}


@dataclass(frozen=True)
class Workplace:
    """Where a load keeps its rows until they reach their shards."""

    store: Store
    folder: str
    shards: int

    def new_path(self) -> str:
        """A step that runs twice must not write where its other run does."""
        return f"{self.folder}/{uuid.uuid4().hex}"

    def spill(self, rows: pl.DataFrame, by: str = "patient_id") -> Spill:
        return write_spill(self.store, self.new_path(), rows, by, self.shards)


@dataclass(frozen=True)
class Task:
    input: Input
    piece: Piece | None
    reading: Reading


@dataclass(frozen=True)
class Survey:
    """What one batch held."""

    length: int
    """The rows of the file that it covers; 0 where the reader has numbered them."""
    dated: bool
    accepted: int
    first: date | None
    last: date | None
    events: Spill
    keys: Spill | None
    codes: pl.DataFrame
    evidence: Evidence
    rejects_path: str | None
    reasons: pl.DataFrame
    """`reason, excused, system, rows, examples`."""


def read_piece(
    place: Workplace, key: tuple[str, ...], edits: pl.DataFrame, task: Task
) -> list[Survey]:
    surveys = []
    for rows, length in _batches(task.input.rows, task.piece, key):
        checked = check(rows, task.reading, edits)
        file = task.input.file
        events = checked.events.with_columns(file=pl.lit(file.id, pl.UInt32))
        keys = None
        if key:
            events = events.with_columns(key=_row_key(key, file.part))
            claims = events.select("key", extract=pl.lit(task.input.extract, pl.UInt32))
            keys = place.spill(claims.drop_nulls(), by="key")
        stored = ["patient_id", "code_key", "date", "file", "count", *(["key"] if key else [])]
        surveys.append(
            Survey(
                length=length,
                dated="date" in rows.columns,
                accepted=events.height,
                first=cast(date | None, events["date"].min()),
                last=cast(date | None, events["date"].max()),
                events=place.spill(events.select(n for n in stored if n in events.columns)),
                keys=keys,
                codes=checked.codes,
                evidence=checked.evidence,
                rejects_path=_keep(place, checked.rejects),
                reasons=checked.rejects.group_by("reason", "excused", "system").agg(
                    rows=pl.len().cast(pl.Int64), examples=pl.col(ROW).cast(pl.Int64).head(3)
                ),
            )
        )
    return surveys


def _keep(place: Workplace, rejects: pl.DataFrame) -> str | None:
    if not rejects.height:
        return None
    path = place.new_path()
    place.store.write_parquet(path, rejects)
    return path


def _row_key(key: tuple[str, ...], part: str) -> pl.Expr:
    """Null if a cell of it is empty: such a row replaces nothing."""
    own = {"key": "key"} | _CHECKED_COLUMNS
    cells = [pl.col(own.get(name, f"key {name}")).cast(pl.String) for name in key]
    return pl.concat_str(*([pl.lit(part)] if part else []), *cells, separator="\x1f")


def _batches(
    source: Rows, piece: Piece | None, key: tuple[str, ...]
) -> Iterator[tuple[pl.DataFrame, int]]:
    wanted = [name for name in key if name not in _CHECKED_COLUMNS]
    table = source.rows
    if isinstance(table, Table):
        assert piece is not None
        beside = {f"key {name}": name for name in wanted if table.has(name)}
        for batch in table.batches(piece, list(dict.fromkeys([*source.columns, *beside.values()]))):
            rows = batch.rows.with_columns(pl.col(name).alias(as_) for as_, name in beside.items())
            if source.shape:
                shaped = source.shape(batch.rows.select(ROW, *source.columns).lazy()).collect()
                places = rows[ROW].search_sorted(shaped[ROW])
                rows = shaped.with_columns(rows.select(RAGGED, *beside)[places])
            yield _with_key(rows, wanted, source), batch.length
        return
    frame = source.shape(table) if source.shape else table
    with readable(source.path, "a table of this format", "Check that the export is whole."):
        for rows in frame.collect_batches(chunk_size=FRAME_ROWS):
            texts = pl.selectors.by_name("patient_id", "date", "code", require_all=False)
            names = rows.select(texts & pl.selectors.string()).columns
            rows = rows.with_columns(trimmed(pl.col(name)).alias(name) for name in names)
            beside = {f"key {name}": name for name in wanted if name in rows.columns}
            rows = rows.with_columns(pl.col(name).alias(as_) for as_, name in beside.items())
            yield _with_key(rows, wanted, source), 0


def _with_key(rows: pl.DataFrame, wanted: list[str], source: Rows) -> pl.DataFrame:
    if "key" in wanted and "key key" in rows.columns:
        rows = rows.with_columns(key="key key")
    for name in wanted:
        if ("key" if name == "key" else f"key {name}") not in rows.columns:
            raise PhenoloopError(
                f"{source.path.name} has no {name!r} column, which the row key names. "
                "Every extract of this dataset needs it."
            )
    return as_texts(rows, "key") if wanted else rows
