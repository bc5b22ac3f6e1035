"""Finds a table's header among its first rows, and names its columns."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from phenotype_lib.core.errors import PhenoloopError

TOP_ROWS = 50
Cells = Sequence[str | None]


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    """A header cell without regard to case, spaces or hyphens: ` Patient ID` is `patient_id`."""
    return re.sub(r"[\s_-]+", "_", text.strip(' \t\r\n\ufeff\xa0"').lower())


def names_in(cells: Cells) -> list[str]:
    return [column_name(cell or "") for cell in cells]


def find_header(rows: Sequence[Cells], wanted: Sequence[str]) -> tuple[int, tuple[int, int]]:
    """The header's place among the rows, and a score by which to compare two readings of a file.

    It is the row with most of the wanted names, else the first that is about as full as any.
    """
    names = {column_name(name) for name in wanted}
    found = [{name for name in names_in(row) if name} for row in rows]
    hits = [len(names & row) for row in found]
    if max(hits):
        place = hits.index(max(hits))
    else:
        widest = max(map(len, found))
        enough = max(widest - 1, min(widest, 2))
        place = next(n for n, row in enumerate(found) if len(row) >= enough)
    return place, (hits[place], len(found[place]))


def require_columns(
    path: Path, columns: Sequence[str], required: Sequence[str], or_else: str = ""
) -> None:
    missing = [name for name in required if column_name(name) not in columns]
    if not missing:
        return
    raise PhenoloopError(
        f"{path.name} has no {' or '.join(map(repr, missing))} column "
        f"({found_columns(columns, required)}). "
        f"Its header must name {', '.join(required)}{or_else}."
    )


def found_columns(columns: Sequence[str], known: Sequence[str]) -> str:
    """For a message. Without one known name, the row may be a patient's, and is not shown."""
    if not any(column_name(name) in columns for name in known):
        return "its first row is not a header, or has other names"
    return f"found: {', '.join([name for name in columns if name][:40])}"
