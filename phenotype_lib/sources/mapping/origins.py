"""Opens the files or the query that an entry of a mapping names."""

import glob
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from phenotype_lib.sources.layout import columns_in
from phenotype_lib.tables import ROW, Table, open_table, text_batches
from phenotype_lib.tables.documents import Node
from phenotype_lib.tables.encoding import text_encoding
from phenotype_lib.tables.folder import Export, natural_order, stem

ORIGIN_KEYS = ("file", "sheet", "separator", "encoding", "query", "database", "missing")
SHARED_KEYS = ("patient_id", "date_format", "separator", "encoding", "database", "missing")
"""At the top of a mapping, these hold for every entry that does not give its own."""


@dataclass
class Origins:
    top: Node
    export: Export
    """What ingest was pointed at: the mapping itself, a folder, or the file to read."""
    results: ExitStack
    read: list[Path] = field(default_factory=list)
    """The files that `frame` has read."""
    lookups: dict[str, pl.DataFrame] = field(default_factory=dict)
    """By the key that asks for it, so that many files share one reading of a lookup table."""

    def setting(self, entry: Node, key: str) -> Node:
        return self.top[key] if self.top[key] and not entry[key] else entry[key]

    def tables(self, entry: Node, columns: Sequence[str]) -> list[Table]:
        """`columns` help to find the header."""
        if entry["query"]:
            return [self._result(entry)]
        separator = self.setting(entry, "separator")
        sign = {"tab": "\t", "\\t": "\t"}.get(text := separator.text(""), text)
        if len(sign.encode()) > 1:
            separator.fail('must be one character, such as ";", or tab.')
        sheet = entry["sheet"].text("") or None
        with text_encoding(self.setting(entry, "encoding").text("")):
            return [
                open_table(path, optional=columns, sheet=sheet, separator=sign or None)
                for path in self._files(entry)
            ]

    def frame(
        self, table: Table, columns: dict[str, pl.Expr], *, located: bool = False
    ) -> pl.DataFrame:
        """The distinct rows of the expressions, as text, and if `located` their file and row."""
        self.read.append(table.path)
        where = {"file": pl.lit(table.path.name), ROW: pl.col(ROW)} if located else {}
        distinct = partial(
            pl.DataFrame.unique, subset=list(columns), keep="first", maintain_order=True
        )
        parts = (
            distinct(rows.with_columns(**columns, **where).select(*columns, *where))
            for rows in text_batches(table, columns_in(columns.values()))
        )
        return distinct(pl.concat(parts))

    def _result(self, entry: Node) -> Table:
        from phenotype_lib.sources.mapping.database import query_result

        if entry["file"]:
            entry.fail("has both a file and a query. Give one of them.")
        if not (database := self.setting(entry, "database")):
            entry.fail("has a query, and so needs the key 'database', with its URL.")
        return self.results.enter_context(
            query_result(self.export.workspace, database, entry["query"])
        )

    def _files(self, entry: Node) -> list[Path]:
        given = self.export.path
        if not entry["file"] and given == entry.file:
            entry.fail("needs the key 'file' or 'query'.")
        found = [path for item in entry["file"].items() for path in self._matches(item)]
        files = list(dict.fromkeys(found or self._within(given)))
        seen: dict[Path, Path] = {}
        for file in files:
            if (first := seen.setdefault(file.with_name(stem(file)), file)) != file:
                entry.fail(f"would read one table twice: {first.name} and {file.name}.")
        if not files:
            entry.fail(f"finds no table in {given}.")
        return files

    def _matches(self, item: Node) -> list[Path]:
        base = self.export.path if self.export.path.is_dir() else item.file.parent
        text = str(Path(item.text()).expanduser())
        names = glob.glob(text, root_dir=base, recursive=True)  # noqa: PTH207 (it may be absolute)
        names = [text] if (base / text).exists() else names
        paths = [base / name for name in names if not Path(name).name.startswith("~$")]
        files = [file for path in sorted(paths, key=natural_order) for file in self._within(path)]
        if not files:
            item.fail(f"matches no file: there is no {item.text()} in {base}.")
        return files

    def _within(self, path: Path) -> list[Path]:
        return Export(self.export.workspace, path).tables if path.is_dir() else [path]
