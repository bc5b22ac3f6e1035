"""Finds the columns of a code list under the headers that people give them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, CodeError
from phenotype_lib.core.codes.uris import listed_system
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import ROW, Table, column_name, open_table, read_table

_CODE_HEADERS = (
    "code", "concept_code", "icd_code", "icd10_code", "icd", "dmd_id", "snomed_id", "ctv3id",
)  # fmt: skip
_SYSTEMS_AS_HEADERS = (
    "icd10", "icd9", "icd10cm", "icd9cm", "cpt", "hcpcs", "loinc", "ndc", "rxcui",
)  # fmt: skip
HEADERS = {
    "concept": ("concept",),
    "code": _CODE_HEADERS,
    "system": (
        *("system", "code_system", "coding_system", "vocabulary_id", "vocabulary", "terminology"),
        *("code_type", "system_uri", "code_system_oid", "icd_version"),
    ),
    "term": ("term", "description", "name", "concept_name", "display", "code_description"),
    "exclude": ("exclude", "excluded", "is_excluded", "exclusion"),
    "include": ("include", "included", "inclusion", "inclusion_type", "include_exclude"),
    **{role: (role,) for role in ("seed", "threshold", "unit", "reason")},
}
"""The headers of each column, the likeliest first. Case, spaces and hyphens do not count."""
_KNOWN_SYSTEMS = (*SYSTEMS, WHO_ICD10)


@dataclass(frozen=True)
class ListTable:
    table: Table
    rows: pl.DataFrame
    """`row`, and each column that the file has, under its key in `HEADERS`."""
    read: tuple[str, ...]
    """The headers of those columns."""


def read_list(path: str | os.PathLike[str], named: Sequence[str] = ()) -> ListTable:
    """`named` holds `ROLE=HEADER`, or just the header of the codes."""
    given = dict(map(_role_and_header, named))
    usual = [header for headers in HEADERS.values() for header in headers]
    wanted = [*given.values(), *usual, *map(_plain, usual), *_SYSTEMS_AS_HEADERS, "id"]
    table = open_table(path, required=list(given.values()), optional=wanted)
    free = [header for header in table.columns if header and header not in given.values()]
    found = {role: _among(free, headers) for role, headers in HEADERS.items()}
    found["code"] = [h for h in _CODE_HEADERS if h in free][:1] or _other_code_columns(free)
    found |= {role: [header] for role, header in given.items()}
    _require_one_code_column(table, found["code"])
    headers = list(dict.fromkeys(header for each in found.values() for header in each))
    rows = read_table(path, required=headers, optional=wanted)
    # Under another header than `system`, a column may hold anything, such as "diagnosis".
    sure = ("system", "icd_version", given.get("system"))
    found["system"] = [h for h in found["system"] if h in sure or _names_systems(rows[h])]
    chosen = {role: each[0] for role, each in found.items() if each}
    return ListTable(table, rows.select(ROW, **chosen), tuple(chosen.values()))


def _role_and_header(text: str) -> tuple[str, str]:
    role, equals, header = text.partition("=")
    if equals and role not in HEADERS:
        raise PhenoloopError(f"A list has no {role!r} column. It may have {', '.join(HEADERS)}.")
    return (role, column_name(header)) if equals else ("code", column_name(text))


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header)


def _among(columns: Sequence[str], headers: Sequence[str]) -> list[str]:
    by_spelling: Mapping[str, str] = {_plain(column): column for column in reversed(columns)}
    return [by_spelling[_plain(header)] for header in headers if _plain(header) in by_spelling]


def _other_code_columns(columns: Sequence[str]) -> list[str]:
    coded = [column for column in columns if _plain(column).endswith(("code", "codes"))]
    return [*coded, *_among(columns, _SYSTEMS_AS_HEADERS)] or _among(columns, ["id"])


def _require_one_code_column(table: Table, columns: Sequence[str]) -> None:
    name = table.path.name
    if table.has("patient_id"):
        raise PhenoloopError(f"{name} holds patients' rows. That is for `phenoloop ingest`.")
    if not columns:
        raise PhenoloopError(
            f"{name} has no column of codes. Head it `code`, or name it with --column."
        )
    if len(columns) > 1:
        raise PhenoloopError(
            f"{name} has several columns of codes ({', '.join(columns)}). Name one with --column."
        )


def _names_systems(cells: pl.Series) -> bool:
    return any(map(_is_system, cells.drop_nulls().unique()))


def _is_system(text: str) -> bool:
    try:
        return listed_system(text) in _KNOWN_SYSTEMS or _plain(text).upper().startswith("ICD")
    except CodeError:
        return True  # the URI of a system that is not known, which its rows will be refused for
