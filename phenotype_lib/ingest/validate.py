"""The one check of every event, whatever its source. Each distinct value is checked once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.layout import CODING, DETAILS
from phenotype_lib.ingest.checked_events import CheckedEvents
from phenotype_lib.ingest.coding import CODINGS, coding_keys, codings_in
from phenotype_lib.ingest.details import DetailReader, Findings
from phenotype_lib.ingest.spellings import EXPONENT, HEADER, MAX_TEXT, NO_CODE, SPELLINGS, spelled
from phenotype_lib.sources.detail_names import USER_NAMES
from phenotype_lib.tables.dates import DateEvidence, read_dates
from phenotype_lib.tables.distinct import factorized_pairs, run_starts
from phenotype_lib.tables.numbers import parse_numbers
from phenotype_lib.tables.table import NO_VALUE, NULLS_OR_WORDS, RAGGED, ROW, filled
from phenotype_lib.tables.typed import as_text

SHOWN = ("patient_id", "date", "system", "code", "count")
MAX_COUNT = 1_000_000
DELETED = "deleted patient"
FILE = "file"
"""Each row's file, where a batch holds several."""
NO_CODES = pl.DataFrame(schema={**SPELLINGS, "name": pl.String, "files": pl.List(pl.UInt32)})
_NO_ID = (*NULLS_OR_WORDS, *NO_VALUE, "?", "-")
_NUMBER_ID = "damaged patient id: turned into a number"


@dataclass(frozen=True)
class CheckOptions:
    """How to read one input. Part of it is known only once the whole file has been seen."""

    name: str
    date_format: str | None
    codes_required: bool
    file: int = 0
    part: str = ""
    key: tuple[str, ...] = ()
    order: str | None = None
    decimal_commas: frozenset[str] | None = None
    damaged: frozenset[tuple[str, str, str]] = frozenset()
    """Systems and texts to reject, each with its reason."""


@dataclass(frozen=True)
class Checked:
    events: CheckedEvents
    rejects: pl.DataFrame
    """`file, row, reason, excused` and the values as they came."""
    codes: pl.DataFrame
    """`SPELLINGS`, the source's `name` and the `files` that have it, for each distinct spelling."""
    evidence: list[DateEvidence]
    dated: bool
    retracted: pl.DataFrame
    """`key, file` of records that say that they did not happen. They replace earlier rows too."""
    findings: dict[str, Findings]
    codings: pl.DataFrame
    """The distinct `CODINGS`, each with the last `file` that has it."""
    goes_by_cell: bool
    """Whether it holds several files, and no cell's reading depended on the rest of its column."""

    def require_clear(self, where: str) -> None:
        """For a batch that is all there is, so that no other can settle its dates and numbers."""
        for dates in self.evidence:
            dates.require_clear(where, "")
        for name, found in self.findings.items():
            found.commas.require_clear(where)
            if found.unreadable:
                raise PhenoloopError(
                    f"{where} has an unreadable {USER_NAMES[name]!r}. Mend or empty it."
                )


def key_column(name: str) -> str:
    """Where `check` finds a column of the row key."""
    return {"patient_id": "patient_id", "date": "day", "code": "code_key"}.get(name, f"key {name}")


def key_names(key: tuple[str, ...]) -> list[str]:
    """The cells of a row key. A code's holds its system, in whatever way the file spells that."""
    return [name for name in key if name != "system" or "code" not in key]


def patient_faults(ids: pl.Series) -> list[tuple[pl.Expr, str]]:
    patient = pl.col("patient_id")
    faults = [(patient.is_null(), "no patient id")] if ids.has_nulls() else []
    if ids.is_in(_NO_ID).any():
        faults.append((patient.is_in(_NO_ID), "no patient id"))
    if ids.str.contains("+", literal=True).any():
        faults.append((patient.str.contains(f"^{EXPONENT}$"), _NUMBER_ID))
    floats = ids.str.ends_with(".0")
    if floats.any() and (floats | ids.is_in(_NO_ID)).all():  # a column that went through floats
        faults.append((patient.str.contains(r"^\d+\.0$"), _NUMBER_ID))
    if (ids.str.len_bytes() > MAX_TEXT).any():
        faults.append((patient.str.len_bytes() > MAX_TEXT, "patient id too long"))
    return faults


