"""Any tables, through a YAML file that says which column is what."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.layout import NO_TEXT, first_filled, new_year
from phenotype_lib.sources.mapping.events import EVENT_KEYS, events_of, system_in
from phenotype_lib.sources.mapping.fields import Fields, fields_of
from phenotype_lib.sources.mapping.origins import ORIGIN_KEYS, SHARED_KEYS, Origins
from phenotype_lib.sources.recognition import is_mapping
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables.documents import Node, load_yaml
from phenotype_lib.tables.folder import Export
from phenotype_lib.vocabulary.spelling import whole_number

_SECTIONS = ("events", "patients", "observation", "names")
_PERSON_KEYS = (*ORIGIN_KEYS, "patient_id", "date_format")
_ATTRIBUTES = ("birth_date", "sex", "death_date")
Columns = dict[str, pl.Expr]


def read_mapping(export: Export, mapping: Path | None, results: ExitStack) -> Source:
    """`results` keeps the results of queries until the load ends."""
    if not (mapping or is_mapping(export.path)):
        raise PhenoloopError(
            f"{export.path.name} is not a mapping file. Give the YAML file, or add --mapping FILE."
        )
    top = load_yaml(mapping or export.path)
    if top["events"] or not (top["code"] or top["codes"]):
        top.keys(required=["events"], optional=[*_SECTIONS[1:], *SHARED_KEYS])
        entries = [entry.keys(optional=EVENT_KEYS) for entry in top["events"].items()]
    else:  # a mapping of one table needs no list
        entries = [top.keys(optional=[*EVENT_KEYS, *_SECTIONS])]
    origins = Origins(top, export, results)
    events: list[Rows] = []
    for entry in entries:
        events += list(events_of(origins, entry, events))
    return Source(
        events,
        patients=_section(origins, "patients", _patient),
        observation=_section(origins, "observation", _period),
        names=_section(origins, "names", _name),
        files=[top.file, *dict.fromkeys(origins.read)],
        date_format=_date_format(origins, [*top["patients"].items(), *top["observation"].items()]),
        # With several entries, one table's dates would replace those of another.
        separate_extracts=len(entries) == 1,
    )


def _section(
    origins: Origins, name: str, columns: Callable[[Fields, Node], Columns]
) -> pl.LazyFrame | None:
    frames = [
        origins.frame(fields.table, columns(fields, entry), located=True)
        for entry in origins.top[name].items()
        for fields in fields_of(origins, entry)
    ]
    return pl.concat(frames, how="diagonal").lazy() if frames else None


def _person(fields: Fields, entry: Node, keys: Sequence[str]) -> Columns:
    patient = fields.one(fields.origins.setting(entry, "patient_id"))
    return {"patient_id": patient} | {key: fields.one(entry[key]) for key in keys if entry[key]}


def _patient(fields: Fields, entry: Node) -> Columns:
    entry.keys(optional=[*_PERSON_KEYS, *_ATTRIBUTES, "birth_year"])
    columns = _person(fields, entry, _ATTRIBUTES)
    if entry["birth_year"]:
        year = new_year(whole_number(fields.one(entry["birth_year"])))
        columns["birth_date"] = first_filled(columns.get("birth_date", NO_TEXT), year)
    return columns


def _period(fields: Fields, entry: Node) -> Columns:
    entry.keys(required=["start"], optional=[*_PERSON_KEYS, "end"])
    return _person(fields, entry, ["start", "end"])


def _name(fields: Fields, entry: Node) -> Columns:
    entry.keys(required=["system", "code", "name"], optional=ORIGIN_KEYS)
    columns = {key: fields.one(entry[key]) for key in ("code", "name")}
    return {"system": system_in(fields, entry["system"])} | columns


def _date_format(origins: Origins, entries: Sequence[Node]) -> str | None:
    given = [node for entry in entries if (node := origins.setting(entry, "date_format"))]
    for node in given:
        if node.text() != given[0].text():
            node.fail(f"differs from {given[0].key}. Patients and observation share one format.")
    return given[0].text() if given else None
