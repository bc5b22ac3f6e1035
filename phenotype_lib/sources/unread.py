"""Names the tables and columns of an export that a load does not read."""

from collections.abc import Iterable, Sequence

from phenotype_lib.sources.source import Source
from phenotype_lib.tables import Table, column_name
from phenotype_lib.tables.folder import Export

MAX_NAMES = 300


def unread_notes(export: Export, source: Source, key: Sequence[str] = ()) -> list[str]:
    """`key` has the columns of the row key. Files that leave the same columns share a note."""
    for rows in source.events:
        if isinstance(rows.rows, Table):
            export.note_columns(rows.rows, rows.columns)
    read = {*source.files, *(rows.path for rows in source.events), *export.unread_columns}
    tables = [str(path.relative_to(export.path)) for path in export.tables if path not in read]
    notes = [f"Tables not read: {_listed(tables)}."] if tables else []
    files: dict[tuple[str, ...], list[str]] = {}
    for path, columns in export.unread_columns.items():
        if left := tuple(name for name in columns if name not in map(column_name, key)):
            files.setdefault(left, []).append(path.name)
    return notes + [
        f"Columns of {_listed(names, 3)} not read: {_listed(columns)}."
        for columns, names in files.items()
    ]


def _listed(names: Iterable[str], most: int = MAX_NAMES) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
