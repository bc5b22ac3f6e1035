"""Draws charts into a file for a reviewer, reads the verdicts back, and publishes the results."""

import os
from pathlib import Path
from typing import Any, NotRequired, cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.chart_results import (
    REVIEW,
    ChartReview,
    ReviewResult,
    exactly,
    shown,
    tally,
)
from phenotype_lib.diagnostics.chart_sampling import ChartSample, SampleDesign, Sampler
from phenotype_lib.diagnostics.stratified import FOUND
from phenotype_lib.library.evidence import PUBLISHED
from phenotype_lib.tables import read_table, refuse_rows, write_csv
from phenotype_lib.workspace import Workspace, audit

SAMPLE = "chart_sample"
_VERDICTS = {
    **dict.fromkeys(("yes", "y", "1", "1.0", "true"), "yes"),
    **dict.fromkeys(("no", "n", "0", "0.0", "false"), "no"),
    **dict.fromkeys(("unsure", "unclear", "?"), "unsure"),
}


class _StoredSample(ChartSample):
    chart_strata: NotRequired[str]
    """Each chart's stratum, as a digit. The file must not tell it."""


class ChartReviews(TypedDict):
    reviews: list[ChartReview]


def draw(
    workspace: Workspace,
    ref: str,
    *,
    out: str | os.PathLike[str],
    user: str,
    executor: Executor = SERIAL,
    **design: Any,
) -> ChartSample:
    """Write a private CSV of patients, with a column for verdicts. `design` is a
    `SampleDesign`'s."""
    if Path(out).exists():
        raise PhenoloopError(f"{out} exists, and may hold verdicts. Name another file.")
    sampler = Sampler(workspace, ref, SampleDesign(**design), executor)
    entry, (sample, charts) = sampler.entry, sampler.draw()
    name = sample["sample"]
    sheet = charts.select(
        pl.format(f"{name}-{{}}", pl.int_range(1, pl.len() + 1)).alias("chart"),
        "patient_id",
        *(["index_date"] if sampler.has_index else []),
        verdict=pl.lit(None, pl.String),
    )
    write_csv(sheet, out)
    kept = {**sample, "chart_strata": "".join(map(str, charts["stratum"]))}
    library.attach(workspace, entry, kind=SAMPLE, content=kept, user=user)
    with workspace.db.begin() as db:
        audit.record(db, user, "draw charts", entry.ref, sample=name, out=str(Path(out).resolve()))
    return sample | {"ref": entry.ref}


def read_verdicts(
    workspace: Workspace, ref: str, path: str | os.PathLike[str], *, user: str
) -> ReviewResult:
    """Attach a filled-in sample's result to the definition. Reading a sample again replaces it."""
    entry = library.get(workspace, ref, or_draft=True)
    rows = read_table(path, required=("chart", "verdict"))
    stored = _sample_of(workspace, entry, rows, path)
    verdict = pl.col("verdict").str.to_lowercase().replace_strict(_VERDICTS, default=None)
    unread = rows.filter(verdict.is_null() & pl.col("verdict").is_not_null())
    refuse_rows(path, unread, "an unknown verdict", "Write yes, no or unsure.")
    number = pl.col("chart").str.extract("-(.+)").cast(pl.Int64)
    given = rows.select(number, verdict).drop_nulls()
    if not given["verdict"].is_in(["yes", "no"]).any():
        raise PhenoloopError(
            f"{Path(path).name} has no verdict yet. Write yes or no beside each chart."
        )
    strata = stored.pop("chart_strata", str(FOUND) * stored["drawn_patients"])
    verdicts = [(int(strata[chart - 1]), said) for chart, said in given.iter_rows()]
    review = tally(stored, verdicts)
    attachment = library.attach(workspace, entry, kind=REVIEW, content=review, user=user)
    return exactly(attachment) | {"ref": entry.ref}


def _sample_of(
    workspace: Workspace, entry: library.Entry, rows: pl.DataFrame, path: str | os.PathLike[str]
) -> _StoredSample:
    drawn = library.attachments(workspace, entry, kind=SAMPLE)
    samples = {each.content["sample"]: cast(_StoredSample, each.content) for each in drawn}
    charts = rows["chart"].str.to_uppercase()
    names = charts.str.extract("^([^-]+)-")
    if not (sample := next((samples[name] for name in names if name in samples), None)):
        raise PhenoloopError(
            f"{Path(path).name} is no sample of {entry.ref}. Name the version that it was drawn "
            "for, or draw one with `phenoloop library chart-review NAME --out FILE`."
        )
    valid = [f"{sample['sample']}-{number + 1}" for number in range(sample["drawn_patients"])]
    invalid = rows.filter(~charts.is_in(valid).fill_null(False))
    refuse_rows(path, invalid, "a chart that is not of its sample", "Leave that column as it was.")
    refuse_rows(path, rows.filter(~charts.is_first_distinct()), "a repeated chart", "Keep one.")
    return sample


def published(workspace: Workspace, entry: library.Entry, gate: Gate) -> ChartReviews | None:
    """`reviews`: each sample's last reading, gated. Without any, what its bundle brought."""
    attached = library.attachments(workspace, entry)
    latest = {each.content["sample"]: each for each in attached if each.kind == REVIEW}
    if latest:
        return {"reviews": [shown(review, gate) for review in latest.values()]}
    imported = [each.content for each in attached if each.kind == PUBLISHED + REVIEW]
    return cast(ChartReviews, imported[-1]) if imported else None
