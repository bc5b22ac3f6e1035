"""Recognises input files by their content, so that an identical file counts once."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables.delimited import as_csv
from phenotype_lib.tables.streams import is_gzip, open_bytes

_SPAN_BYTES = 256 << 20
_READ_BYTES = 1 << 20
# A file may be written twice within one tick of its file system's clock.
_SETTLED_NS = 2 * 10**9


@dataclass(frozen=True)
class Loaded:
    """What a dataset remembers of one `Rows`."""

    id: int
    path: str
    part: str
    digest: str
    stamp: str | None
    """While it stays the same, the file need not be hashed again."""
    events: int = 0
    span: list[str] = field(default_factory=list)
    """Its first and last date, if it has any."""
    unreadable: dict[str, int] = field(default_factory=dict)
    """The rows that were rejected as faulty, by system."""


@dataclass(frozen=True)
class Input:
    rows: Rows
    file: Loaded
    extract: int
    """The id of the first file of its extract. It may replace rows of files before that."""

    @property
    def name(self) -> str:
        return self.rows.path.name


def stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


class Digests:
    """The content hash of each file. That of a gzip file is that of what it holds."""

    def __init__(self, paths: Iterable[Path], known: Sequence[Loaded], executor: Executor) -> None:
        self.began = time.time_ns()
        self.stamps = {path: stamp_of(path) for path in paths}
        remembered = {(file.path, file.stamp): file.digest for file in known}
        self.of = {
            path: remembered.get((str(path), stamp), "") for path, stamp in self.stamps.items()
        }
        spans = [span for path, digest in self.of.items() if not digest for span in _spans(path)]
        self.reader = _reader(list(self.stamps), executor)
        """Where the files can be read."""
        parts: dict[Path, list[str]] = {}
        for (path, _), hashes in zip(spans, self.reader.map(_hash, spans, "Hashing"), strict=True):
            parts.setdefault(path, []).extend(hashes)
        self.of |= {path: content_hash(hashes) for path, hashes in parts.items()}

    def remembered(self, rows: Rows, id: int) -> Loaded:
        settled = rows.path.stat().st_ctime_ns + _SETTLED_NS < self.began
        stamp = self.stamps[rows.path] if settled else None
        return Loaded(id, str(rows.path), rows.part, self.of[rows.path], stamp)

    def require_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if stamp_of(path) != stamp:
                raise PhenoloopError(
                    f"{path.name} changed while it was read. Load it when its export has finished."
                )


def _reader(paths: list[Path], executor: Executor) -> Executor:
    """A cluster's workers read the files if they see them; if not, this machine streams them."""
    return executor if executor.map(_look, [paths], "Looking") == [_look(paths)] else SERIAL


def _look(paths: list[Path]) -> list[tuple[int, int]] | None:
    try:
        return [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, paths)]
    except OSError:
        return None


def _spans(path: Path) -> list[tuple[Path, int | None]]:
    if is_gzip(path):
        return [(path, None)]
    return [(path, start) for start in range(0, path.stat().st_size or 1, _SPAN_BYTES)]


def _hash(span: tuple[Path, int | None]) -> list[str]:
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
) -> tuple[list[Input], list[str]]:
    """The inputs to read, and the names of the files that repeat a known one or each other."""
    seen = {(file.digest, file.part): "" for file in known}
    inputs: list[Input] = []
    repeats = []
    for rows in source.events:
        file = digests.remembered(rows, first_id + len(inputs))
        # A reader may take several kinds of event from one file.
        first_path = seen.setdefault((file.digest, file.part), file.path)
        if first_path != file.path:
            repeats.append(rows.path.name)
        else:
            inputs.append(Input(rows, file, file.id if source.separate_extracts else first_id))
    return inputs, list(dict.fromkeys(repeats))
