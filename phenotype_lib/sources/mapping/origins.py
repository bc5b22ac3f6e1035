"""Opens the files or the query that an entry of a mapping names."""

import glob
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from phenotype_lib.core.places import Place
from phenotype_lib.sources.layout import columns_in
from phenotype_lib.sources.mapping.keys import Sections, TableKeys
from phenotype_lib.tables import ROW, Table, open_table, text_batches
from phenotype_lib.tables.encoding import text_encoding
from phenotype_lib.tables.folder import Export, natural_order, stem
from phenotype_lib.vocabulary import load_vocabulary


@dataclass
class Origins:
    top: Sections
    mapping: Path
    export: Export
    """What ingest was pointed at: the mapping itself, a folder, or the file to read."""
    results: ExitStack
    read: list[Path] = field(default_factory=list)
    """The files that `frame` has read."""
    lookups: dict[str, pl.DataFrame] = field(default_factory=dict)
    """By the key that asks for it, so that many files share one reading of a lookup table."""

    @cached_property
    def alike_codes(self) -> frozenset[str]:
        """The complete E and V codes: only these are spelled alike in ICD-9 and ICD-10."""
        complete = load_vocabulary(self.export.workspace).complete
        both = complete.of("ICD9CM") | complete.of("ICD10CM")
        return frozenset(code for code in both if ":E" in code or ":V" in code)

    def owner(self, entry: TableKeys, key: str) -> TableKeys | Sections:
        """Whose value of a shared key holds: the entry's own, else the top level's."""
        return self.top if self.top.given(key) and not entry.given(key) else entry

    def tables(self, entry: TableKeys, columns: Sequence[str]) -> list[Table]:
        """`columns` help to find the header."""
        if entry.query:
            return [self._result(entry)]
        separator = self.owner(entry, "separator").separator or None
        with text_encoding(self.owner(entry, "encoding").encoding):
            return [
                open_table(path, optional=columns, sheet=entry.sheet or None, separator=separator)
                for path in self._files(entry)
            ]

    def frame(
        self, table: Table, columns: dict[str, pl.Expr], *, located: bool = False
    ) -> pl.DataFrame:
        """The distinct rows of the expressions, as text, and if `located` their file and row."""
        self.read.append(table.path)
        self.export.note_columns(table, columns_in(columns.values()))
        where = {"file": pl.lit(table.path.name), ROW: pl.col(ROW)} if located else {}
        distinct = partial(
            pl.DataFrame.unique, subset=list(columns), keep="first", maintain_order=True
        )
        parts = (
            distinct(rows.with_columns(**columns, **where).select(*columns, *where))
            for rows in text_batches(table, columns_in(columns.values()))
        )
        return distinct(pl.concat(parts))

    def _result(self, entry: TableKeys) -> Table:
        from phenotype_lib.sources.mapping.database import query_result

        database, query = (
            self.owner(entry, "database").place.at("database"),
            entry.place.at("query"),
        )
        if not database.value:
            entry.place.fail("has a query, and so needs the key 'database', with its URL.")
        result = query_result(self.export.workspace, self.mapping.parent, database, query)
        return self.results.enter_context(result)

    def _files(self, entry: TableKeys) -> list[Path]:
        given = self.export.path
        if not entry.file and given == self.mapping:
            entry.place.fail("needs the key 'file' or 'query'.")
        places = (entry.place.at("file", n) for n in range(len(entry.file)))
        found = [path for place in places for path in self._matches(place)]
        files = list(dict.fromkeys(found or self._within(given)))
        seen: dict[Path, Path] = {}
        for file in files:
            if (first := seen.setdefault(file.with_name(stem(file)), file)) != file:
                entry.place.fail(f"would read one table twice: {first.name} and {file.name}.")
        if not files:
            entry.place.fail(f"finds no table in {given}.")
        return files

    def _matches(self, item: Place) -> list[Path]:
        base = self.export.path if self.export.path.is_dir() else self.mapping.parent
        text = str(Path(item.value).expanduser())
        names = glob.glob(text, root_dir=base, recursive=True)  # noqa: PTH207 (it may be absolute)
        names = [text] if (base / text).exists() else names
        paths = [base / name for name in names if not Path(name).name.startswith("~$")]
        files = [file for path in sorted(paths, key=natural_order) for file in self._within(path)]
        if not files:
            item.fail(f"matches no file: there is no {item.value} in {base}.")
        return files

    def _within(self, path: Path) -> list[Path]:
        return Export(self.export.workspace, path).tables if path.is_dir() else [path]
