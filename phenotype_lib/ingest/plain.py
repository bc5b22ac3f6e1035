"""The plain event table: one file, or a folder of them."""

import re
from pathlib import Path

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.ingest.source import Rows, Source
from phenotype_lib.tables import is_table, open_table

REQUIRED = ("patient_id", "system", "code")
OPTIONAL = ("date", "count")


def plain_source(path: Path) -> Source:
    """Each file is an extract of its own. In a folder, later names are later extracts."""
    if not path.is_dir():
        return Source([_rows(path)], separate_extracts=True)
    files = sorted(
        (file for file in path.rglob("*") if is_table(file) and not _hidden(file, path)),
        key=_natural_order,
    )
    if not files:
        raise PhenoloopError(f"{path} holds no CSV, TSV, Parquet or xlsx file. Check the path.")
    return Source([_rows(file) for file in files], separate_extracts=True)


def _hidden(file: Path, folder: Path) -> bool:
    """Spark and others keep unfinished files in folders such as `_temporary`."""
    return any(part[0] in "._" for part in file.relative_to(folder).parts[:-1])


def _natural_order(file: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(file))


def _rows(path: Path) -> Rows:
    table = open_table(path, required=REQUIRED, optional=OPTIONAL)
    alike = [name for name in table.columns if re.search(r"date|time|(^|_)(dt|day)$", name)]
    if alike and not table.has("date"):
        raise PhenoloopError(
            f"{path.name} has no 'date' column, but has {alike[0]!r}. Rename it to 'date', "
            "or remove it if the events have no dates."
        )
    columns = [*REQUIRED, *filter(table.has, OPTIONAL)]
    numeric = "code" in table.numeric
    return Rows(table.path, table, columns, codes_required=True, numeric_codes=numeric)
