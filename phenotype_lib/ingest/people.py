"""Checks a source's tables of patients and observation periods."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.source import Source
from phenotype_lib.ingest.validate import as_texts, patient_faults, renamed
from phenotype_lib.tables import parse_dates
from phenotype_lib.tables.table import trimmed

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
_NO_DATE = r"(?i)^(null|none|n/?a|nat|\\N|\.|0+)$|9999|^0001-|^0000-"


@dataclass
class People:
    """A source's patients and periods, and how many values were left out, by reason."""

    source: Source
    options: Options
    edits: pl.DataFrame
    left_out: Counter[str] = field(default_factory=Counter)

    def attributes(self) -> pl.DataFrame:
        rows = self._checked(self.source.patients, ATTRIBUTES, "patients")
        sex = rows["sex"].str.strip_chars().str.to_lowercase()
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
        rows = frame.select(pl.selectors.by_name(*schema, require_all=False)).collect()
        rows = as_texts(rows, "patient_id", "sex").with_columns(
            patient_id=trimmed(pl.col("patient_id"))
        )
        total = rows.height
        for applies, reason in patient_faults(rows["patient_id"]):
            rows, before = rows.filter(~applies), rows.height
            self._unreadable(reason, before - rows.height, total, what)
        for name in rows.columns:
            if schema[name] == pl.Date:
                rows = rows.with_columns(self._dates(rows[name], what))
        origin = pl.when(renamed(self.edits) == pl.col("patient_id")).then(NEW).otherwise(MERGED)
        rows = rows.with_columns(renamed(self.edits), origin=origin).drop_nulls("patient_id")
        return pl.concat([empty, rows], how="diagonal")

    def _dates(self, cells: pl.Series, what: str) -> pl.Series:
        where = f"the {cells.name} of the {what}"
        format = self.source.date_format or self.options.date_format
        days = parse_dates(cells, where=where, format=format, option="--date-format")
        unread = cells.filter(days.is_null()).cast(pl.String).str.strip_chars()
        bad = ((unread != "") & ~unread.str.contains(_NO_DATE)).sum()
        self._unreadable(f"unreadable or impossible {cells.name}", int(bad), len(cells), what)
        return days

    def _unreadable(self, reason: str, bad: int, total: int, what: str) -> None:
        if bad and bad / total > self.options.max_rejected:
            raise PhenoloopError(
                f"The table of {what} has this fault in {bad:,} of {total:,} rows: {reason}. "
                "Nothing was stored. Mend them, or raise --max-rejected."
            )
        self._count(reason, bad)
