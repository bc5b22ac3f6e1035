"""Tells an export's format from its files."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import open_table
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.streams import encoding_mark, open_lines

MEDS_COLUMNS = ("subject_id", "time", "code")
_HEADERS_READ = 20
_TOP_BYTES = 1 << 16


def recognise(export: Export) -> str | None:
    """The format, or None for none of them, which leaves the plain event table."""
    if is_mapping(export.path):
        return "mapping"
    found = [format for format, fits in _SIGNS.items() if fits(export)]
    if len(found) > 1:
        raise PhenoloopError(
            f"{export.path.name} holds files of several formats ({', '.join(found)}). "
            "Give the folder of one export, or choose with --format."
        )
    return found[0] if found else None


def is_mapping(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def ndjson_files(export: Export) -> list[Path]:
    endings = (".ndjson", ".ndjson.gz", ".jsonl", ".jsonl.gz")
    return [file for file in export.files if file.name.lower().endswith(endings)]


def meds_files(export: Export) -> list[Path]:
    """The shards under `data/`; in a folder without it, every Parquet file but the metadata."""
    files = [file for file in export.tables if file.suffix.lower() == ".parquet"]
    if (export.path / "data").is_dir():
        return [file for file in files if file.is_relative_to(export.path / "data")]
    return [file for file in files if file.parent.name != "metadata"]


def any_with(files: Sequence[Path], columns: Sequence[str]) -> bool:
    for file in files[:_HEADERS_READ]:
        try:
            open_table(file, required=columns)
        except PhenoloopError:  # the reader that gets this file will say what is wrong with it
            continue
        return True
    return False


def _holds_resources(file: Path) -> bool:
    faults = (EOFError, OSError, UnicodeError, zlib.error)
    with suppress(*faults), open_lines(file, encoding_mark(file)) as lines:
        return b'"resourceType"' in lines.read(_TOP_BYTES)
    return True  # the reader will say what is wrong with it


def _has_table(export: Export, names: Sequence[str], columns: Sequence[str]) -> bool:
    return any(any_with(export.named(name), columns) for name in names)


_SIGNS: dict[str, Callable[[Export], bool]] = {
    "mimic": lambda export: _has_table(
        export,
        ["admissions", "diagnoses_icd", "prescriptions", "labevents"],
        ["subject_id", "hadm_id"],
    ),
    "omop": lambda export: _has_table(
        export,
        ["person", "condition_occurrence", "procedure_occurrence", "drug_exposure"],
        ["person_id"],
    ),
    "meds": lambda export: any_with(meds_files(export), MEDS_COLUMNS),
    "fhir": lambda export: any(map(_holds_resources, ndjson_files(export)[:_HEADERS_READ])),
    "synpuf": lambda export: any_with(
        [file for file in export.tables if file.suffix.lower() != ".xlsx"], ["desynpuf_id"]
    ),
    "synthea": lambda export: _has_table(
        export, ["conditions", "procedures", "medications"], ["patient", "encounter", "code"]
    ),
}
