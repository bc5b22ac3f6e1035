"""Rows on their way to their shards. Each step writes one file, and each shard reads its range."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from phenotype_lib.dataset.hashes import shard_of
from phenotype_lib.ingest.checked_events import ROWS, RUNS, CheckedEvents
from phenotype_lib.workspace.store import Store

Part = tuple[str, int, int]
"""A file, and the range of bytes that holds one shard's tables, each an Arrow stream."""


@dataclass(frozen=True)
class Spill:
    path: str
    edges: NDArray[np.int64]
    """Shard n lies between bytes `edges[n]` and `edges[n + 1]`."""


@dataclass(frozen=True)
class SpillFolder:
    """Where a load keeps its rows until they reach their shards."""

    store: Store
    folder: str
    shards: int

    def new_path(self) -> str:
        """A step that runs twice must not write where its other run does."""
        return f"{self.folder}/{uuid.uuid4().hex}"

    def spill(self, rows: pl.DataFrame, by: str = "patient_id") -> Spill:
        """Divide the rows among the shards by the stable hash of the column `by`."""
        return self._write([self._divided(rows, shard_of(rows[by], self.shards))])

    def spill_events(self, events: CheckedEvents) -> Spill:
        numbers = shard_of(events.runs["patient_id"], self.shards)
        per_row = np.repeat(numbers, events.runs["length"])
        return self._write(
            [self._divided(events.runs, numbers), self._divided(events.rows, per_row)]
        )

    def _divided(self, rows: pl.DataFrame, numbers: NDArray[np.uint16]) -> list[pa.Table]:
        """As Arrow tables, which take far less time than frames to write when they are small."""
        if self.shards == 1:
            return [rows.to_arrow()]
        order = np.argsort(numbers.astype(np.min_scalar_type(self.shards - 1)), kind="stable")
        ends = np.searchsorted(numbers, np.arange(self.shards + 1, dtype=np.uint16), sorter=order)
        table = rows.rechunk()[pl.Series(order.astype(np.uint32))].to_arrow()
        return [table.slice(start, end - start) for start, end in pairwise(ends)]

    def _write(self, kinds: Sequence[list[pa.Table]]) -> Spill:
        edges = np.zeros(self.shards + 1, np.int64)
        if not any(map(len, kinds[0])):
            return Spill("", edges)
        with self.store.create(path := self.new_path()) as file:
            for shard, tables in enumerate(zip(*kinds, strict=True)):
                for table in tables if len(tables[0]) else ():
                    with pa.ipc.new_stream(file, table.schema) as stream:
                        stream.write_table(table)
                edges[shard + 1] = file.tell()
        return Spill(path, edges)


def parts_for(spills: Iterable[Spill], shard: int) -> list[Part]:
    parts = ((s.path, int(s.edges[shard]), int(s.edges[shard + 1])) for s in spills)
    return [(path, start, end) for path, start, end in parts if end > start]


def read_parts(store: Store, parts: Iterable[Part], schema: pl.Schema) -> pl.DataFrame:
    return _read(store, parts, [schema])[0]


def read_events(store: Store, parts: Iterable[Part]) -> CheckedEvents:
    return CheckedEvents(*_read(store, parts, [RUNS, ROWS]))


def _read(store: Store, parts: Iterable[Part], schemas: list[pl.Schema]) -> list[pl.DataFrame]:
    """A column that a part leaves out is null."""
    filesystem = store.filesystem
    kinds = [[schema.to_frame().to_arrow()] for schema in schemas]
    for path, start, end in parts:
        streams = pa.BufferReader(filesystem.cat_file(store.uri(path), start=start, end=end))
        for tables in kinds:
            tables.append(pa.ipc.open_stream(streams).read_all())
    joined = (pa.concat_tables(tables, promote_options="default") for tables in kinds)
    return [pl.DataFrame(table.combine_chunks()) for table in joined]
