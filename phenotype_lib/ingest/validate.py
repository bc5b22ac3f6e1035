"""The one check of every event, whatever its source. Each distinct value is checked once."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from phenotype_lib.codes import CodeError, canonical, system_name
from phenotype_lib.dataset import stable_hash
from phenotype_lib.tables.dates import Evidence, read_dates
from phenotype_lib.tables.numbers import parse_numbers
from phenotype_lib.tables.table import RAGGED, ROW
from phenotype_lib.tables.typed import as_text

SPILLED = pl.Schema(
    {"patient_id": pl.String, "code_key": pl.UInt64, "date": pl.Date, "file": pl.UInt32}
)
"""Valid events. `count` and `key` are added where the source has them."""
SHOWN = ("patient_id", "date", "system", "code", "count")
MAX_COUNT = 1_000_000
MAX_TEXT = 256
NO_CODE = "no code"
LOST_ZEROS = "damaged code: {} code turned into a number (lost zeros?)"
_HEADER = "repeated header"
_NUMBER_ID = r"^\d+(?:[.,]\d+)?[eE]\+\d+$"
_CODES = pl.Schema({"system": pl.String, "text": pl.String, "code": pl.String, "reason": pl.String})


@dataclass(frozen=True)
class Reading:
    """How to read one input. Part of it is known only once the whole file has been seen."""

    name: str
    date_format: str | None
    codes_required: bool
    order: str | None = None
    damaged: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Checked:
    events: pl.DataFrame
    """`row, patient_id, code_key, date`, `count` if any is not 1, and the row key's columns."""
    rejects: pl.DataFrame
    """`row, reason, excused` and the values as they came."""
    codes: pl.DataFrame
    """`system, text, code, reason` for each distinct spelling."""
    evidence: Evidence


def code_keys(codes: pl.Series) -> pl.Series:
    """Stands for a code until it has its `code_id`."""
    return pl.Series("code_key", stable_hash(codes, "code"))


def patient_faults(ids: pl.Series) -> list[tuple[pl.Expr, str]]:
    patient = pl.col("patient_id")
    faults = [(patient.is_null(), "no patient id")] if ids.has_nulls() else []
    if ids.str.contains("+", literal=True).any():
        faults.append(
            (patient.str.contains(_NUMBER_ID), "damaged patient id: turned into a number")
        )
    if (ids.str.len_bytes() > MAX_TEXT).any():
        faults.append((patient.str.len_bytes() > MAX_TEXT, "patient id too long"))
    return faults


