"""SAS and Stata files, through pyreadstat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.encoding import as_utf8, stated_encoding
from phenotype_lib.tables.header import names_in
from phenotype_lib.tables.table import Batch, Piece, Table, readable
from phenotype_lib.tables.typed import typed_batch

READERS = {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport", ".dta": "read_dta"}
PIECE_ROWS = 500_000
_RECORD_BYTES = 80
_FIX = (
    "It may have been cut short, or be a SAS CPORT file: export it again. "
    "If its text is not in the encoding that it states, give --encoding."
)


@dataclass(frozen=True)
class Statistical(Table):
    names: tuple[str, ...]
    """The columns as the file spells them."""
    rows: int | None
    """A transport file does not say."""
    encoding: str | None

    def estimated_rows(self) -> int:
        return self.rows or self.path.stat().st_size // (8 * len(self.names))

    def pieces(self) -> list[Piece]:
        if self.rows is None:
            return [(0, -1)]
        return [(start, start + PIECE_ROWS) for start in range(0, self.rows, PIECE_ROWS)]

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        own = {name: self.names[self.place(name)] for name in columns}
        wanted = list(dict.fromkeys(own.values()))
        start, end = piece
        while start != end:
            part = {"usecols": wanted, "row_offset": start, "row_limit": PIECE_ROWS}
            frame, _ = _read(self.path, self.encoding, **part)
            places = {name: frame.columns.index(column) for name, column in own.items()}
            yield typed_batch(frame.lazy(), places)
            start = start + PIECE_ROWS if frame.height == PIECE_ROWS else end


def open_statistical(path: Path) -> Statistical:
    encoding = stated_encoding()
    # A transport file states no length, but is made of whole records.
    if path.suffix.lower() == ".xpt" and path.stat().st_size % _RECORD_BYTES:
        raise PhenoloopError(f"{path.name} cannot be read as a SAS or Stata file. {_FIX}")
    _, meta = _read(path, encoding, metadataonly=True)
    names = meta.column_names
    numeric = [name for name in names if meta.readstat_variable_types[name] != "string"]
    columns, numbers = tuple(names_in(names)), frozenset(names_in(numeric))
    return Statistical(path, columns, 1, tuple(names), meta.number_rows, encoding, numeric=numbers)


def _read(path: Path, encoding: str | None, **options: Any) -> tuple[pl.DataFrame, Any]:
    try:
        import pyreadstat
    except ImportError:
        raise PhenoloopError(
            f"{path.name} is a SAS or Stata file, which needs the readstat extra: "
            "pip install 'phenoloop[readstat]'."
        ) from None
    faults = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError)
    with readable(path, "a SAS or Stata file", _FIX, *faults):
        read = getattr(pyreadstat, READERS[path.suffix.lower()])
        if encoding or path.suffix.lower() != ".xpt":
            return read(str(path), encoding=encoding, output_format="polars", **options)
        # A transport file names no encoding. Latin-1 hands over its bytes as they are.
        frame, meta = read(str(path), encoding="ISO-8859-1", output_format="polars", **options)
        return frame.with_columns(map(_decoded, frame.select(pl.col(pl.String)))), meta


def _decoded(cells: pl.Series) -> pl.Series:
    texts = cells.filter(cells.str.len_bytes() > cells.str.len_chars()).unique()
    return cells.replace({text: as_utf8(text.encode("latin-1")).decode() for text in texts})
