"""Writes a cohort to private files: its own tables, or another tool's format."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from phenotype_lib.cohort import follow_up
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.workspace import local_user

MEMBER_COLUMNS = ("patient_id", "index_date", "label", "split")
MEDS_SPLITS = {"train": "train", "valid": "tuning", "test": "held_out"}


def export_cohort(
    workspace: Workspace,
    cohort: Cohort,
    out: str | os.PathLike[str],
    *,
    format: str = "parquet",
    cohort_id: int = 1,
    user: str | None = None,
) -> list[str]:
    """Write the format's files to the folder `out`, all or none, and return their names.

    `cohort_id` is the `cohort_definition_id` of an OHDSI cohort table.
    """
    writers: dict[str, tuple[Callable[..., None], list[str]]] = {
        "parquet": (_write_tables, ["cohort.parquet", "counts.parquet", "cohort.json"]),
        "meds": (_write_meds, ["labels.parquet", "subject_splits.parquet"]),
        "ohdsi": (lambda *args: _write_ohdsi(*args, cohort_id=cohort_id), ["cohort.csv"]),
        "scipy": (_write_scipy, ["counts.npz", "rows.parquet", "columns.parquet"]),
    }
    if format not in writers:
        raise PhenoloopError(f"{format!r} is no format. Valid choices: {', '.join(writers)}.")
    from phenotype_lib.core.outputs import replacing

    write, names = writers[format]
    with replacing(Path(out), names) as folder:
        write(cohort, *(folder / name for name in names))
        with workspace.db.begin() as db:
            detail = {"format": format, "out": str(Path(out).resolve())}
            audit.record(db, user or local_user(), "export cohort", cohort.name, **detail)
    return names


def member_table(cohort: Cohort) -> pl.DataFrame:
    """The rows of `cohort.parquet`."""
    exits = ["exit_date"] if cohort.spec.exit else []
    times = follow_up.COLUMNS if cohort.outcome_kind == TIME_TO_EVENT else ()
    table = cohort.patients().select(*MEMBER_COLUMNS, *exits, *times, *cohort.spec.covariates)
    return table.with_columns(as_of=cohort.as_of) if cohort.as_of else table


def count_tables(cohort: Cohort) -> Iterator[pl.DataFrame]:
    """The rows of `counts.parquet`, a shard at a time."""
    codes = cohort.dataset.codings.columns
    size = int(codes["code_id"].to_numpy().max(initial=0)) + 1
    names = codes["code"].clear(size).scatter(codes["code_id"], codes["code"])
    for shard in cohort.shards:
        counts, ids = cohort.counts(shard).collect(), cohort.members(shard)
        yield pl.DataFrame(
            {
                **{name: ids[name].gather(counts["row"]) for name in cohort.key},
                "code": names.gather(counts["code_id"]),
                "count": counts["count"].cast(pl.Int64),
            }
        )


def _write_tables(cohort: Cohort, members: Path, counts: Path, summary: Path) -> None:
    from polars.io.plugins import register_io_source

    member_table(cohort).write_parquet(members)
    keys = {name: pl.Date if name == "index_date" else pl.String for name in cohort.key}
    schema = keys | {"code": pl.String, "count": pl.Int64}
    register_io_source(lambda *_: count_tables(cohort), schema=schema).sink_parquet(counts)
    summary.write_text(json.dumps(cohort.summary(), indent=2) + "\n")


def subject_ids(patient_ids: pl.Series, format: str) -> pl.Series:
    """The ids as the 64-bit integers that MEDS and OHDSI require, if that changes none of them."""
    numbers = patient_ids.cast(pl.Int64, strict=False)
    if changed := numbers.cast(pl.String).ne_missing(patient_ids).sum():
        raise PhenoloopError(
            f"{format} needs patient ids that are 64-bit whole numbers, and {changed:,} here have "
            "letters, leading zeros or too many digits. Use the Parquet tables, which keep text."
        )
    return numbers.alias("subject_id")


def _indexed_subjects(cohort: Cohort, format: str) -> pl.DataFrame:
    if not cohort.spec.index:
        raise PhenoloopError(
            f"{format} needs a date for each patient, and {cohort.name!r} has no `index`."
        )
    members = cohort.patients()
    numbered = members.with_columns(subject_ids(members["patient_id"], format))
    return numbered.sort("subject_id", "index_date")


def prediction_time(cohort: Cohort) -> pl.Expr:
    """The start of the index date, moved if need be to lie between the features and the outcome:
    in MEDS, a model may use all events up to and at this time."""
    day, outcome = max(cohort.spec.days[1] or 0, 0), cohort.spec.outcome
    if outcome and outcome.days and outcome.days[0] is not None:
        day = min(day, outcome.days[0] - 1)
    return pl.col("index_date").cast(pl.Datetime("us")) + pl.duration(days=day)


def _write_meds(cohort: Cohort, labels: Path, splits: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    if cohort.outcome_kind == TIME_TO_EVENT:
        raise PhenoloopError(
            f"MEDS labels cannot hold a time to event, which {cohort.name!r} has. Use the Parquet "
            "tables, or a binary outcome."
        )
    members = _indexed_subjects(cohort, "MEDS")
    label = pl.col("label")
    values = {
        "binary": {"boolean_value": label.cast(pl.Boolean)},
        "numeric": {"float_value": label.cast(pl.Float32)},
    }.get(cohort.outcome_kind or "", {})
    table = members.select("subject_id", prediction_time=prediction_time(cohort), **values)
    table.drop_nulls().write_parquet(labels)
    subjects = members.unique("subject_id", maintain_order=True)
    parts = subjects.select("subject_id", pl.col("split").replace(MEDS_SPLITS)).to_arrow()
    # MEDS refuses the large strings that Polars writes.
    write_table(parts.cast(pa.schema({"subject_id": pa.int64(), "split": pa.string()})), splits)


def _write_ohdsi(cohort: Cohort, path: Path, *, cohort_id: int) -> None:
    """OHDSI allows no overlaps, so an episode ends at the latest on the day before the next."""
    next_start = pl.col("index_date").shift(-1).over("subject_id")
    end = pl.min_horizontal("exit_date", next_start - pl.duration(days=1))
    _indexed_subjects(cohort, "An OHDSI cohort table").select(
        cohort_definition_id=cohort_id,
        subject_id="subject_id",
        cohort_start_date="index_date",
        cohort_end_date=end if cohort.spec.exit else "index_date",
    ).write_csv(path)


def _write_scipy(cohort: Cohort, counts: Path, rows: Path, columns: Path) -> None:
    from scipy.sparse import save_npz

    matrix = cohort.matrix()
    save_npz(counts, matrix.counts.tocsr(), compressed=False)
    member_table(cohort).write_parquet(rows)
    pl.DataFrame({"code": matrix.codes}, {"code": pl.String}).write_parquet(columns)
