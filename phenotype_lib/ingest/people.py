"""Checks a source's tables of patients and observation periods."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.validate import as_texts, patient_faults, renamed
from phenotype_lib.sources.source import WHERE, Source
from phenotype_lib.tables import ROW, parse_dates
from phenotype_lib.tables.table import filled, trimmed

# Where a patient's attributes come from. The highest that says anything counts.
MERGED, STORED, NEW = 0, 1, 2
ATTRIBUTES = pl.Schema(
    {
        "patient_id": pl.String,
        "birth_date": pl.Date,
        "sex": pl.String,
        "death_date": pl.Date,
        "origin": pl.Int32,
    }
)
OBSERVED = pl.Schema(
    {"patient_id": pl.String, "start": pl.Date, "end": pl.Date, "origin": pl.Int32}
)
_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
# What databases and spreadsheets make of an empty date.
_ZERO_DAYS = [date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1)]
_NO_DATE = r"(?i)^(null|none|n/?a|nat|0+|infinity)$|9999|^0001-|^0000-|^1753-01-01"
_FAR_YEAR = r"(?:2[4-9]|[3-9]\d)\d\d"
_NEVER = rf"^(?:[^:]*[^\d:])?{_FAR_YEAR}(?:\D|$)|^{_FAR_YEAR}(?:0101|1231)$"
"""A year after 2399, as in 2999-12-31 or 31/12/4712."""


@dataclass
class People:
    """A source's patients and periods, and how many values were left out, by reason."""

    source: Source
    options: Options
    edits: pl.DataFrame
    left_out: Counter[str] = field(default_factory=Counter)

    def attributes(self) -> pl.DataFrame:
        rows = self._checked(self.source.patients, ATTRIBUTES, "patients")
        sex = rows.select(filled(trimmed(pl.col("sex")))).to_series().str.to_lowercase()
        known = sex.replace_strict(_SEXES, default=None, return_dtype=pl.String)
        self._count("sex other than female or male", sex.count() - known.count())
        return (
            rows.with_columns(sex=known)
            .group_by("patient_id", "origin")
            .agg(pl.col("birth_date", "sex", "death_date").min())
        )

    def periods(self) -> pl.DataFrame:
        rows = self._checked(self.source.observation, OBSERVED, "observation periods")
        sound = rows.filter(pl.col("start") <= pl.col("end").fill_null(pl.col("start")))
        self._count(
            "observation period without a start, or ending before it", len(rows) - len(sound)
        )
        return sound

    def _count(self, reason: str, rows: int) -> None:
        if rows:
            self.left_out[reason] += rows

    def _checked(self, frame: pl.LazyFrame | None, schema: pl.Schema, what: str) -> pl.DataFrame:
        empty = pl.DataFrame(schema=schema)
        if frame is None:
            return empty
        rows = frame.select(pl.selectors.by_name(*schema, *WHERE, require_all=False)).collect()
        rows = as_texts(rows, "patient_id", "sex").with_columns(
            patient_id=trimmed(pl.col("patient_id"))
        )
        total = rows.height
        for applies, reason in patient_faults(rows["patient_id"]):
            self._unreadable(reason, rows.filter(applies), total, what)
            rows = rows.filter(~applies)
        for name in rows.columns:
            if schema.get(name) == pl.Date:
                rows = self._with_dates(rows, name, what)
        rows = rows.drop(WHERE, strict=False)
        origin = pl.when(renamed(self.edits) == pl.col("patient_id")).then(NEW).otherwise(MERGED)
        rows = rows.with_columns(renamed(self.edits), origin=origin).drop_nulls("patient_id")
        return pl.concat([empty, rows], how="diagonal")

    def _with_dates(self, rows: pl.DataFrame, name: str, what: str) -> pl.DataFrame:
        format = self.source.date_format or self.options.date_format
        where = f"the {name} of the {what}"
        days = parse_dates(rows[name], where=where, format=format, option="--date-format")
        text = filled(trimmed(pl.col(name).cast(pl.String)))
        may_not_come = name in ("end", "death_date")
        is_empty = text.str.contains(f"{_NO_DATE}|{_NEVER}" if may_not_come else _NO_DATE)
        is_bad = (~is_empty & days.is_null()).fill_null(False)
        bad = rows.filter(is_bad) if days.null_count() > rows[name].null_count() else rows.clear()
        self._unreadable(f"unreadable or impossible {name}", bad, rows.height, what)
        day = pl.when(~days.is_in(_ZERO_DAYS)).then(days) if may_not_come else pl.lit(days)
        # Without its end, a period would never close.
        kept = ~is_bad if name == "end" and bad.height else pl.lit(True)
        return rows.with_columns(day.alias(name), kept=kept).filter("kept").drop("kept")

    def _unreadable(self, reason: str, bad: pl.DataFrame, total: int, what: str) -> None:
        if bad.height and bad.height / total > self.options.max_rejected:
            first = bad.row(0, named=True)
            place = f", first in row {first[ROW]} of {first['file']}" if first.get("file") else ""
            raise PhenoloopError(
                f"The table of {what} has this fault in {bad.height:,} of {total:,} rows: "
                f"{reason}{place}. Nothing was stored. Mend them, or raise --max-rejected."
            )
        self._count(reason, bad.height)
