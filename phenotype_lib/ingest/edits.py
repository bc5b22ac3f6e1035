"""Patients to delete or merge. A dataset remembers them, so that all later loads follow suit."""

from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.layout import EDITS
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.validate import patient_faults
from phenotype_lib.tables import read_table, refuse_rows


def updated_edits(
    stored: pl.DataFrame, options: Options, linked: pl.DataFrame | None
) -> pl.DataFrame:
    """All edits so far, each leading straight to the id that survives, or to null.

    `linked` has the source's own merges. They undo no edit that the dataset has.
    """
    if options.reinstate:
        ids = _read(options.reinstate, "patient_id")["patient_id"]
        stored = stored.filter(~pl.col("patient_id").is_in(ids.implode()))
    links = [] if linked is None else linked.rows()
    if not (options.merge or options.delete or links):
        return stored
    into: dict[str, str | None] = dict(stored.iter_rows())
    for patient, target in links:
        if patient not in into and _survivor(into, target) != patient:
            into[patient] = target
    if options.merge:
        merges = _read(options.merge, "patient_id", "merged_into")
        for row, patient, target in merges.iter_rows():
            survivor = _survivor(into, target)
            if patient not in into and survivor != patient:
                into[patient] = target
            elif patient != target and (
                patient not in into or _survivor(into, patient) != survivor
            ):
                raise PhenoloopError(
                    f"{options.merge.name} contradicts an earlier merge or deletion in row {row}. "
                    "An id can be merged into one other only, and not back."
                )
    if options.delete:
        for patient in _read(options.delete, "patient_id")["patient_id"]:
            # An id that was merged away names the same person as the one that survived.
            if survivor := _survivor(into, patient):
                into[survivor] = None
    rows = [(patient, _survivor(into, patient)) for patient in sorted(into)]
    return pl.DataFrame(rows, EDITS, orient="row")


def _survivor(into: dict[str, str | None], patient: str | None) -> str | None:
    while patient is not None and patient in into:
        patient = into[patient]
    return patient


def _read(path: Path, *columns: str) -> pl.DataFrame:
    rows = read_table(path, required=columns)
    for column in columns:
        ids = rows.select("row", patient_id=column)
        for applies, reason in patient_faults(ids["patient_id"]):
            refuse_rows(path, ids.filter(applies), f"a bad {column!r} ({reason})", "Mend the file.")
    return rows
