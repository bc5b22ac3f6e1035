"""FHIR R4 bulk exports: NDJSON files, each of one resource type."""

from pathlib import Path

import polars as pl

from phenotype_lib.sources.fhir.events import COLUMNS, Events, References
from phenotype_lib.sources.fhir.lines import read_resources, resource_type
from phenotype_lib.sources.fhir.resources import EVENT_TYPES, Patient
from phenotype_lib.sources.recognition import ndjson_files
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables.folder import Export

_UNDATED_DEATHS = "Some patients are marked deceased without a date. They die on their last event."


def read_fhir(export: Export) -> Source:
    files: dict[str | None, list[Path]] = {}
    for path in ndjson_files(export):
        files.setdefault(resource_type(path), []).append(path)
    files.pop(None, None)  # empty files, and the download's log
    export.refuse_copies(path for paths in files.values() for path in paths)
    people, encounters, drugs = (files.pop(t, []) for t in ("Patient", "Encounter", "Medication"))
    references = References(encounters, drugs)
    events = [
        Rows(path, Events(path, COLUMNS, 1, kind, references), COLUMNS, part=name)
        for name, kind in EVENT_TYPES.items()
        for path in files.pop(name, [])
    ]
    if not events:
        raise export.lacking(f"NDJSON file of {', '.join(EVENT_TYPES)}", "FHIR")
    patients = pl.DataFrame(
        (
            (p.id, p.birth_date, p.gender, p.deceased_date_time, p.deceased_boolean)
            for p in read_resources(people, Patient)
        ),
        dict.fromkeys(("patient_id", "birth_date", "sex", "death_date"), pl.String)
        | {"dead": pl.Boolean},
        orient="row",
    )
    patients = _dating_deaths(patients, events) if patients["dead"].any() else patients
    notes = [f"Not read: {', '.join(sorted(map(str, files)))}."] if files else []
    return Source(
        events,
        patients=patients.lazy().with_columns(_whole_day(pl.col("birth_date", "death_date"))),
        files=[*people, *encounters, *drugs],
        notes=notes + [_UNDATED_DEATHS] * patients["dead"].any(),
    )


def _dating_deaths(patients: pl.DataFrame, events: list[Rows]) -> pl.DataFrame:
    """The last event's day is the last on which such a patient is known to have lived."""
    tables = [each.rows for each in events if isinstance(each.rows, Events)]
    batches = (
        batch.rows
        for table in tables
        for piece in table.pieces()
        for batch in table.batches(piece, COLUMNS)
    )
    dead = pl.col("patient_id").is_in(patients.filter("dead")["patient_id"].implode())
    days = (rows.filter(dead, ~pl.col("excused")).select("patient_id", "date") for rows in batches)
    last = pl.concat(days).group_by("patient_id").agg(pl.col("date").max())
    dated = patients.join(last, on="patient_id", how="left")
    return dated.with_columns(death_date=pl.coalesce("death_date", "date")).drop("date")


def _whole_day(date: pl.Expr) -> pl.Expr:
    """FHIR allows a year, or a year and a month, alone. It becomes its first day."""
    return (date + "-01-01").str.head(10)
