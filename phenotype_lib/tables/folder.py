"""Finds an export's tables by name, however they are cased, compressed, nested or split."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import ROW, Table, column_name, is_table, open_table, read_table
from phenotype_lib.tables.table import filled
from phenotype_lib.workspace import Workspace

_TEXTS = (".txt", ".txt.gz")
_ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|rrf|parquet|xls[xm]?|sas7bdat|xpt|dta|ndjson|jsonl|gz))+$", re.I
)


def stem(path: Path) -> str:
    return _stem(path.name)


def _stem(name: str) -> str:
    return without_endings(name).lower()


def without_endings(name: str) -> str:
    """
    >>> without_endings("Diabetes v1.2.CSV.gz")
    'Diabetes v1.2'
    """
    return _ENDINGS.sub("", name)


def natural_order(path: Path) -> str:
    """Sorts part_9 before part_10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


@dataclass
class Export:
    """A folder, or one file, that is being read."""

    workspace: Workspace
    path: Path
    read: list[Path] = field(default_factory=list)
    """The files that `frame` has read."""
    unread_columns: dict[Path, list[str]] = field(default_factory=dict)
    """Of each table that is read."""

    def note_columns(self, table: Table, read: Iterable[str]) -> None:
        taken = {"", *map(column_name, read)}
        left = self.unread_columns.get(table.path, dict.fromkeys(table.columns))
        self.unread_columns[table.path] = [name for name in left if name not in taken]

    @cached_property
    def files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        # A workspace may lie inside the folder of the export.
        own = self.workspace.root
        inside = self.path.resolve().is_relative_to(own)
        return [] if inside else sorted(_files_in(self.path, own), key=natural_order)

    @cached_property
    def tables(self) -> list[Path]:
        return [file for file in self.files if is_table(file)]

    @cached_property
    def texts(self) -> list[Path]:
        """Files that may be tables or prose, so that only a name or a header can tell."""
        return [file for file in self.files if file.name.lower().endswith(_TEXTS)]

    def named(self, name: str) -> list[Path]:
        """A table's files: `name.csv`, `name_1.csv`, `cdm.name.csv`, or all in a folder `name`."""
        own = re.compile(rf"(\w+\.)?{name}([._-]?\d+)?")
        files = [
            file
            for file, stem, folders, is_table in self._candidates
            if (name in folders and (is_table or name in stem))
            or (name in stem and own.fullmatch(stem))
        ]
        return sorted(files, key=natural_order)

    @cached_property
    def _candidates(self) -> list[tuple[Path, str, set[str], bool]]:
        """Each with its stem and those of its folders, and whether it is surely a table."""
        depth, stem_of = len(self.path.parts), cache(_stem)
        return [
            (file, stem(file), set(map(stem_of, file.parts[depth:-1])), is_table)
            for files, is_table in ((self.tables, True), (self.texts, False))
            for file in files
        ]

    def parts(self, name: str) -> list[Path]:
        """The same, provided that none is a copy of another."""
        parts = self.named(name)
        self.refuse_copies(file for file in parts if name in stem(file))
        return parts

    def frame(
        self, name: str, required: Sequence[str], optional: Sequence[str] = ()
    ) -> pl.DataFrame:
        """A small table, whole and as text. It is empty if absent, as are its absent columns.

        Cells such as NULL and NA are empty. `file` and `row` say where each row stands.
        """
        parts = self.parts(name)
        self.read += parts
        for part in parts:
            table = open_table(part, required=required, optional=optional)
            self.note_columns(table, [*required, *optional])
        frames = [
            read_table(part, required=required, optional=optional).with_columns(
                file=pl.lit(part.name)
            )
            for part in parts
        ]
        empty = pl.DataFrame(schema=dict.fromkeys([*required, *optional], pl.String))
        places = pl.DataFrame(schema={"file": pl.String, ROW: pl.Int64})
        rows = pl.concat([empty, places, *frames], how="diagonal")
        return rows.with_columns(filled(pl.col(name)).alias(name) for name in empty.columns)

    def refuse_copies(self, files: Iterable[Path]) -> None:
        """X.csv beside X.csv.gz, or two exports in one folder, would count everything twice."""
        seen: dict[str, Path] = {}
        for file in files:
            if (first := seen.setdefault(stem(file), file)) != file:
                both = " and ".join(str(f.relative_to(self.path)) for f in (first, file))
                raise PhenoloopError(
                    f"{self.path.name} holds one table twice: {both}. Move one out of the folder."
                )

    def lacking(self, what: str, format: str) -> PhenoloopError:
        return PhenoloopError(
            f"{self.path.name} has no {what}, so it cannot be read as {format}. "
            "Give the folder that holds the whole export, unzipped, or another --format."
        )


def _files_in(folder: Path, without: Path) -> Iterator[Path]:
    """Hidden ones are left out, and links to folders are not followed."""
    shown = []
    with suppress(PermissionError), os.scandir(folder) as entries:  # such as lost+found
        shown = [entry for entry in entries if not entry.name.startswith((".", "_"))]
    for entry in shown:
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            if path.resolve() != without:
                yield from _files_in(path, without)
        elif entry.is_file() and not (
            entry.is_symlink() and path.resolve().is_relative_to(without)
        ):
            yield path