def as_texts(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    typed = [name for name in names if rows.schema.get(name, pl.String) != pl.String]
    return rows.with_columns(
        as_text(pl.col(name), rows.schema[name]).cast(pl.String).alias(name) for name in typed
    )


def renamed(edits: pl.DataFrame) -> pl.Expr:
    """`patient_id` after the merges, and null for a deleted patient."""
    patient = pl.col("patient_id")
    return patient.replace(edits["patient_id"], edits["merged_into"]) if edits.height else patient


def check(rows: pl.DataFrame, options: CheckOptions, edits: pl.DataFrame) -> Checked:
    several = FILE in rows.columns
    file = pl.col(FILE) if several else pl.lit(options.file, pl.UInt32).alias(FILE)
    starts = run_starts(rows["patient_id"])
    if several:
        either = np.bincount(np.append(starts, run_starts(rows[FILE])))
        starts = np.flatnonzero(either).astype(np.uint32)
    runs = as_texts(rows.select("patient_id", *[FILE] * several)[starts], "patient_id")
    faults = patient_faults(runs["patient_id"])
    deleted = edits.filter(pl.col("merged_into").is_null())["patient_id"]
    deleted = (
        deleted.filter(deleted.is_in(runs["patient_id"].implode())) if len(deleted) else deleted
    )
    if faults or len(deleted) or "patient_id" in options.key:
        rows = as_texts(rows, "patient_id")
    rows, codes = _with_codes(rows, options)
    rows, codings = _with_codings(rows, codes, faults, options)
    rows, evidence = _with_values(rows, options, faults)
    details = DetailReader(options.date_format, options.order, options.decimal_commas)
    rows = rows.drop(DETAILS, strict=False).with_columns(details.read(rows))
    verdicts = _verdicts(rows, faults, codes, deleted, options)
    tests = [applies for applies, _, _ in verdicts]
    rejected = rows.select(pl.any_horizontal(tests) if tests else False).to_series().arg_true()
    shown = [pl.col(n).cast(pl.String) if n in rows.columns else _no_text(n) for n in SHOWN]
    refused = rows[rejected].with_columns(file)
    rejects = refused.select(FILE, ROW, *_first_verdict(verdicts), *shown)
    dates = [evidence, *details.dates]
    goes_by_cell = several and not _goes_by_column(rows, runs, dates, details.findings)
    runs = runs.with_columns(renamed(edits), file)
    if "patient_id" in options.key:
        rows, refused = (each.with_columns(renamed(edits)) for each in (rows, refused))
    return Checked(
        events=_events(rows, runs, starts, rejected.to_numpy(), options),
        rejects=rejects,
        codes=codes.select(NO_CODES.columns),
        evidence=dates,
        dated="date" in rows,
        retracted=_retracted(refused, options, deleted),
        findings=details.findings,
        codings=codings,
        goes_by_cell=goes_by_cell,
    )


def _goes_by_column(
    rows: pl.DataFrame, runs: pl.DataFrame, dates: list[DateEvidence], found: dict[str, Findings]
) -> bool:
    """Whether some cell is read, or remarked on, according to the other cells of its file."""
    return (
        any(each.needs_order or each.short_years for each in dates)
        or any(f.unreadable or f.commas.needs_comma or f.commas.undecided for f in found.values())
        or runs["patient_id"].str.ends_with(".0").any()
        or ("count" in rows.columns and rows["count"].unique().str.contains(r",|\.\d{3}$").any())
    )


def _retracted(rejected: pl.DataFrame, options: CheckOptions, deleted: pl.Series) -> pl.DataFrame:
    signs = {"excused": pl.col("excused"), "times": pl.col("times") == 0}
    tests = [test for name, test in signs.items() if name in rejected.columns]
    if len(deleted):  # the record is no longer that of the patient who had it
        tests.append(pl.col("patient_id").is_in(deleted.implode()))
    if not (options.key and tests):
        return pl.DataFrame(schema={"key": pl.String, FILE: pl.UInt32})
    return rejected.filter(pl.any_horizontal(tests)).select(_row_key(options), FILE)


def _no_text(name: str) -> pl.Expr:
    return pl.lit(None, pl.String).alias(name)


def _with_codes(rows: pl.DataFrame, options: CheckOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds `spelling`, a row of the second frame, and `code_key`."""
    systems, texts, spelling = factorized_pairs(rows["system"], rows["code"])
    written = as_texts(pl.DataFrame({"system": systems, "code": texts}), "system", "code")
    codes = spelled(*written).with_columns(_no_text("name"))
    if options.damaged:
        reasons = {(system, text): reason for system, text, reason in options.damaged}
        damage = pl.Series(list(map(reasons.get, codes["system", "text"].rows())), dtype=pl.String)
        codes = codes.with_columns(
            code=pl.when(damage.is_null()).then("code"), reason=pl.coalesce(damage, "reason")
        )
    rows = rows.with_columns(
        spelling=spelling, code_key=codes["code_key"].to_numpy().take(spelling)
    )
    if "name" in rows.columns:
        names = rows.group_by("spelling").agg(pl.col("name").first(ignore_nulls=True))
        codes = codes.with_columns(names.sort("spelling")["name"].cast(pl.String))
    if FILE not in rows.columns:
        return rows, codes.with_columns(files=pl.lit([options.file], pl.List(pl.UInt32)))
    files = rows.group_by("spelling").agg(files=pl.col(FILE).unique(maintain_order=True))
    return rows, codes.with_columns(files.sort("spelling")["files"])


def _with_codings(
    rows: pl.DataFrame,
    codes: pl.DataFrame,
    faults: list[tuple[pl.Expr, str]],
    options: CheckOptions,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds `coding_key`."""
    if not any(name in rows.columns for name in CODING):
        plain = codes.select("code", pl.col("files").list.max().alias(FILE))
        plain = pl.concat([CODINGS.to_frame(), plain], how="diagonal")
        return rows.with_columns(coding_key=pl.col("code_key")), plain
    codings, places = codings_in(rows, codes["code"])
    if not codings["readable"].all():
        rows = rows.with_columns(readable=codings["readable"][places])
        faults.append((~pl.col("readable"), "unreadable standard code"))
    keys = coding_keys(codings).to_numpy().take(places)
    last = np.full(codings.height, options.file, np.uint32)
    if FILE in rows.columns:
        np.maximum.at(last, places, rows[FILE].to_numpy())
    return rows.with_columns(coding_key=keys), codings.select(*CODINGS, pl.Series(FILE, last))


def _with_values(
    rows: pl.DataFrame, options: CheckOptions, faults: list[tuple[pl.Expr, str]]
) -> tuple[pl.DataFrame, DateEvidence]:
    """Adds `day`, and `times` for a count. What cannot be read joins the faults."""
    evidence = DateEvidence()
    if "date" in rows.columns:
        days, evidence = read_dates(rows["date"], options.date_format, options.order)
        rows = rows.with_columns(day=days)
        if days.has_nulls():
            faults.append((pl.col("date").is_null(), "no date"))
            faults.append((pl.col("day").is_null(), "unreadable or impossible date"))
    else:
        rows = rows.with_columns(day=pl.lit(None, pl.Date))
    if "count" in rows.columns:
        rows = as_texts(rows, "count")
        rows = rows.with_columns(times=_counts(rows["count"], options.name))
        faults.append((pl.col("times").is_null(), f"count is not a whole number to {MAX_COUNT:,}"))
    return rows, evidence


def _counts(cells: pl.Series, name: str) -> pl.Series:
    distinct = cells.unique().drop_nulls()
    distinct = distinct.filter(~distinct.is_in(NULLS_OR_WORDS))
    # Counts are whole, so 1,200 and 1.200 are thousands, unless all are written as 2.000 is.
    decimals = distinct.str.contains(r"[.,]000$").all()
    plain = distinct.str.replace(r"^([1-9]\d?\d?)[.,](\d{3})$", "${1}" if decimals else "${1}${2}")
    numbers = parse_numbers(plain, where=name)
    whole = (numbers == numbers.floor()) & numbers.is_between(0, MAX_COUNT)
    counts = pl.select(pl.when(whole).then(numbers).cast(pl.UInt32, strict=False)).to_series()
    return cells.replace_strict(distinct, counts, default=1, return_dtype=pl.UInt32)


Verdict = tuple[pl.Expr, pl.Expr, pl.Expr]
"""Whether it applies, the reason, and whether the file is excused."""


def _verdicts(
    rows: pl.DataFrame,
    faults: list[tuple[pl.Expr, str]],
    codes: pl.DataFrame,
    deleted: pl.Series,
    options: CheckOptions,
) -> list[Verdict]:
    """The checks that can fail in this batch, in the order in which they are reported."""
    no, yes = pl.lit(False), pl.lit(True)
    verdicts: list[Verdict] = []
    if RAGGED in rows.columns and rows[RAGGED].any():
        verdicts.append((pl.col(RAGGED), pl.lit("more cells than the header"), no))
    if "reason" in rows.columns:
        excused = pl.col("excused").fill_null(False) if "excused" in rows.columns else no
        verdicts.append((pl.col("reason").is_not_null(), pl.col("reason").cast(pl.String), excused))
    if len(deleted):
        is_deleted = pl.col("patient_id").is_in(deleted.implode())
        verdicts.append((is_deleted, pl.lit(DELETED), yes))
    if codes["reason"].count():
        is_bad = pl.lit(codes["reason"].is_not_null()).gather(pl.col("spelling"))
        reason = pl.lit(codes["reason"]).gather(pl.col("spelling"))
        blank = filled(pl.col("code")).is_null() & options.codes_required
        verdicts.append((is_bad, reason, (reason == HEADER) | ((reason == NO_CODE) & ~blank)))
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


def _events(
    rows: pl.DataFrame,
    runs: pl.DataFrame,
    starts: np.ndarray,
    rejected: np.ndarray,
    options: CheckOptions,
) -> CheckedEvents:
    counted = "times" in rows.columns and (rows["times"] != 1).any()
    events = rows.select(
        pl.col("coding_key").alias("code_key"),
        pl.col("day").alias("date"),
        *([pl.col("times").alias("count")] if counted else []),
        *(name for name in DETAILS if name in rows.columns),
        *([_row_key(options)] if options.key else []),
    )
    lengths = np.diff(starts, append=np.uint32(rows.height))
    if not len(rejected):
        return CheckedEvents(runs.with_columns(length=lengths), events)
    np.subtract.at(lengths, np.searchsorted(starts, rejected, side="right") - 1, 1)
    kept = np.ones(rows.height, bool)
    kept[rejected] = False
    return CheckedEvents(runs.with_columns(length=lengths).filter(lengths > 0), events.filter(kept))


def _row_key(options: CheckOptions) -> pl.Expr:
    """Null if a cell of it is empty: such a row replaces nothing."""
    names = key_names(options.key)
    cells = [filled(pl.col(key_column(name)).cast(pl.String)) for name in names]
    part = [pl.lit(options.part)] if options.part else []
    return pl.concat_str(*part, *cells, separator="\x1f").alias("key")
