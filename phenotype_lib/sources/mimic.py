"""MIMIC-III and MIMIC-IV. A table's columns show which of the two it is from."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from phenotype_lib.dataset.visit_types import INPATIENT
from phenotype_lib.sources.layout import (
    NO_TEXT,
    Cell,
    Layout,
    day_of,
    first_filled,
    looked_up,
    new_year,
    visit_cell,
)
from phenotype_lib.sources.mimic_labs import lab_items, lab_tables
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables import Table, open_table, parse_dates
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import filled
from phenotype_lib.vocabulary.spelling import whole_number

DIAGNOSES = {"9": "ICD9CM", "10": "ICD10CM"}
PROCEDURES = {"9": "ICD9Proc", "10": "ICD10PCS"}
_ICD_TABLES = {"diagnoses_icd": DIAGNOSES, "procedures_icd": PROCEDURES}
_ICD_DICTIONARIES = {"d_icd_diagnoses": DIAGNOSES, "d_icd_procedures": PROCEDURES}
# Both releases mix CPT and HCPCS Level II in one column, and ingest tells them apart.
_OTHER_TABLES = {
    "cptevents": ("cpt_cd", "HCPCS"),
    "hcpcsevents": ("hcpcs_cd", "HCPCS"),
}
_STAY_DEATHS = ("deathtime", "hospital_expire_flag", "discharge_location")
_DEATH_DATES = ("dod", "dod_hosp", "dod_ssn")
_OWN_DATES = ("chartdate", "startdate", "starttime", "charttime")
_ENDS = ("enddate", "stoptime")
_IDS = ("subject_id", "hadm_id")
_NOTE = "MIMIC shifts each patient's dates: days apart are true, calendar years are not."


def read_mimic(export: Export) -> Source:
    items = lab_items(export)
    tables = list(_event_tables(export))
    if tables and not export.named("admissions"):
        raise export.lacking("ADMISSIONS table, whose discharge dates date the diagnoses", "MIMIC")
    admissions = export.frame("admissions", [*_IDS, "dischtime"], ["admittime", *_STAY_DEATHS])
    patients = _patients(export, admissions)
    discharges = _discharges(admissions, patients)
    tables += [("labevents", *lab) for lab in lab_tables(export, items)]
    events = [_events(table, cell, discharges, part=name) for name, table, cell in tables]
    if not events:
        wanted = ", ".join([*_ICD_TABLES, *_OTHER_TABLES, "prescriptions", "labevents"])
        raise export.lacking(f"table among {wanted}", "MIMIC")
    events += [_stays(path, discharges) for path in export.parts("admissions")]
    names = pl.concat([*_names(export), items.drop("itemid")]).lazy()
    return Source(events, patients.lazy(), names=names, files=export.read, notes=[_NOTE])


def _event_tables(export: Export) -> Iterator[tuple[str, Table, Cell]]:
    for name, systems in _ICD_TABLES.items():
        for path in export.parts(name):
            yield name, *_icd_table(path, systems)
    for name, (column, system) in _OTHER_TABLES.items():
        for path in export.parts(name):
            table = open_table(path, required=[*_IDS, column])
            yield name, table, Cell(pl.col(column), pl.lit(system))
    for path in export.parts("prescriptions"):
        table = open_table(path, required=[*_IDS, "ndc"])
        yield "prescriptions", table, _drug(named=table.has("drug"))


def _drug(*, named: bool) -> Cell:
    """The NDC or, where that is empty or 0, the drug's name as a local code."""
    ndc = pl.col("ndc")
    if not named:
        return Cell(ndc, pl.lit("NDC"))
    # A code list would read * and ? as a pattern.
    name = pl.col("drug").str.replace_all(r"[*?\s]+", " ").str.strip_chars()
    by_name = ndc.cast(pl.String).fill_null("").str.contains(r"^[0.-]*$") & (name != "")
    system = pl.when(by_name).then(pl.lit("drug")).otherwise(pl.lit("NDC"))
    code = pl.when(by_name).then(name).otherwise(ndc)
    return Cell(code, system, name=pl.col("drug"), details={"domain": pl.lit("drug")})


def _icd_table(path: Path, systems: dict[str, str]) -> tuple[Table, Cell]:
    if open_table(path, required=_IDS, optional=["icd_code", "icd9_code"]).has("icd_code"):
        table = open_table(path, required=[*_IDS, "icd_code", "icd_version"])
        system = pl.col("icd_version").replace_strict(systems, default=None)
        return table, Cell(pl.col("icd_code"), system)
    table = open_table(path, required=[*_IDS, "icd9_code"])
    return table, Cell(pl.col("icd9_code"), pl.lit(systems["9"]))


