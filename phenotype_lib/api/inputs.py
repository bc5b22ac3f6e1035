"""Frames and dictionaries become private files, and so pass the same checks as users' own."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import yaml

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import read_table
from phenotype_lib.workspace import Workspace

File = str | os.PathLike[str]
Table = pl.DataFrame | pl.LazyFrame | File


def listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def table_frame(table: Table) -> pl.DataFrame:
    if isinstance(table, str | os.PathLike):
        return read_table(Path(table).expanduser())
    return _lazy(table).collect()


@contextmanager
def table_file(workspace: Workspace, table: Table) -> Iterator[Path]:
    with workspace.scratch() as folder:
        yield _path(table, folder)


@contextmanager
def cohort_file(workspace: Workspace, spec: Mapping[str, object] | File) -> Iterator[Path]:
    """In a dictionary, a `table` may be a frame, and paths count from the current folder."""
    if not isinstance(spec, Mapping):
        yield Path(spec)
        return
    with workspace.scratch() as folder:
        try:
            text = yaml.safe_dump(_plain(spec, folder))
        except yaml.YAMLError:
            raise PhenoloopError(
                "A cohort holds text, numbers, dates, lists and dictionaries, and frames only "
                "under the key `table`."
            ) from None
        (folder / "cohort").write_text(text)
        yield folder / "cohort"


def _plain(value: object, folder: Path, under: object = None) -> object:
    if isinstance(value, Mapping):
        # A model knows its labels by their file's name, so a frame of them always has the same.
        name = "labels" if under == "outcome" else None
        return {
            key: str(_path(item, folder, name)) if key == "table" else _plain(item, folder, key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | set | pl.Series):
        return [_plain(item, folder) for item in value]
    return value


def _path(table: Table, folder: Path, name: str | None = None) -> Path:
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser().absolute()
    # A name of its own, since a known name with new content counts as a corrected file.
    path = folder / f"frame-{name or uuid.uuid4().hex[:8]}.parquet"
    _lazy(table).sink_parquet(path, compression="lz4", statistics=False)
    return path


def _lazy(table: object) -> pl.LazyFrame:
    if not isinstance(table, pl.DataFrame | pl.LazyFrame):
        raise PhenoloopError(
            f"A table is a Polars frame or a path, not a {type(table).__name__}. "
            "`polars.from_pandas` converts a pandas frame."
        )
    return table.lazy()
