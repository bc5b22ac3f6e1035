"""Codes (`SYSTEM:code`) and the patterns that code lists are written in."""

from phenotype_lib.core.codes.patterns import Expansion, expand, is_pattern, parse_entry
from phenotype_lib.core.codes.systems import (
    SYSTEMS,
    CodeError,
    canonical,
    require_one_case,
    system_name,
    system_of,
)

__all__ = [
    "SYSTEMS",
    "CodeError",
    "Expansion",
    "canonical",
    "expand",
    "is_pattern",
    "parse_entry",
    "require_one_case",
    "system_name",
    "system_of",
]
