"""CMS claims in the layout of the DE-SynPUF. A file's columns show what it holds."""

import re
from collections.abc import Sequence
from itertools import chain

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.visit_types import INPATIENT, OUTPATIENT
from phenotype_lib.sources.layout import Cell, Layout, first_filled, new_year, visit_cell
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables import ROW, Table, open_table, read_table, text_batches
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import filled

PATIENT = "desynpuf_id"
_CODES = {
    r"icd9_dgns_cd_\d+": "ICD9CM",
    r"icd9_prcdr_cd_\d+": "ICD9Proc",
    r"hcpcs_cd_\d+": "HCPCS",
    r"prod_srvc_id": "NDC",
}
# The end of the claim first: its codes are not known before then.
_DATES = ("clm_thru_dt", "nch_bene_dschrg_dt", "clm_from_dt", "srvc_dt")
_DETAILS = {"visit": "clm_id", "supply": "days_suply_num", "quantity": "qty_dspnsd_num"}
# The first kind of which a file has a column.
_KINDS = {
    "drug": ("prod_srvc_id",),
    "inpatient": ("clm_admsn_dt", "nch_bene_dschrg_dt", "clm_drg_cd"),
    "outpatient": ("prvdr_num", "nch_bene_ptb_ddctbl_amt"),
    "carrier": ("prf_physn_npi_1", "line_nch_pmt_amt_1", "line_icd9_dgns_cd_1"),
}
_VISIT_TYPES = {"inpatient": INPATIENT, "outpatient": OUTPATIENT, "carrier": OUTPATIENT}
_MONTHS = ("bene_hi_cvrage_tot_mons", "bene_smi_cvrage_tot_mons")
_PERSON = (PATIENT, "bene_birth_dt", "bene_death_dt", "bene_sex_ident_cd", *_MONTHS)
_LATER_PROCEDURE = r"icd9_prcdr_cd_(?!1$)\d+"
_MISFILED = "procedure column that holds diagnosis codes"
_MISFILED_SHARE = 0.1
_MISFILED_NOTE = (
    "The procedure columns after the first hold diagnosis codes, as in CMS's synthetic files. "
    "They are left out, since hypertension (4019) would be read as procedure 40.19."
)


def read_synpuf(export: Export) -> Source:
    opened = (open_table(path, optional=[PATIENT]) for path in export.tables)
    tables = [table for table in opened if table.has(PATIENT)]
    export.refuse_copies(table.path for table in tables)
    summaries = [table for table in tables if table.has("bene_birth_dt")]
    claims = [table for table in tables if _columns(table, "|".join(_CODES))]
    if not claims:
        raise export.lacking("claims with DESYNPUF_ID and code columns", "SynPUF")
    for table in summaries:
        export.note_columns(table, [*_PERSON, "bene_year"])
    misfiled = _diagnoses_among_procedures(claims)
    years = pl.concat(map(_years, summaries)).lazy() if summaries else None
    return Source(
        [_events(table, misfiled) for table in claims],
        patients=None if years is None else years.drop("year", "months"),
        observation=None if years is None else _coverage(years),
        files=[table.path for table in summaries],
        notes=[_MISFILED_NOTE] if misfiled else [],
    )


def _columns(table: Table, pattern: str) -> list[str]:
    return [name for name in table.columns if re.fullmatch(pattern, name)]


def _events(table: Table, misfiled: bool) -> Rows:
    dates = list(filter(table.has, _DATES))
    if not dates:
        raise PhenoloopError(f"{table.path.name} has no date: it needs CLM_THRU_DT or SRVC_DT.")
    excuses = dict.fromkeys(_columns(table, _LATER_PROCEDURE) * misfiled, pl.lit(_MISFILED))
    cells = [
        Cell(pl.col(column), pl.lit(system), excuse=excuses.get(column), details=_position(column))
        for pattern, system in _CODES.items()
        for column in _columns(table, pattern)
    ]
    fields = {"patient_id": pl.col(PATIENT), "date": first_filled(*dates)}
    fields |= {detail: pl.col(column) for detail, column in _DETAILS.items() if table.has(column)}
    kind = _kind(table)
    if kind in _VISIT_TYPES:
        fields |= {"visit_type": pl.lit(_VISIT_TYPES[kind]), "record_type": pl.lit(kind)}
    if kind == "inpatient":
        cells.append(_stay(table, dates))
    return Layout(fields, cells).rows(table, part="claims")


