"""The plain event table: one file, or a folder of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from operator import methodcaller
from pathlib import Path

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.layout import REQUIRED
from phenotype_lib.sources.detail_names import USER_NAMES, optional_columns
from phenotype_lib.sources.recognition import any_with
from phenotype_lib.sources.source import Rows, Shape, Source
from phenotype_lib.tables import open_table
from phenotype_lib.tables.delimited import Delimited
from phenotype_lib.tables.folder import Export, natural_order
from phenotype_lib.tables.header import require_columns

_NAMED = 3
_KINDS = "CSV, TSV, Parquet, xlsx, SAS or Stata"


def plain_source(export: Export) -> Source:
    """Each file is an extract of its own. In a folder, later names are later extracts."""
    files = [export.path]
    if export.path.is_dir():
        texts = [file for file in export.texts if any_with([file], REQUIRED)]
        files = sorted([*export.tables, *texts], key=natural_order)
    if not files:
        raise PhenoloopError(f"{export.path} holds no {_KINDS} file. Check the path.")
    others = [file.name for file in sorted(set(export.files).difference(files))]
    more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
    note = f"Not read, as not {_KINDS}: {', '.join(others[:_NAMED])}{more}."
    return Source(list(_each(files)), notes=[note] if others else [], separate_extracts=True)


def _each(files: list[Path]) -> Iterator[Rows]:
    rows = None
    for path in files:
        table = rows.rows.like(path) if rows and isinstance(rows.rows, Delimited) else None
        rows = replace(rows, path=path, rows=table) if rows and table else _rows(path)
        yield rows


def _rows(path: Path) -> Rows:
    table = open_table(path, optional=[*REQUIRED, *USER_NAMES.values()])
    require_columns(path, table.columns, REQUIRED, ", or a --mapping file must describe it")
    alike = [name for name in table.columns if re.search(r"date|time|(^|_)(dt|day)$", name)]
    if alike and not table.has("date"):
        raise PhenoloopError(
            f"{path.name} has no 'date' column, but has {alike[0]!r}. Rename it to 'date', "
            "or remove it if the events have no dates."
        )
    optional = optional_columns(table.has)
    shape = _renaming(*((column, name) for name, column in optional.items() if column != name))
    columns = [*REQUIRED, *optional.values()]
    numeric = "code" in table.numeric
    return Rows(table.path, table, columns, shape, codes_required=True, numeric_codes=numeric)


@cache
def _renaming(*pairs: tuple[str, str]) -> Shape | None:
    """Files are read together only if they have the same one."""
    return methodcaller("rename", dict(pairs)) if pairs else None
