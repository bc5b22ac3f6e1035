"""What all readers of other people's definitions share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic_core import ValidationError, to_json

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.library.entries import MAX_TEXT, Draft
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.tables.encoding import document_bytes

MAX_BYTES = 100_000_000
INCOMPLETE = "Incomplete import."


@dataclass(frozen=True)
class ImportOptions:
    name: str | None = None
    """For a file with one definition."""
    prefix: str = ""
    """Goes before every name, to keep another site's entries apart from one's own."""
    system: str | None = None
    """The code system of a list that does not state it."""
    columns: Sequence[str] = ()
    """A table's columns under unusual headers: `ROLE=HEADER`, or the header of the codes."""
    children: bool = False
    """Read each code of a plain list as a prefix."""
    source_codes: bool = False
    """Add the codes that map to an ATLAS set's standard concepts."""
    partial: bool = False
    """Go on without what cannot be resolved, and record it in the notes."""
    replace: bool = False
    """Overwrite a draft that is in review, was edited or is somebody else's."""
    merge: bool = False
    """Add to such a draft instead."""
    seen: Sequence[str] = ()
    """The hashes of the only drafts that may be replaced or merged with. Default: any."""
    notes: str = ""
    references: Sequence[str] = ()
    fingerprint: str | None = None
    """What a bundle's publisher says its fingerprint is."""


@dataclass
class ImportContext:
    """One file being read."""

    path: Path
    options: ImportOptions
    known: KnownCodes
    drafts: list[Draft] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def unresolved(self, name: str, parts: Iterable[str], fix: str) -> str:
        """Refuse a definition with gaps or, if that is allowed, return the note on them."""
        if not (gaps := list(dict.fromkeys(parts))):
            return ""
        if not self.options.partial:
            raise PhenoloopError(
                f"{self.path.name}: in {name!r}, cannot resolve {some(gaps)}. {fix} "
                "Or pass --partial to import the rest, with the gaps recorded in its notes."
            )
        self.notices.append(f"{name!r} is incomplete. Not resolved: {some(gaps)}. See its notes.")
        fitting = sum(size < MAX_TEXT * 3 // 4 for size in accumulate(len(g) + 2 for g in gaps))
        return f"{INCOMPLETE} Not resolved: {some(gaps, limit=fitting)}."

    def skipped_columns(self, columns: Iterable[str], *, read: Sequence[str]) -> None:
        if others := [name for name in columns if name and name not in read]:
            self.notices.append(f"Columns that are not imported: {some(others, limit=20)}.")


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text)


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise PhenoloopError(f"{path.name} is over {MAX_BYTES // 10**6} MB. Split it.")
    return path.read_bytes()


def parse_json(content: bytes, name: str) -> Any:
    try:
        return json.loads(document_bytes(content, name))
    except json.JSONDecodeError as error:
        raise PhenoloopError(f"{name} is not JSON: {error.msg} at line {error.lineno}.") from None
    except (ValueError, RecursionError):
        raise PhenoloopError(f"{name} is not plain JSON. Save it as that.") from None


def json_text(value: object) -> str:
    """One value a line, so that versions diff well."""
    return to_json(value, indent=1).decode() + "\n"


def first_fault(error: ValidationError) -> str:
    """Where a pydantic validation failed, and why."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"
