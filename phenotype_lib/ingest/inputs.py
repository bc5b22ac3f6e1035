"""Recognises input files by their content, so that an identical file counts once."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor, Item, Result
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.layout import FILES
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables import Table
from phenotype_lib.tables.delimited import as_csv
from phenotype_lib.tables.streams import is_gzip, open_bytes

_SPAN_BYTES = 256 << 20
_READ_BYTES = 1 << 20
_STEP_BYTES = 32 << 20
_ROWS_PER_BYTE = {".parquet": 1 / 4, ".gz": 1 / 8}
# A file may be written twice within one tick of its file system's clock.
_SETTLED_NS = 2 * 10**9
_Span = tuple[Path, int | None]
_Looks = dict[Path, tuple[int, int]]
"""Each file's size and time of writing, which are the same from every machine."""


class Loaded(NamedTuple):
    """What a dataset remembers of one `Rows`."""

    id: int
    path: str
    part: str
    digest: str
    stamp: str | None
    """While it stays the same, the file need not be hashed again."""
    events: int = 0
    span: Sequence[str] = ()
    """Its first and last date, if it has any."""
    unreadable: Mapping[str, int] = {}
    """The rows that were rejected as faulty, by system."""


def loaded_files(dataset: Dataset) -> list[Loaded]:
    rows = dataset.input_files().rows()
    return [Loaded._make((*row[:-1], json.loads(row[-1]) if row[-1] else {})) for row in rows]


def files_table(files: Sequence[Loaded]) -> pl.DataFrame:
    rows = [
        (*file[:-1], json.dumps(file.unreadable) if file.unreadable else None) for file in files
    ]
    return pl.DataFrame(rows, FILES, orient="row")


@dataclass(frozen=True)
class InputFile:
    rows: Rows
    file: Loaded
    extract: int
    """The id of the first file of its extract. It may replace rows of files before that."""

    @property
    def name(self) -> str:
        return self.rows.path.name

    @cached_property
    def estimated_rows(self) -> int:
        path, table = self.rows.path, self.rows.rows
        if isinstance(table, Table):
            return table.estimated_rows()
        return int(path.stat().st_size * _ROWS_PER_BYTE.get(path.suffix, 1 / 40))


def bundled(sized: Iterable[tuple[Item, int]], most: int) -> Iterator[list[Item]]:
    """Runs of items whose sizes add up to no more than `most`. A larger item stands alone."""
    bundle: list[Item] = []
    total = 0
    for item, size in sized:
        if bundle and total + size > most:
            yield bundle
            bundle, total = [], 0
        bundle.append(item)
        total += size
    if bundle:
        yield bundle


class Digests:
    """The content hash of each file. That of a gzip file is that of what it holds."""

    def __init__(
        self, events: list[Path], others: list[Path], known: Sequence[Loaded], executor: Executor
    ) -> None:
        self.executor, self.others, began = executor, others, time.time_ns()
        self.status = {path: path.stat() for path in (*events, *others)}
        remembered = {(file.path, file.stamp): file.digest for file in known}
        self.stamps = {path: _stamp(status) for path, status in self.status.items()}
        self.of = {
            path: remembered.get((str(path), stamp), "") for path, stamp in self.stamps.items()
        }
        self._hash([path for path, digest in self.of.items() if not digest])
        self.settled = {
            (str(path), self.of[path]): (
                self.stamps[path] if status.st_ctime_ns + _SETTLED_NS < began else None
            )
            for path, status in self.status.items()
        }
        """By path and digest: the stamp that can be remembered."""

    def _hash(self, paths: list[Path]) -> None:
        sizes = {path: self.status[path].st_size for path in paths}
        sized = [(span, size) for path, size in sizes.items() for span in _spans(path, size)]
        steps = list(bundled(sized, _STEP_BYTES))
        done = self.map(_hash_each, steps, [[path for path, _ in s] for s in steps], "Hashing")
        parts: dict[Path, list[str]] = {}
        for spans, results in zip(steps, done, strict=True):
            for (path, _), hashes in zip(spans, results, strict=True):
                parts.setdefault(path, []).extend(hashes)
        self.of |= {path: content_hash(hashes) for path, hashes in parts.items()}

    def map(
        self, step: Callable[[Item], Result], items: list[Item], paths: list[list[Path]], label: str
    ) -> list[Result]:
        """A worker runs an item's step if it sees its `paths`. If not, this machine does."""
        looks = [{p: _look(self.status[p]) for p in (*own, *self.others)} for own in paths]
        work = list(zip(items, looks, strict=True))
        done = self.executor.map(partial(_if_seen, step), work, label)
        unseen = [item for item, result in zip(items, done, strict=True) if not result]
        here = iter(SERIAL.map(step, unseen, label))
        return [result[0] if result else next(here) for result in done]

    def require_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if _stamp(path.stat()) != stamp:
                raise PhenoloopError(
                    f"{path.name} changed while it was read. Load it when its export has finished."
                )


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _look(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, int(status.st_mtime)


def _if_seen(step: Callable[[Item], Result], work: tuple[Item, _Looks]) -> list[Result]:
    item, looks = work
    try:
        seen = all(_look(path.stat()) == look for path, look in looks.items())
    except OSError:
        seen = False
    return [step(item)] if seen else []


def _spans(path: Path, size: int) -> list[_Span]:
    if size <= _SPAN_BYTES or is_gzip(path):
        return [(path, None)]
    return [(path, start) for start in range(0, size, _SPAN_BYTES)]


def _hash_each(spans: list[_Span]) -> list[list[str]]:
    return list(map(_hash, spans))


def _hash(span: _Span) -> list[str]:
    """One hash for each `_SPAN_BYTES`, from a given start or all along the file."""
    path, start = span
    hashes: list[str] = []
    with as_csv(path), open_bytes(path) as file:
        file.seek(start or 0)
        while not hashes or (start is None and file.tell() == len(hashes) * _SPAN_BYTES):
            digest = hashlib.sha256()
            for _ in range(_SPAN_BYTES // _READ_BYTES):
                if not (block := file.read(_READ_BYTES)):
                    break
                digest.update(block)
            hashes.append(digest.hexdigest())
    return hashes


def new_inputs(
    source: Source, digests: Digests, known: Sequence[Loaded], first_id: int
) -> tuple[list[InputFile], list[str]]:
    """The inputs to read, and the names of the files that repeat a known one or each other."""
    seen = {(file.digest, file.part): "" for file in known}
    inputs: list[InputFile] = []
    repeats = []
    for rows in source.events:
        path, digest = str(rows.path), digests.of[rows.path]
        # A reader may take several kinds of event from one file.
        if seen.setdefault((digest, rows.part), path) != path:
            repeats.append(rows.path.name)
        else:
            id = first_id + len(inputs)
            file = Loaded(id, path, rows.part, digest, digests.settled[path, digest])
            inputs.append(InputFile(rows, file, id if source.separate_extracts else first_id))
    return inputs, list(dict.fromkeys(repeats))