def _events(table: Table, cell: Cell, discharges: pl.DataFrame, *, part: str) -> Rows:
    # Codes are assigned at discharge. Any earlier date would leak them into an earlier window.
    stay = filled(pl.col("hadm_id")) if table.has("hadm_id") else NO_TEXT
    date = first_filled(*filter(table.has, _OWN_DATES), looked_up(stay, *discharges))
    fields = _shared(stay, date)
    if table.has("seq_num"):
        fields["position"] = pl.col("seq_num")
    for column in filter(table.has, _ENDS):
        fields["end"] = _unless_before(date, pl.col(column))
    return Layout(fields, [cell]).rows(table, part=part)


def _stays(path: Path, discharges: pl.DataFrame) -> Rows:
    table, stay = open_table(path, required=[*_IDS, "dischtime"]), pl.col("hadm_id")
    discharged = looked_up(stay, *discharges)
    admitted = first_filled(*filter(table.has, ["admittime"]), discharged)
    fields = _shared(stay, admitted) | {"end": _unless_before(admitted, discharged)}
    if table.has("admission_type"):
        fields["record_type"] = pl.col("admission_type")
    return Layout(fields, [visit_cell(pl.lit(INPATIENT))]).rows(table, part="admissions")


def _shared(stay: pl.Expr, date: pl.Expr) -> dict[str, pl.Expr]:
    return {
        "patient_id": pl.col("subject_id"),
        "date": date,
        "visit": whole_number(stay),
        "visit_type": pl.when(stay.is_not_null()).then(pl.lit(INPATIENT)),
    }


def _unless_before(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """An order that was stopped before it was due has no end of its own."""
    return pl.when((day_of(end) < day_of(start)).ne_missing(True)).then(end)


def _patients(export: Export, admissions: pl.DataFrame) -> pl.DataFrame:
    columns = ["gender", "dob", *_DEATH_DATES, "expire_flag", "anchor_age", "anchor_year"]
    patients = export.frame("patients", ["subject_id"], columns)
    went_to = pl.col("discharge_location").str.to_uppercase()
    fatal = _is_set("hospital_expire_flag") | went_to.is_in(["DIED", "DEAD/EXPIRED"])
    stays = (
        admissions.with_columns(_days(admissions[name]) for name in ("admittime", "dischtime"))
        .group_by("subject_id")
        .agg(
            pl.col("admittime").min(),
            pl.col("deathtime").first(ignore_nulls=True),
            fatal_discharge=pl.col("dischtime").filter(fatal).min(),
            last_discharge=pl.col("dischtime").max(),
        )
    )
    flagged = pl.when(_is_set("expire_flag")).then("last_discharge")
    born = pl.col("born")
    # MIMIC-III makes those over 89 look 300 years old at their first admission. They become 90.
    masked = pl.col("admittime").dt.year() - born.dt.year() > 200
    year, age = (pl.col(f"anchor_{part}").cast(pl.Int32, strict=False) for part in ("year", "age"))
    return (
        patients.with_columns(born=_days(patients["dob"]))
        .join(stays, on="subject_id", how="full", coalesce=True)
        .select(
            patient_id="subject_id",
            birth_date=first_filled(
                pl.when(masked).then(born.dt.offset_by("210y")).otherwise(born),
                "dob",
                new_year(year - age),
            ),
            sex="gender",
            death_date=first_filled(*_DEATH_DATES, "deathtime", "fatal_discharge", flagged),
        )
    )


def _is_set(flag: str) -> pl.Expr:
    return pl.col(flag).str.contains(r"(?i)^(1(\.0*)?|t|true|y|yes)$")


def _discharges(admissions: pl.DataFrame, patients: pl.DataFrame) -> pl.DataFrame:
    """`hadm_id` and the stay's last day. A discharge may be entered on a day after the death."""
    deaths = patients.select(subject_id="patient_id", died=_days(patients["death_date"]))
    stays = admissions.with_columns(
        admitted=_days(admissions["admittime"]), left=_days(admissions["dischtime"])
    ).join(deaths, on="subject_id", how="left")
    during = pl.col("died").is_between("admitted", "left", closed="left")
    ended = first_filled(pl.when(during).then("died"), "left", "dischtime")
    return stays.drop_nulls("hadm_id").unique("hadm_id").select("hadm_id", ended)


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
