"""Synthea's CSV export."""

import polars as pl

from phenotype_lib.sources.fhir_systems import SYSTEM_OF_URI
from phenotype_lib.sources.layout import Cell, Layout
from phenotype_lib.sources.source import WHERE, Source
from phenotype_lib.tables import open_table
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import filled

TABLES = {
    "conditions": "SNOMED",
    "procedures": "SNOMED",
    "medications": "RxNorm",
    "immunizations": "CVX",
}


def read_synthea(export: Export) -> Source:
    events = []
    for name, usual in TABLES.items():
        for path in export.parts(name):
            # Immunizations, and procedures in older exports, have DATE in place of START.
            date = "date" if open_table(path, optional=["patient", "date"]).has("date") else "start"
            table = open_table(path, required=["patient", date, "code"])
            system = pl.lit(usual)
            if table.has("system"):
                system = filled(pl.col("system")).replace(SYSTEM_OF_URI).fill_null(usual)
            fields = {"patient_id": pl.col("patient"), "date": pl.col(date)}
            title = pl.col("description") if table.has("description") else None
            cell = Cell(pl.col("code"), system, name=title)
            events.append(Layout(fields, [cell]).rows(table, part=name))
    if not events:
        raise export.lacking(f"table among {', '.join(TABLES)}", "Synthea")
    patients = export.frame("patients", ["id"], ["birthdate", "gender", "deathdate"]).select(
        *WHERE, patient_id="id", birth_date="birthdate", sex="gender", death_date="deathdate"
    )
    return Source(events, patients.lazy(), files=export.read)
