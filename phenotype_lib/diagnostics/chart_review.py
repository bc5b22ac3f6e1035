"""Draws charts for a reviewer, reads the verdicts back, and keeps the PPV with the definition."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NotRequired, cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import EXACT, ROUNDING, Gate
from phenotype_lib.dataset import stable_hash
from phenotype_lib.diagnostics.population import (
    Population,
    PopulationName,
    choose_population,
    described,
    read_for,
    require_seen,
    window,
)
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.library.evidence import PUBLISHED
from phenotype_lib.models.metrics import wilson
from phenotype_lib.models.performance import coarse, coarse_interval
from phenotype_lib.tables import read_table, refuse_rows, write_csv
from phenotype_lib.workspace import Workspace, audit

SAMPLE, REVIEW = "chart_sample", "chart_review"
SIZE, MOST_CHARTS = 50, 100_000
_VERDICTS = {
    **dict.fromkeys(("yes", "y", "1", "1.0", "true"), "confirmed"),
    **dict.fromkeys(("no", "n", "0", "0.0", "false"), "refuted"),
    **dict.fromkeys(("unsure", "unclear", "?"), "unsure"),
}


class ChartSample(PopulationName):
    sample: str
    seed: Number
    found_patients: Counted
    drawn_patients: Counted
    ref: NotRequired[str]


class ChartReview(TypedDict):
    date: str
    judged_patients: Counted | None
    undecided_patients: Counted | None
    ppv: float | None
    interval: list[float] | None
    ppv_at_least: float | None
    """Where the PPV is hidden because there were few errors."""


class ChartReviews(TypedDict):
    reviews: list[ChartReview]


class Verdicts(ChartSample, ChartReview):
    confirmed_patients: Counted
    refuted_patients: Counted
    unsure_patients: Counted
    unread_patients: Counted


def draw(
    workspace: Workspace,
    ref: str,
    *,
    out: str | os.PathLike[str],
    user: str,
    dataset: str | None = None,
    cohort: str | None = None,
    size: int = SIZE,
    seed: int = 0,
    executor: Executor = SERIAL,
) -> ChartSample:
    """Write a private CSV of patients whom the definition finds, with a column for verdicts.

    A seed gives the same patients whatever the order and the shards of the data, and a larger
    sample starts with the smaller one. Of a patient's episodes, one is drawn.
    """
    if not 1 <= size <= MOST_CHARTS:
        raise PhenoloopError(f"A sample has 1 to {MOST_CHARTS:,} charts.")
    if Path(out).exists():
        raise PhenoloopError(f"{out} exists, and may hold verdicts. Name another file.")
    entry = library.get(workspace, ref, or_draft=True)
    population = choose_population(workspace, dataset, cohort)
    require_seen(population, [entry])
    data = population.dataset
    evaluator = Evaluator({entry.name: entry.phenotype}, data.code_names(), window(population))
    step = partial(_first_found, population, evaluator, size, seed)
    totals, parts = zip(*executor.map(step, range(data.shards), "Drawing charts"), strict=True)
    charts = pl.concat(parts).sort("draw", "patient_id", "index_date").head(size)
    if charts.is_empty():
        raise PhenoloopError(f"{entry.ref} finds nobody here, so there is no chart to review.")
    # It starts with a letter and has no E, so that no spreadsheet takes it for a number.
    key = content_hash([entry.hash, described(population), charts["patient_id"].to_list()])
    name = f"S{key.replace('e', '')[:8].upper()}"
    sheet = charts.select(
        pl.format(f"{name}-{{}}", pl.int_range(1, pl.len() + 1)).alias("chart"),
        "patient_id",
        *(["index_date"] if isinstance(population, Cohort) and population.spec.index else []),
        verdict=pl.lit(None, pl.String),
    )
    write_csv(sheet, out)
    sample: ChartSample = {
        **described(population),
        "sample": name,
        "seed": seed,
        "found_patients": sum(totals),
        "drawn_patients": charts.height,
    }
    library.attach(workspace, entry, kind=SAMPLE, content=sample, user=user)
    with workspace.db.begin() as db:
        audit.record(db, user, "draw charts", entry.ref, sample=name, out=str(Path(out).resolve()))
    return sample | {"ref": entry.ref}


def _first_found(
    population: Population, evaluator: Evaluator, size: int, seed: int, shard: int
) -> tuple[int, pl.DataFrame]:
    members = population.members(shard)
    found = members.filter(evaluator.holds(read_for(evaluator, population, shard), members)[:, 0])
    if RowOwners.of(found).repeat:  # one chart each keeps the verdicts independent
        episodes = found.select(pl.format("{} {}", "patient_id", "index_date")).to_series()
        order = pl.Series(stable_hash(episodes, f"episode {seed}")).arg_sort()
        found = found[order].unique("patient_id", keep="first")
    draws = stable_hash(found["patient_id"], f"chart review {seed}")
    drawn = found.select("patient_id", "index_date", draw=pl.Series(draws))
    return found.height, drawn.sort("draw", "patient_id", "index_date").head(size)


def read_verdicts(
    workspace: Workspace, ref: str, path: str | os.PathLike[str], *, user: str
) -> Verdicts:
    """Attach a filled-in sample's PPV to the definition. Reading a sample again replaces it.

    The PPV is of the charts with a yes or a no, with Wilson's 95% interval.
    """
    entry = library.get(workspace, ref, or_draft=True)
    rows = read_table(path, required=("chart", "verdict"))
    sample = _sample_of(workspace, entry, rows, path)
    verdict = pl.col("verdict").str.to_lowercase().replace_strict(_VERDICTS, default=None)
    unread = rows.filter(verdict.is_null() & pl.col("verdict").is_not_null())
    refuse_rows(path, unread, "an unknown verdict", "Write yes, no or unsure.")
    counts = Counter(rows.select(verdict).to_series().drop_nulls())
    if not counts["confirmed"] + counts["refuted"]:
        raise PhenoloopError(
            f"{Path(path).name} has no verdict yet. Write yes or no beside each chart."
        )
    counts["unread"] = sample["drawn_patients"] - counts.total()
    kinds = (*dict.fromkeys(_VERDICTS.values()), "unread")
    review = {**sample, **{f"{kind}_patients": counts[kind] for kind in kinds}}
    attachment = library.attach(workspace, entry, kind=REVIEW, content=review, user=user)
    return cast(Verdicts, {**review, **_shown(attachment, EXACT), "ref": entry.ref})


def _sample_of(
    workspace: Workspace, entry: library.Entry, rows: pl.DataFrame, path: str | os.PathLike[str]
) -> ChartSample:
    drawn = library.attachments(workspace, entry, kind=SAMPLE)
    samples = {each.content["sample"]: cast(ChartSample, each.content) for each in drawn}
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
        return {"reviews": [_shown(review, gate) for review in latest.values()]}
    imported = [each.content for each in attached if each.kind == PUBLISHED + REVIEW]
    return cast(ChartReviews, imported[-1]) if imported else None


def _shown(review: library.Attachment, gate: Gate) -> ChartReview:
    counts: Mapping[str, int] = review.content
    yes, no = counts["confirmed_patients"], counts["refuted_patients"]
    judged, ppv = gate.count(yes + no), gate.share(yes, yes + no)
    # From the rounded counts, or the interval would give the exact ones away.
    interval = None if ppv is None or not judged else wilson(ppv * judged, judged)
    least = None
    if judged and gate.hides(no) and not gate.hides(yes):
        # A good definition has few errors. This says only that their count is hidden.
        fewest = max(judged - ROUNDING // 2, gate.minimum)
        least = math.floor(100 * (1 - (gate.minimum - 1) / fewest)) / 100
    return {
        "date": review.at[:10],
        "judged_patients": judged,
        "undecided_patients": gate.count(counts["drawn_patients"] - yes - no),
        "ppv": coarse(ppv, gate),
        "interval": coarse_interval(*interval, gate) if interval else None,
        "ppv_at_least": least,
    }
