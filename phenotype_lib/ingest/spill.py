"""Rows on their way to their shards. Each step writes one file, and each shard reads its range."""

import io
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.dataset.hashes import shard_of
from phenotype_lib.ingest.runs import ROWS, RUNS, Events
from phenotype_lib.workspace.store import Store

Part = tuple[str, list[int]]
"""A file, and the bytes at which one shard's frames in it begin and the last one ends."""


@dataclass(frozen=True)
class Spill:
    path: str
    edges: NDArray[np.int64]
    """For each shard, the bytes of its `Part`."""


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
        """Divide the rows among the shards by the stable hash of the column `by`."""
        return self._write([self._divided(rows, shard_of(rows[by], self.shards))])

    def spill_events(self, events: Events) -> Spill:
        numbers = shard_of(events.runs["patient_id"], self.shards)
        per_row = np.repeat(numbers, events.runs["length"])
        return self._write(
            [self._divided(events.runs, numbers), self._divided(events.rows, per_row)]
        )

    def _divided(self, rows: pl.DataFrame, numbers: NDArray[np.uint16]) -> list[pl.DataFrame]:
        if self.shards == 1:
            return [rows]
        order = np.argsort(numbers.astype(np.min_scalar_type(self.shards - 1)), kind="stable")
        ends = np.searchsorted(numbers, np.arange(self.shards + 1, dtype=np.uint16), sorter=order)
        rows = rows.rechunk()[pl.Series(order.astype(np.uint32))]
        return [rows[start:end] for start, end in pairwise(ends)]

    def _write(self, tables: Sequence[list[pl.DataFrame]]) -> Spill:
        edges = np.zeros((self.shards, len(tables) + 1), np.int64)
        if not any(frame.height for frame in tables[0]):
            return Spill("", edges)
        path, written = self.new_path(), 0
        with self.store.create(path) as file:
            for shard, frames in enumerate(zip(*tables, strict=True)):
                edges[shard] = written
                for n, frame in enumerate(frames if frames[0].height else (), 1):
                    # Polars would hide a full disk behind an error of its own.
                    frame.write_ipc(blob := io.BytesIO())
                    written += file.write(blob.getbuffer())
                    edges[shard, n] = written
        return Spill(path, edges)


def parts_for(spills: Iterable[Spill], shard: int) -> list[Part]:
    parts = ((spill.path, spill.edges[shard].tolist()) for spill in spills)
    return [(path, edges) for path, edges in parts if edges[-1] > edges[0]]


def read_parts(store: Store, parts: Iterable[Part], schema: pl.Schema) -> pl.DataFrame:
    return _read(store, parts, [schema])[0]


def read_events(store: Store, parts: Iterable[Part]) -> Events:
    return Events(*_read(store, parts, [RUNS, ROWS]))


def _read(store: Store, parts: Iterable[Part], schemas: list[pl.Schema]) -> list[pl.DataFrame]:
    """A column that a part leaves out is null."""
    filesystem = store.filesystem
    tables = [[pl.DataFrame(schema=schema)] for schema in schemas]
    for path, edges in parts:
        for frames, (start, end) in zip(tables, pairwise(edges), strict=True):
            frames.append(pl.read_ipc(filesystem.cat_file(store.uri(path), start=start, end=end)))
    return [pl.concat(frames, how="diagonal") for frames in tables]