def _kind(table: Table) -> str | None:
    """By its columns or, in a file that was cut down to its codes, by its name."""
    by_columns = (kind for kind, columns in _KINDS.items() if any(map(table.has, columns)))
    by_name = (kind for kind in _KINDS if kind in table.path.name.lower())
    return next(chain(by_columns, by_name), None)


def _position(column: str) -> dict[str, pl.Expr]:
    return {"position": pl.lit(column.rpartition("_")[2])} if column.startswith("icd9") else {}


def _stay(table: Table, dates: list[str]) -> Cell:
    """A long claim goes on in a second segment, which is no second stay."""
    visit_type = pl.lit(INPATIENT)
    if table.has("segment"):
        visit_type = pl.when(pl.col("segment").ne_missing("2")).then(visit_type)
    start = first_filled(*filter(table.has, ("clm_admsn_dt", "clm_from_dt")), *dates)
    end = first_filled(*filter(table.has, ["nch_bene_dschrg_dt"]), *dates)
    return visit_cell(visit_type, date=start, end=end)


def _diagnoses_among_procedures(claims: Sequence[Table]) -> bool:
    """Whether many later procedure cells can only be diagnoses: five digits, or an E or V code."""
    cells = diagnoses = 0
    for table in claims:
        if columns := _columns(table, _LATER_PROCEDURE):
            for rows in text_batches(table, columns, checked_later=True):
                codes = (
                    rows.unpivot(columns).select(filled(pl.col("value"))).to_series().drop_nulls()
                )
                cells += len(codes)
                diagnoses += int(codes.str.contains(r"^(\d{5}|[EV]\d+)$").sum())
    return diagnoses > _MISFILED_SHARE * cells


def _years(summary: Table) -> pl.DataFrame:
    """One row for each beneficiary and year."""
    rows = read_table(summary.path, required=_PERSON, optional=["bene_year"])
    named = re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", summary.path.name)
    if not (named or summary.has("bene_year")):
        raise PhenoloopError(
            f"{summary.path.name} does not say which year it covers. "
            "Put the year in its name, as CMS does, or in a BENE_YEAR column."
        )
    year = pl.lit(named[0]) if named and not summary.has("bene_year") else pl.col("bene_year")
    return rows.select(
        ROW,
        file=pl.lit(summary.path.name),
        patient_id=PATIENT,
        birth_date="bene_birth_dt",
        sex=pl.col("bene_sex_ident_cd").replace({"1": "M", "2": "F"}),
        death_date="bene_death_dt",
        year=year.cast(pl.Int32, strict=False),
        months=pl.max_horizontal(pl.col(_MONTHS).cast(pl.Int32, strict=False)).clip(0, 12),
    )


def _coverage(years: pl.LazyFrame) -> pl.LazyFrame:
    """CMS says how many months were covered, not which.

    They are the year's last if cover goes on next year and did not run the year before, and
    otherwise its first.
    """
    year, months = pl.col("year"), pl.col("months")
    covered = years.filter(months > 0).sort("patient_id", "year")
    before, after = (
        (year.shift(n).over("patient_id") == year - n).fill_null(False) for n in (1, -1)
    )
    skipped = pl.when(after & ~before).then(12 - months).otherwise(0)
    january = new_year(year).str.to_date("%Y-%m-%d")
    return covered.select(
        "patient_id",
        start=january.dt.offset_by(pl.format("{}mo", skipped)),
        end=january.dt.offset_by(pl.format("{}mo", skipped + months)).dt.offset_by("-1d"),
    )
