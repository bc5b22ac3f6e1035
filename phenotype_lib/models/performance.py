"""How well scores match labels: measured once, exactly, and gated when it is shown."""

import math
from typing import Final, NotRequired

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Episodes, Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models import metrics
from phenotype_lib.models.c2y import Floats, fit_logistic, sigmoid
from phenotype_lib.models.curves import Curve, curves, gated_curves, gated_risk
from phenotype_lib.models.groups import by_band
from phenotype_lib.models.model import BINARY, NUMERIC
from phenotype_lib.models.survival import Times

MEASURES: Final = (
    "auroc", "auroc_low", "auroc_high", "auprc", "brier", "calibration_slope",
    "r2", "rmse", "mean_observed", "mean_predicted",
)  # fmt: skip
CONCORDANCE: Final = ("concordance", "concordance_low", "concordance_high")
CALIBRATION_BINS = 10
# Scaling an input up shrinks its weight, and with it the prior's pull, to nothing.
_FLAT_PRIOR = 100


class ClassSizes(TypedDict):
    patients: Counted
    positive_patients: NotRequired[Counted | None]
    episodes: NotRequired[Episodes]
    """Where patients repeat. A patient then counts in each class that has one of their episodes."""
    positive_episodes: NotRequired[Episodes]
    negative_patients: NotRequired[Counted | None]
    cell_patients: NotRequired[Counted]
    """For a time to event: the fewest patients behind a risk at the horizon, or the baseline."""


class Figures(ClassSizes, total=False):
    """Of all patients, or of one `group`. A measure that is hidden or undefined is None."""

    by: str
    group: str
    from_year: Number
    auroc: float | None
    auroc_low: float | None
    auroc_high: float | None
    auprc: float | None
    brier: float | None
    calibration_slope: float | None
    concordance: float | None
    concordance_low: float | None
    concordance_high: float | None
    r2: float | None
    rmse: float | None
    mean_observed: float | None
    mean_predicted: float | None


class Performance(TypedDict):
    overall: Figures
    calibration: list[Figures]
    groups: list[Figures]
    without_answers: NotRequired[Figures]
    curves: NotRequired[list[Curve]]


def class_sizes(owners: RowOwners, rows: Flags, cases: Flags | None) -> ClassSizes:
    """Of some rows. A numeric outcome has no `cases`."""
    sizes = ClassSizes(patients=owners.count(rows))
    if owners.repeat:
        sizes["episodes"] = int(rows.sum())
    if cases is not None:
        sizes["positive_patients"] = owners.count(rows & cases)
    if cases is not None and owners.repeat:
        sizes["positive_episodes"] = int((rows & cases).sum())
        sizes["negative_patients"] = owners.count(rows & ~cases)
    return sizes


def measure(patients: pl.DataFrame, outcome: str, horizon: int | None = None) -> Performance:
    """`patients` has `score`, `label`, `age` and `sex`, and `patient_id` if they can repeat.
    With a `horizon`, it also has `risk`, `follow_up_days` and `event`."""
    if (owners := RowOwners.of(patients)).repeat:
        patients = patients.with_columns(owner=owners.numbers)
    score = patients["risk" if horizon else "score"].to_numpy()
    shares = np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS
    edges = np.quantile(score, shares, method="lower") if len(score) else []
    bins = patients.with_columns(bin=np.searchsorted(edges, score)).sort("bin").partition_by("bin")
    groups: list[Figures] = [
        {"by": by, "group": group, **_figures(part, outcome, horizon)}
        for by, group, part in by_band(patients)
    ]
    measured: Performance = {
        "overall": _figures(patients, outcome, horizon),
        "calibration": [_means(part, outcome, horizon) for part in bins],
        "groups": groups,
    }
    if horizon:
        measured["curves"] = curves(Times.of(patients, owners), score, horizon)
    return measured


def _owners(patients: pl.DataFrame) -> RowOwners:
    return RowOwners(patients["owner"].to_numpy() if "owner" in patients.columns else None)


def _means(patients: pl.DataFrame, outcome: str, horizon: int | None) -> Figures:
    score, label = patients["score"].to_numpy(), patients["label"].to_numpy()
    cases = label == 1 if outcome != NUMERIC else None
    figures: Figures = {**class_sizes(_owners(patients), np.ones(len(label), np.bool_), cases)}
    if horizon:
        return _with_risks(figures, patients, horizon)
    if outcome == BINARY:
        score = sigmoid(score)
    if len(label):
        figures |= {"mean_predicted": float(score.mean()), "mean_observed": float(label.mean())}
    return figures


def _with_risks(figures: Figures, patients: pl.DataFrame, horizon: int) -> Figures:
    times = Times.of(patients, _owners(patients))
    cases = times.happened & (times.days <= horizon)
    cells = map(times.owners.count, (cases, ~cases))
    return figures | {
        "cell_patients": min(filter(None, cells), default=0),
        "mean_predicted": float(patients["risk"].to_numpy().mean()) if len(cases) else None,
        "mean_observed": float(times.incidence(horizon)) if times.reaches(horizon) else None,
    }


