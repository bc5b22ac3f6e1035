"""MIMIC-III and MIMIC-IV. A table's columns show which of the two it is from."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from phenotype_lib.ingest.source import Rows, Source
from phenotype_lib.sources.folder import Export
from phenotype_lib.sources.layout import Cell, Layout, first_filled, looked_up, new_year
from phenotype_lib.tables import Table, open_table, parse_dates

DIAGNOSES = {"9": "ICD9CM", "10": "ICD10CM"}
PROCEDURES = {"9": "ICD9Proc", "10": "ICD10PCS"}
_ICD_TABLES = {"diagnoses_icd": DIAGNOSES, "procedures_icd": PROCEDURES}
_ICD_DICTIONARIES = {"d_icd_diagnoses": DIAGNOSES, "d_icd_procedures": PROCEDURES}
# Both releases mix CPT and HCPCS Level II in one column, and ingest tells them apart.
_OTHER_TABLES = {
    "cptevents": ("cpt_cd", "HCPCS"),
    "hcpcsevents": ("hcpcs_cd", "HCPCS"),
    "prescriptions": ("ndc", "NDC"),
}
_OWN_DATES = ("chartdate", "startdate", "starttime")
_IDS = ("subject_id", "hadm_id")
_NOTE = "MIMIC shifts each patient's dates: days apart are true, calendar years are not."


def read_mimic(export: Export) -> Source:
    if not export.named("admissions"):
        raise export.lacking("ADMISSIONS table, whose discharge dates date the diagnoses", "MIMIC")
    admissions = export.frame("admissions", [*_IDS, "dischtime"], ["admittime", "deathtime"])
    discharges = admissions.drop_nulls("hadm_id").unique("hadm_id").select("hadm_id", "dischtime")
    events = [
        _events(table, cell, discharges, part=name) for name, table, cell in _event_tables(export)
    ]
    if not events:
        raise export.lacking(f"table among {', '.join([*_ICD_TABLES, *_OTHER_TABLES])}", "MIMIC")
    patients = _patients(export, admissions)
    names = pl.concat(_names(export)).lazy()
    return Source(events, patients, names=names, files=export.read, notes=[_NOTE])


def _event_tables(export: Export) -> Iterator[tuple[str, Table, Cell]]:
    for name, systems in _ICD_TABLES.items():
        for path in export.parts(name):
            yield name, *_icd_table(path, systems)
    for name, (column, system) in _OTHER_TABLES.items():
        for path in export.parts(name):
            table = open_table(path, required=[*_IDS, column])
            drug = pl.col("drug") if table.has("drug") else None
            yield name, table, Cell(pl.col(column), pl.lit(system), name=drug)


def _icd_table(path: Path, systems: dict[str, str]) -> tuple[Table, Cell]:
    if open_table(path, required=_IDS, optional=["icd_code", "icd9_code"]).has("icd_code"):
        table = open_table(path, required=[*_IDS, "icd_code", "icd_version"])
        system = pl.col("icd_version").replace_strict(systems, default=None)
        return table, Cell(pl.col("icd_code"), system)
    table = open_table(path, required=[*_IDS, "icd9_code"])
    return table, Cell(pl.col("icd9_code"), pl.lit(systems["9"]))


def _events(table: Table, cell: Cell, discharges: pl.DataFrame, *, part: str) -> Rows:
    # Codes are assigned at discharge. Any earlier date would leak them into an earlier window.
    discharged = looked_up(pl.col("hadm_id"), *discharges)
    date = first_filled(*filter(table.has, _OWN_DATES), discharged)
    return Layout({"patient_id": pl.col("subject_id"), "date": date}, [cell]).rows(table, part=part)


def _patients(export: Export, admissions: pl.DataFrame) -> pl.LazyFrame:
    columns = ["gender", "dob", "dod", "anchor_age", "anchor_year"]
    patients = export.frame("patients", ["subject_id"], columns)
    stays = (
        admissions.with_columns(_days(admissions["admittime"]))
        .group_by("subject_id")
        .agg(pl.col("admittime").min(), pl.col("deathtime").first(ignore_nulls=True))
    )
    born = pl.col("born")
    # MIMIC-III makes those over 89 look 300 years old at their first admission. They become 90.
    masked = pl.col("admittime").dt.year() - born.dt.year() > 200
    year, age = (pl.col(f"anchor_{part}").cast(pl.Int32, strict=False) for part in ("year", "age"))
    return (
        patients.with_columns(born=_days(patients["dob"]))
        .join(stays, on="subject_id", how="full", coalesce=True)
        .lazy()
        .select(
            patient_id="subject_id",
            birth_date=first_filled(
                pl.when(masked).then(born.dt.offset_by("210y")).otherwise(born),
                "dob",
                new_year(year - age),
            ),
            sex="gender",
            death_date=first_filled("dod", "deathtime"),
        )
    )


def _days(cells: pl.Series) -> pl.Series:
    return parse_dates(cells, where=f"MIMIC's {cells.name!r} column", option="")


def _names(export: Export) -> Iterator[pl.DataFrame]:
    for name, systems in _ICD_DICTIONARIES.items():
        rows = export.frame(name, ["long_title"], ["icd9_code", "icd_code", "icd_version"])
        yield rows.select(
            system=pl.col("icd_version").fill_null("9").replace_strict(systems, default=None),
            code=pl.coalesce("icd_code", "icd9_code"),
            name="long_title",
        )
    titles = ["long_description", "short_description"]
    rows = export.frame("d_hcpcs", ["code"], titles)
    yield rows.select(
        pl.repeat("HCPCS", pl.len()).alias("system"), "code", name=pl.coalesce(titles)
    )
