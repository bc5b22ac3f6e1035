"""Synthea's CSV export."""

from pathlib import Path

import polars as pl

from phenotype_lib.core.codes.uris import SYSTEM_OF_URI
from phenotype_lib.dataset.visit_types import EMERGENCY, INPATIENT, OUTPATIENT
from phenotype_lib.sources.layout import Cell, Layout, looked_up, visit_cell
from phenotype_lib.sources.source import WHERE, Rows, Source
from phenotype_lib.tables import open_table
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import filled

TABLES = {
    "conditions": ("SNOMED", "condition"),
    "procedures": ("SNOMED", "procedure"),
    "medications": ("RxNorm", "drug"),
    "immunizations": ("CVX", "drug"),
    "observations": ("LOINC", "measurement"),
    "encounters": ("SNOMED", "observation"),
}
"""The usual system of each table's codes, and their domain."""
_DETAILS = {"end": "stop", "value": "value", "unit": "units", "visit": "encounter"}
_CLASSES = {"inpatient": INPATIENT, "emergency": EMERGENCY} | dict.fromkeys(
    ("ambulatory", "outpatient", "wellness", "urgentcare"), OUTPATIENT
)
_VISIT_TYPE = filled(pl.col("encounterclass")).replace(_CLASSES)


def read_synthea(export: Export) -> Source:
    visits = export.frame("encounters", ["id"], ["encounterclass"])
    visits = visits.select("id", _VISIT_TYPE).drop_nulls().unique("id")
    events = [_events(name, path, visits) for name in TABLES for path in export.parts(name)]
    if not events:
        raise export.lacking(f"table among {', '.join(TABLES)}", "Synthea")
    patients = export.frame("patients", ["id"], ["birthdate", "gender", "deathdate"]).select(
        *WHERE, patient_id="id", birth_date="birthdate", sex="gender", death_date="deathdate"
    )
    return Source(events, patients.lazy(), files=export.read)


def _events(name: str, path: Path, visits: pl.DataFrame) -> Rows:
    # Immunizations, observations and procedures in older exports have DATE in place of START.
    date = "date" if open_table(path, optional=["patient", "date"]).has("date") else "start"
    table = open_table(path, required=["patient", date, "code"])
    usual, domain = TABLES[name]
    system = pl.lit(usual)
    if table.has("system"):
        system = filled(pl.col("system")).replace(SYSTEM_OF_URI).fill_null(usual)
    elif usual == "LOINC":  # scores such as QALY stand among them
        is_loinc = pl.col("code").str.contains(r"^\d+-\d$")
        system = pl.when(is_loinc).then(system).otherwise(pl.lit("observation"))
    fields = {"patient_id": pl.col("patient"), "date": pl.col(date), "domain": pl.lit(domain)}
    fields |= {detail: pl.col(column) for detail, column in _DETAILS.items() if table.has(column)}
    title = pl.col("description") if table.has("description") else None
    cells = [Cell(pl.col("code"), system, name=title)]
    if name == "encounters":
        fields["visit"] = pl.col("id")
        if table.has("encounterclass"):
            cells.append(visit_cell(_VISIT_TYPE))
    if "visit" in fields and visits.height:
        fields["visit_type"] = looked_up(fields["visit"], *visits)
    return Layout(fields, cells).rows(table, part=name)
