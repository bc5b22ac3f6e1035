"""Users' tables as they really save them: the one reader, its parsers and the CSV writer.

The YAML loader is `tables.documents`. Names load on first use, so that it needs no Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phenotype_lib.tables.dates import date_column, parse_dates, parse_day
    from phenotype_lib.tables.header import column_name
    from phenotype_lib.tables.numbers import number_column, parse_numbers
    from phenotype_lib.tables.reader import (
        is_table,
        open_table,
        read_table,
        refuse_rows,
        text_batches,
    )
    from phenotype_lib.tables.table import ROW, Table
    from phenotype_lib.tables.writer import csv_text, write_csv

_MODULES = {
    "dates": ("date_column", "parse_dates", "parse_day"),
    "header": ("column_name",),
    "numbers": ("number_column", "parse_numbers"),
    "reader": ("is_table", "open_table", "read_table", "refuse_rows", "text_batches"),
    "table": ("ROW", "Table"),
    "writer": ("csv_text", "write_csv"),
}
__all__ = [
    "ROW", "Table", "column_name", "csv_text", "date_column", "is_table", "number_column",
    "open_table", "parse_dates", "parse_day", "parse_numbers", "read_table", "refuse_rows",
    "text_batches", "write_csv",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
