"""Keeps the names of a cohort's label and index files from viewers: nobody has released them."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from phenotype_services.web.small_cell_suppression import callers_reader

Record = TypeVar("Record")
_NAMES_A_FILE = re.compile(r"in (?!the dataset )(.+)|has an index date \(a date in (.+)\)", re.S)


def without_file_names(record: Record, steps: Iterable[str]) -> Record:
    """`steps` are the attrition's. They name the files even after the cohort has been rebuilt."""
    reader = callers_reader()
    names = [found[1] or found[2] for found in map(_NAMES_A_FILE.fullmatch, steps) if found]
    if reader.unreleased or reader.patient_level or not names:
        return record
    pattern = "|".join(rf"\bin {re.escape(name)}" for name in sorted(names, key=len, reverse=True))

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(hidden, value))
        return re.sub(pattern, "in a file", value) if isinstance(value, str) else value

    return hidden(record)
