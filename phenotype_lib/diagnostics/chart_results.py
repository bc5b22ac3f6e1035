"""A chart review's counts as they are kept with the definition, and the figures shown of them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import EXACT, ROUNDING, Gate
from phenotype_lib.diagnostics.chart_sampling import ChartSample, Stratum
from phenotype_lib.diagnostics.intervals import Interval, interval, kappa, undefined
from phenotype_lib.diagnostics.stratified import FOUND, Array, accuracy, exact_limits
from phenotype_lib.models.metrics import wilson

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


class _YesAndNo(TypedDict):
    confirmed_patients: Counted
    refuted_patients: Counted


class JudgedStratum(Stratum, _YesAndNo):
    pass


class StoredReview(ChartSample, _YesAndNo):
    """Its `strata` are `JudgedStratum`s."""

    unsure_patients: Counted
    unread_patients: Counted
    agreement: NotRequired[list[list[Counted]]]
    """The first reviewers' `VERDICTS` against the second's."""


class ReviewResult(StoredReview, ChartReview):
    pass


def tally(
    sample: ChartSample,
    verdicts: Sequence[tuple[int, str]],
    repeats: Sequence[tuple[str, str]] = (),
) -> StoredReview:
    """What is kept of each chart's stratum and verdict, and of two reviewers' verdicts on one."""
    counts, pairs = Counter(said for _, said in verdicts), Counter(repeats)
    review: StoredReview = {
        **sample,
        "confirmed_patients": counts["yes"],
        "refuted_patients": counts["no"],
        "unsure_patients": counts["unsure"],
        "unread_patients": sample["drawn_patients"] - len(verdicts),
    }
    if "strata" in sample:
        cells = Counter(verdicts)
        judged: list[JudgedStratum] = [
            {**each, "confirmed_patients": cells[n, "yes"], "refuted_patients": cells[n, "no"]}
            for n, each in enumerate(sample["strata"])
        ]
        review["strata"] = [*judged]
    if repeats:
        review["agreement"] = [[pairs[first, second] for second in VERDICTS] for first in VERDICTS]
    return review


def exactly(review: library.Attachment) -> ReviewResult:
    return cast(ReviewResult, {**review.content, **shown(review, EXACT)})


def shown(review: library.Attachment, gate: Gate) -> ChartReview:
    """Estimates come from the gated counts, or they would give the exact ones away. Each interval
    holds that of any counts that are shown alike."""
    counts = cast(StoredReview, review.content)
    strata = cast(list[JudgedStratum], counts.get("strata"))
    yes, no = _verdicts(strata[FOUND] if strata else counts)
    found, ppv = gate.count(yes + no), gate.share(yes, yes + no)
    ends, least = None, None
    if ppv is not None:
        cases, others = gate.span(yes), gate.span(no)
        worst, best = (
            exact_limits(right, right + wrong)[1:] if strata else wilson(right, right + wrong)
            for right, wrong in zip(cases, others[::-1], strict=True)
        )
        ends = gate.interval(float(worst[0]), float(best[1]))
    if found and gate.hides(no) and not gate.hides(yes):
        # A good definition has few errors. This says only that their count is hidden.
        fewest = max(found - ROUNDING // 2, gate.minimum)
        least = math.floor(100 * (1 - (gate.minimum - 1) / fewest)) / 100
    judged = sum(_verdicts(counts))
    figures: ChartReview = {
        "date": review.at[:10],
        "judged_patients": gate.count(judged),
        "undecided_patients": gate.count(counts["drawn_patients"] - judged),
        "ppv": gate.figure(ppv),
        "interval": ends,
        "ppv_at_least": least,
    }
    if strata:
        figures["sensitivity"], figures["specificity"], figures["npv"] = _weighed(strata, gate)
    if table := counts.get("agreement"):
        figures["repeated_patients"] = gate.count(sum(map(sum, table)))
        figures["kappa"] = _kappa(table, gate)
    return figures


def _verdicts(counts: _YesAndNo) -> tuple[int, int]:
    return counts["confirmed_patients"], counts["refuted_patients"]


def _possible(counts: Sequence[int], gate: Gate) -> Array:
    """Three rows: each count's least, as it is shown (or else 0), and its most."""
    least, most = zip(*map(gate.span, counts), strict=True)
    return np.array([least, [gate.count(count) or 0 for count in counts], most])


def _weighed(strata: Sequence[JudgedStratum], gate: Gate) -> list[Interval]:
    """Sensitivity, specificity and NPV. A hidden count of verdicts leaves them no estimate."""
    yes, no = (_possible(counts, gate) for counts in zip(*map(_verdicts, strata), strict=True))
    sizes = [each["patients"] for each in strata]
    if ((np.array(sizes) > 0) & (yes[0] + no[0] == 0)).any():
        return [undefined() for _ in range(3)]
    is_hidden = (yes[1] < yes[0]) | (no[1] < no[0])
    # The first row is the worst for the definition, and the last the best.
    is_found = np.arange(len(strata)) == FOUND
    yes, no = np.where(is_found, yes, yes[::-1]), np.where(is_found, no[::-1], no)
    as_shown = [gate.count(size) or gate.span(size)[1] for size in sizes]
    weighings = (as_shown, *set(product(*map(gate.span, sizes))))
    found = (accuracy(patients, yes, yes + no) for patients in weighings)
    measures = zip(*((each.sensitivity, each.specificity, each.npv) for each in found), strict=True)
    # Specificity and sensitivity rest on every stratum, and NPV on all but the first.
    unknown = is_hidden.any(), is_hidden.any(), is_hidden[~is_found].any()
    return [
        interval(
            None if hidden or math.isnan(value := float(limits[0].value[1])) else value,
            float(min(each.low[0] for each in limits)),
            float(max(each.high[2] for each in limits)),
            gate,
        )
        for limits, hidden in zip(measures, unknown, strict=True)
    ]


def _kappa(table: Sequence[Sequence[int]], gate: Gate) -> Interval:
    cells = [count for row in table for count in row]
    if any(map(gate.hides, cells)):
        return undefined()
    tables = _possible(cells, gate).reshape(3, len(table), -1)
    agreeing = np.eye(len(table), dtype=bool)
    worst, found, best = map(kappa, np.where(agreeing, tables, tables[::-1]))
    if worst["lower"] is None or best["upper"] is None:
        return undefined()
    return interval(found["estimate"], worst["lower"], best["upper"], gate)