def _with_concordance(figures: Figures, times: Times, score: Floats) -> Figures:
    if not (found := times.concordance(score)):
        return figures
    share, margin = found[0], metrics.Z95 * found[1]
    return figures | {
        "concordance": share,
        "concordance_low": max(share - margin, 0.0),
        "concordance_high": min(share + margin, 1.0),
    }


def _figures(patients: pl.DataFrame, outcome: str, horizon: int | None) -> Figures:
    figures = _means(patients, outcome, horizon)
    score, label = patients["score"].to_numpy(), patients["label"].to_numpy().astype(float)
    if not len(label):
        return figures
    if horizon:
        return _with_concordance(figures, Times.of(patients, _owners(patients)), score)
    if outcome == BINARY:
        return _with_discrimination(figures, score, label, _owners(patients))
    rmse = float(np.sqrt(np.mean((score - label) ** 2)))
    return figures | {"r2": metrics.r2(score, label), "rmse": rmse}


def _with_discrimination(
    figures: Figures, score: Floats, label: Floats, owners: RowOwners
) -> Figures:
    distinct, rank = np.unique(score, return_inverse=True)
    cases, totals = np.bincount(rank, label), np.bincount(rank)
    figures["brier"] = metrics.brier(sigmoid(distinct), cases, totals)
    if (auroc := metrics.auroc(distinct, cases, totals)) is None:
        return figures
    error = _auroc_error(auroc, label.sum(), len(label) - label.sum())
    if owners.numbers is not None:
        error = max(error, metrics.clustered_auroc_error(score, label, owners.numbers))
    margin = metrics.Z95 * error
    slope = fit_logistic(distinct[:, None] * _FLAT_PRIOR, cases, totals).weights[0] * _FLAT_PRIOR
    return figures | {
        "auroc": auroc,
        "auroc_low": max(auroc - margin, 0.0),
        "auroc_high": min(auroc + margin, 1.0),
        "auprc": metrics.auprc(distinct, cases, totals),
        "calibration_slope": float(slope) if len(distinct) > 1 else None,
    }


def _auroc_error(area: float, cases: float, others: float) -> float:
    """Hanley and McNeil's standard error."""
    among_cases = (cases - 1) * (area / (2 - area) - area**2)
    among_others = (others - 1) * (2 * area**2 / (1 + area) - area**2)
    return math.sqrt(max(area * (1 - area) + among_cases + among_others, 0) / (cases * others))


def has_small_cell(figures: ClassSizes, gate: Gate) -> bool:
    patients, cases = figures["patients"], figures.get("positive_patients") or 0
    others = figures.get("negative_patients") or patients - cases
    return any(map(gate.hides, (patients, cases, others, figures.get("cell_patients", 0))))


def gated_figures(figures: Figures, gate: Gate) -> Figures:
    """A group's figures as they may be shown. One with a small cell shows its size alone."""
    hidden = has_small_cell(figures, gate)
    shown = gate.covered(figures, Figures).copy()
    timed = "cell_patients" in figures
    shown.pop("cell_patients", None)
    for key in MEASURES:
        shown[key] = gate.figure(figures[key]) if key in figures and not hidden else None
    if (cases := figures.get("positive_patients")) is not None:
        shown["positive_patients"] = None if hidden else gate.count(cases)
        share = (
            figures.get("positive_episodes", cases),
            figures.get("episodes", figures["patients"]),
        )
        shown["mean_observed"] = None if hidden else gate.share(*share)
    if timed:
        for name in CONCORDANCE:
            shown[name] = gate.figure(figures[name]) if name in figures and not hidden else None
        risk = None if hidden else figures["mean_observed"]
        shown["mean_observed"] = risk and gated_risk(risk, figures["patients"], gate)
    return shown


def gated(measured: Performance, gate: Gate) -> Performance:
    """A few patients fill a bin each, so even the number of hidden rows would count them."""
    large = (each for each in measured["calibration"] if not gate.hides(each["patients"]))
    bins = [gated_figures(figures, gate) for figures in large]
    groups = [] if gate.hides(measured["overall"]["patients"]) else measured["groups"]
    shown: Performance = {
        "overall": gated_figures(measured["overall"], gate),
        "calibration": [
            Figures(
                patients=each["patients"],
                positive_patients=each.get("positive_patients"),
                mean_predicted=each["mean_predicted"],
                mean_observed=each["mean_observed"],
            )
            for each in bins
        ],
        "groups": [gated_figures(figures, gate) for figures in groups],
    }
    if "curves" in measured:
        shown["curves"] = gated_curves(measured["curves"], gate)
    return shown
