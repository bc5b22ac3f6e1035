"""The names that users give to datasets, cohorts, sessions and library entries."""

import unicodedata

from phenotype_lib.core.errors import PhenoloopError

MAX_NAME = 200


def checked_name(text: str, what: str) -> str:
    """Any printable text will do, so a name is never used as a path or as SQL."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise PhenoloopError(f"A {what} needs a name of 1 to {MAX_NAME} printable characters.")
    return name
