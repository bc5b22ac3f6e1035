"""What all writers share."""

from collections.abc import Mapping
from dataclasses import dataclass

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.library.entries import Entry


@dataclass(frozen=True)
class ExportedFile:
    text: str
    notices: tuple[str, ...] = ()
    """What the format could not carry."""


@dataclass(frozen=True)
class ExportedEntry:
    """An entry as it may leave the workspace."""

    entry: Entry

    @property
    def names(self) -> Mapping[str, str]:
        return self.entry.provenance.terms

    def concept(self, format_name: str) -> Count:
        if isinstance(self.entry.definition, Count):
            return self.entry.definition
        pins = ", ".join(self.entry.provenance.uses)
        other = {"rule": "sql", "cohort": "atlas"}.get(self.entry.kind)
        instead = f", or use --format {other}" if other else ""
        raise PhenoloopError(
            f"{format_name} holds one list of codes, and {self.entry.ref} is a {self.entry.kind}. "
            f"Export its concepts{pins and f' ({pins})'}{instead}. "
            "`library publish` carries it whole."
        )
