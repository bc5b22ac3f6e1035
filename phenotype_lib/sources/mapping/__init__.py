"""Any tables, through a YAML file that says which column is what."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.layout import NO_TEXT, first_filled, new_year
from phenotype_lib.sources.mapping.events import events_of, system_in
from phenotype_lib.sources.mapping.fields import Fields, fields_of
from phenotype_lib.sources.mapping.keys import (
    NameEntry,
    PatientEntry,
    PeriodEntry,
    RowFilter,
    TableKeys,
    parse_mapping,
)
from phenotype_lib.sources.mapping.origins import Origins
from phenotype_lib.sources.recognition import is_mapping
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables.documents import load_yaml
from phenotype_lib.tables.folder import Export
from phenotype_lib.vocabulary.spelling import whole_number

Entry = TypeVar("Entry", bound=TableKeys)
Cells = dict[str, pl.Expr]


def read_mapping(export: Export, mapping: Path | None, results: ExitStack) -> Source:
    """`results` keeps the results of queries until the load ends."""
    if not (mapping or is_mapping(export.path)):
        raise PhenoloopError(
            f"{export.path.name} is not a mapping file. Give the YAML file, or add --mapping FILE."
        )
    document = load_yaml(mapping or export.path)
    top, entries = parse_mapping(document)
    origins = Origins(top, document.file, export, results)
    events: list[Rows] = []
    for entry in entries:
        events += list(events_of(origins, entry, events))
    return Source(
        events,
        patients=_section(origins, top.patients, _patient),
        observation=_section(origins, top.observation, _period),
        names=_section(origins, top.names, _name),
        files=[document.file, *dict.fromkeys(origins.read)],
        date_format=_date_format(origins, [*top.patients, *top.observation]),
        # With several entries, one table's dates would replace those of another.
        separate_extracts=len(entries) == 1,
    )


def _section(
    origins: Origins, entries: Sequence[Entry], columns: Callable[[Fields, Entry], Cells]
) -> pl.LazyFrame | None:
    frames = [
        _kept_rows(fields, entry, columns(fields, entry))
        for entry in entries
        for fields in fields_of(origins, entry)
    ]
    return pl.concat(frames, how="diagonal").lazy() if frames else None


def _kept_rows(fields: Fields, entry: TableKeys, cells: Cells) -> pl.DataFrame:
    left_out = fields.left_out(entry) if isinstance(entry, RowFilter) else None
    if left_out is None:
        return fields.origins.frame(fields.table, cells, located=True)
    rows = fields.origins.frame(fields.table, cells | {"__out": left_out}, located=True)
    return rows.filter(~pl.col("__out")).drop("__out")


def _patient(fields: Fields, entry: PatientEntry) -> Cells:
    columns = fields.person(entry, "birth_date", "sex", "death_date")
    if entry.birth_year:
        year = new_year(whole_number(fields.one(entry, "birth_year")))
        columns["birth_date"] = first_filled(columns.get("birth_date", NO_TEXT), year)
    return columns


def _period(fields: Fields, entry: PeriodEntry) -> Cells:
    return fields.person(entry, "start", "end")


def _name(fields: Fields, entry: NameEntry) -> Cells:
    columns = {key: fields.one(entry, key) for key in ("code", "name")}
    return {"system": system_in(fields, entry)} | columns


def _date_format(origins: Origins, entries: Sequence[PatientEntry | PeriodEntry]) -> str | None:
    places = (origins.owner(entry, "date_format").place.at("date_format") for entry in entries)
    stated = [place for place in places if place.value]
    for place in stated:
        if place.value != stated[0].value:
            place.fail(f"differs from {stated[0].key}. Patients and observation share one format.")
    return stated[0].value if stated else None
