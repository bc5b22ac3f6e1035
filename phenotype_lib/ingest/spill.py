"""Rows on their way to their shards. Each step writes one file, and each shard reads its range."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.dataset.hashes import shard_of
from phenotype_lib.workspace.store import Store

Part = tuple[str, int, int]


@dataclass(frozen=True)
class Spill:
    path: str
    edges: NDArray[np.int64]
    """Shard n lies between bytes `edges[n]` and `edges[n + 1]`."""


def write_spill(store: Store, path: str, rows: pl.DataFrame, by: str, shards: int) -> Spill:
    """Divide the rows among the shards by the stable hash of the column `by`."""
    numbers = shard_of(rows[by], shards)
    order = np.argsort(numbers, kind="stable").astype(np.uint32)
    sizes = np.bincount(numbers, minlength=shards)
    rows = rows.rechunk()[order] if shards > 1 else rows
    edges = np.zeros(shards + 1, np.int64)
    with store.create(path) as file:
        for shard, (end, size) in enumerate(zip(np.cumsum(sizes), sizes, strict=True)):
            blob = io.BytesIO()
            if size:
                rows.slice(end - size, size).write_ipc(blob, compression="lz4")
            edges[shard + 1] = edges[shard] + file.write(blob.getbuffer())
    return Spill(path, edges)


def parts_for(spills: Iterable[Spill], shard: int) -> list[Part]:
    ranges = ((s.path, int(s.edges[shard]), int(s.edges[shard + 1])) for s in spills)
    return [(path, start, end) for path, start, end in ranges if end > start]


def read_parts(store: Store, parts: Iterable[Part], schema: pl.Schema) -> pl.DataFrame:
    """A column that a part leaves out is null."""
    filesystem = store.filesystem
    frames = [
        pl.read_ipc(filesystem.cat_file(store.uri(path), start, end)) for path, start, end in parts
    ]
    return pl.concat([pl.DataFrame(schema=schema), *frames], how="diagonal")
