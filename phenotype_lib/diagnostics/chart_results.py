"""A chart review's counts as they are kept with the definition, and the figures shown of them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.hashing import Json
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import EXACT, ROUNDING, Gate
from phenotype_lib.diagnostics.chart_sampling import ChartSample
from phenotype_lib.diagnostics.intervals import Interval, kappa, undefined
from phenotype_lib.diagnostics.stratified import FOUND, Array, Limits, accuracy, exact_limits
from phenotype_lib.models.metrics import wilson
from phenotype_lib.models.performance import coarse, coarse_interval

REVIEW = "chart_review"
VERDICTS = ("yes", "no", "unsure")


class ChartReview(TypedDict):
    date: str
    judged_patients: Counted | None
    undecided_patients: Counted | None
    ppv: float | None
    interval: list[float] | None
    ppv_at_least: float | None
    """Where the PPV is hidden because there were few errors."""
    sensitivity: NotRequired[Interval]
    specificity: NotRequired[Interval]
    npv: NotRequired[Interval]
    repeated_patients: NotRequired[Counted | None]
    kappa: NotRequired[Interval]


class Verdicts(ChartSample, ChartReview):
    confirmed_patients: Counted
    refuted_patients: Counted
    unsure_patients: Counted
    unread_patients: Counted


def counted(
    sample: ChartSample,
    verdicts: Sequence[tuple[int, str]],
    repeats: Sequence[tuple[str, str]] = (),
) -> Json:
    """What is kept of each chart's stratum and verdict, and of two reviewers' verdicts on one."""
    counts, pairs = Counter(said for _, said in verdicts), Counter(repeats)
    review: Json = {
        **sample,
        "confirmed_patients": counts["yes"],
        "refuted_patients": counts["no"],
        "unsure_patients": counts["unsure"],
        "unread_patients": sample["drawn_patients"] - len(verdicts),
    }
    if "strata" in sample:
        cells = Counter(verdicts)
        review["strata"] = [
            {**each, "confirmed_patients": cells[n, "yes"], "refuted_patients": cells[n, "no"]}
            for n, each in enumerate(sample["strata"])
        ]
    if repeats:
        review["agreement"] = [[pairs[first, second] for second in VERDICTS] for first in VERDICTS]
    return review


def exactly(review: library.Attachment) -> Verdicts:
    return cast(Verdicts, {**review.content, **shown(review, EXACT)})


def shown(review: library.Attachment, gate: Gate) -> ChartReview:
    """Every figure comes from the gated counts, or it would give the exact ones away."""
    counts = review.content
    strata = counts.get("strata")
    yes, no = _verdicts(strata[FOUND] if strata else counts)
    found, ppv = gate.count(yes + no), gate.share(yes, yes + no)
    interval, least = None, None
    if found and ppv is not None:
        ends = exact_limits(ppv * found, found)[1:] if strata else wilson(ppv * found, found)
        interval = coarse_interval(float(ends[0]), float(ends[1]), gate)
    if found and gate.hides(no) and not gate.hides(yes):
        # A good definition has few errors. This says only that their count is hidden.
        fewest = max(found - ROUNDING // 2, gate.minimum)
        least = math.floor(100 * (1 - (gate.minimum - 1) / fewest)) / 100
    judged = sum(_verdicts(counts))
    figures: ChartReview = {
        "date": review.at[:10],
        "judged_patients": gate.count(judged),
        "undecided_patients": gate.count(counts["drawn_patients"] - judged),
        "ppv": coarse(ppv, gate),
        "interval": interval,
        "ppv_at_least": least,
    }
    if strata:
        figures["sensitivity"], figures["specificity"], figures["npv"] = _weighed(strata, gate)
    if table := counts.get("agreement"):
        figures["repeated_patients"] = gate.count(sum(map(sum, table)))
        figures["kappa"] = _kappa(table, gate)
    return figures


def _verdicts(counts: Json) -> tuple[int, int]:
    return counts["confirmed_patients"], counts["refuted_patients"]


def _span(counts: Sequence[int], gate: Gate) -> Array:
    """Each count's least and most, as far as the gate tells."""
    spans = [(1, gate.minimum - 1) if gate.hides(n) else [gate.count(n)] * 2 for n in counts]
    return np.array(spans).T


def _weighed(strata: Sequence[Json], gate: Gate) -> list[Interval]:
    """A hidden count leaves no estimate, and an interval that holds whatever that count is."""
    yes, no = (_span(counts, gate) for counts in zip(*map(_verdicts, strata), strict=True))
    patients = _span([each["patients"] for each in strata], gate)[1]
    if ((patients > 0) & (yes[0] + no[0] == 0)).any():
        return [undefined() for _ in range(3)]
    # The first row is the worst for the definition, and the second the best.
    is_found = np.arange(len(strata)) == FOUND
    yes, no = np.where(is_found, yes, yes[::-1]), np.where(is_found, no[::-1], no)
    found = accuracy(patients, yes, yes + no)
    return [_interval(each, gate) for each in (found.sensitivity, found.specificity, found.npv)]


def _interval(limits: Limits, gate: Gate) -> Interval:
    worst, best = limits.value.tolist()
    lower, upper = coarse_interval(float(limits.low.min()), float(limits.high.max()), gate)
    estimate = coarse(worst, gate) if worst == best else None
    return {"estimate": estimate, "lower": lower, "upper": upper}


def _kappa(table: Sequence[Sequence[int]], gate: Gate) -> Interval:
    if any(gate.hides(count) for row in table for count in row):
        return undefined()
    found = kappa([[gate.count(count) or 0 for count in row] for row in table])
    if found["lower"] is None or found["upper"] is None:
        return found
    lower, upper = coarse_interval(found["lower"], found["upper"], gate)
    return {"estimate": coarse(found["estimate"], gate), "lower": lower, "upper": upper}
