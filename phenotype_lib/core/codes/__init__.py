"""Codes (`SYSTEM:code`) and the patterns that code lists are written in."""

from phenotype_lib.core.codes.patterns import (
    Expansion,
    entries_of,
    expand,
    is_pattern,
    parse_entries,
    parse_entry,
)
from phenotype_lib.core.codes.systems import (
    SYSTEMS,
    WHO_ICD10,
    CodeError,
    canonical,
    require_one_case,
    respelled,
    system_name,
    system_of,
)

__all__ = [
    "SYSTEMS",
    "WHO_ICD10",
    "CodeError",
    "Expansion",
    "canonical",
    "entries_of",
    "expand",
    "is_pattern",
    "parse_entries",
    "parse_entry",
    "require_one_case",
    "respelled",
    "system_name",
    "system_of",
]