def as_texts(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    typed = [name for name in names if rows.schema.get(name, pl.String) != pl.String]
    return rows.with_columns(
        as_text(pl.col(name), rows.schema[name]).cast(pl.String).alias(name) for name in typed
    )


def check(rows: pl.DataFrame, reading: Reading, edits: pl.DataFrame) -> Checked:
    rows = as_texts(rows, "patient_id", "system", "code", "count")
    rows, codes = _with_codes(rows, reading)
    faults = patient_faults(rows["patient_id"])
    evidence = Evidence()
    if "date" in rows.columns:
        days, evidence = read_dates(rows["date"], reading.date_format, reading.order)
        rows = rows.with_columns(day=days.cast(pl.Date))
        if days.has_nulls():
            faults.append((pl.col("date").is_null(), "no date"))
            faults.append((pl.col("day").is_null(), "unreadable or impossible date"))
    else:
        rows = rows.with_columns(day=pl.lit(None, pl.Date))
    if "count" in rows.columns:
        rows = rows.with_columns(times=_counts(rows["count"], reading.name))
        faults.append((pl.col("times").is_null(), "count is not a whole number"))
    verdicts = _verdicts(rows, faults, codes, edits, reading)
    shown = [pl.col(n).cast(pl.String) if n in rows.columns else _no_text(n) for n in SHOWN]
    tests = [applies for applies, _, _ in verdicts]
    rejected = pl.any_horizontal(tests).fill_null(False) if tests else pl.lit(False)
    rejects = rows.filter(rejected).select(ROW, *_first_verdict(verdicts), *shown)
    events = rows.filter(~rejected) if rejects.height else rows
    return Checked(_events(events, edits), rejects, codes.select(*_CODES), evidence)


def _no_text(name: str) -> pl.Expr:
    return pl.lit(None, pl.String).alias(name)


def _with_codes(rows: pl.DataFrame, reading: Reading) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows = rows.with_columns(spelling=pl.col("system").hash(1) ^ pl.col("code").hash(2))
    distinct = rows.select("spelling", "system", "code").unique("spelling")
    found = [_code(system or "", text or "") for _, system, text in distinct.iter_rows()]
    if reading.damaged:
        found = [
            (s, text, None, LOST_ZEROS.format(s))
            if (s, text) in reading.damaged
            else (s, text, *rest)
            for s, text, *rest in found
        ]
    codes = pl.DataFrame(found, _CODES, orient="row").with_columns(distinct["spelling"])
    keys = code_keys(codes["code"].fill_null(""))
    code_key = pl.col("spelling").replace_strict(codes["spelling"], keys, return_dtype=pl.UInt64)
    return rows.with_columns(code_key=code_key), codes


@lru_cache(maxsize=1 << 17)
def _code(system: str, text: str) -> tuple[str, str, str | None, str | None]:
    if (system.lower(), text.lower()) == ("system", "code"):
        return system, text, None, _HEADER
    with suppress(CodeError):
        system = system_name(system)
    try:
        if not text.strip():
            raise CodeError(NO_CODE)
        if len(system) + len(text) > MAX_TEXT or "\n" in system + text:
            raise CodeError("code too long, or over several lines")
        return system, text, canonical(system, text), None
    except CodeError as error:
        return system, text, None, str(error)


def _counts(cells: pl.Series, name: str) -> pl.Series:
    distinct = cells.unique().drop_nulls()
    # Counts are whole, so 1,000 cannot be one.
    numbers = parse_numbers(
        distinct.str.replace(r"^([1-9]\d?\d?),(\d{3})$", "${1}${2}"), where=name
    )
    whole = (numbers == numbers.floor()) & numbers.is_between(0, MAX_COUNT)
    counts = pl.select(pl.when(whole).then(numbers).cast(pl.UInt32)).to_series()
    return cells.replace_strict(distinct, counts, default=1, return_dtype=pl.UInt32)


Verdict = tuple[pl.Expr, pl.Expr, pl.Expr]
"""Whether it applies, the reason, and whether the file is excused."""


def _verdicts(
    rows: pl.DataFrame,
    faults: list[tuple[pl.Expr, str]],
    codes: pl.DataFrame,
    edits: pl.DataFrame,
    reading: Reading,
) -> list[Verdict]:
    """The checks that can fail in this batch, in the order in which they are reported."""
    no, yes = pl.lit(False), pl.lit(True)
    verdicts: list[Verdict] = []
    if RAGGED in rows.columns and rows[RAGGED].any():
        verdicts.append((pl.col(RAGGED), pl.lit("more cells than the header"), no))
    if "reason" in rows.columns:
        excused = pl.col("excused").fill_null(False) if "excused" in rows.columns else no
        verdicts.append((pl.col("reason").is_not_null(), pl.col("reason").cast(pl.String), excused))
    if (deleted := edits.filter(pl.col("merged_into").is_null())["patient_id"]).len():
        verdicts.append(
            (pl.col("patient_id").is_in(deleted.implode()), pl.lit("deleted patient"), yes)
        )
    if (bad := codes.drop_nulls("reason")).height:
        reason = pl.col("spelling").replace_strict(bad["spelling"], bad["reason"], default=None)
        blank = pl.col("code").is_null() & reading.codes_required
        excused = (reason == _HEADER) | ((reason == NO_CODE) & ~blank)
        verdicts.append((reason.is_not_null(), reason, excused))
    verdicts += [(applies, pl.lit(reason), no) for applies, reason in faults]
    if "times" in rows.columns:
        verdicts.append((pl.col("times") == 0, pl.lit("count of zero"), yes))
    return verdicts


def _first_verdict(verdicts: list[Verdict]) -> tuple[pl.Expr, pl.Expr]:
    reasons = [pl.when(applies).then(reason) for applies, reason, _ in verdicts]
    excuses = [pl.when(applies).then(excused) for applies, _, excused in verdicts]
    return (
        pl.coalesce(*reasons, pl.lit(None, pl.String)).alias("reason"),
        pl.coalesce(*excuses, pl.lit(False)).alias("excused"),
    )


def renamed(edits: pl.DataFrame) -> pl.Expr:
    """`patient_id` after the merges, and null for a deleted patient."""
    patient = pl.col("patient_id")
    return patient.replace(edits["patient_id"], edits["merged_into"]) if edits.height else patient


def _events(rows: pl.DataFrame, edits: pl.DataFrame) -> pl.DataFrame:
    counted = "times" in rows.columns and (rows["times"] != 1).any()
    return rows.select(
        ROW,
        renamed(edits),
        "code_key",
        pl.col("day").alias("date"),
        *([pl.col("times").alias("count")] if counted else []),
        pl.selectors.starts_with("key"),
        pl.col("patient_id").alias("own_id"),
        "system",
    )
