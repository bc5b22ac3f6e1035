"""95% intervals for shares, for their paired differences and for agreement."""

import math

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import TypedDict

from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.models.metrics import Z95, wilson


class Interval(TypedDict):
    """What is undefined or hidden is None."""

    estimate: float | None
    lower: float | None
    upper: float | None


def undefined() -> Interval:
    return {"estimate": None, "lower": None, "upper": None}


def interval(estimate: float | None, lower: float, upper: float, gate: Gate) -> Interval:
    lower, upper = gate.interval(lower, upper)
    return {"estimate": gate.figure(estimate), "lower": lower, "upper": upper}


def proportion(right: int, wrong: int, gate: Gate = EXACT) -> Interval:
    """`right / (right + wrong)` with Wilson's interval, as far as the gate shows the two counts.

    The interval holds that of any counts that are shown alike. A hidden count leaves no estimate.
    """
    top, rest = gate.count(right), gate.count(wrong)
    if not (top or rest):
        return undefined()
    (least, most), (fewest_wrong, most_wrong) = gate.span(right), gate.span(wrong)
    lower = wilson(least, least + most_wrong)[0] if least else 0.0
    upper = wilson(most, most + fewest_wrong)[1] if fewest_wrong else 1.0
    return interval(None if top is None or rest is None else top / (top + rest), lower, upper, gate)


def paired_difference(counts: ArrayLike, parts: ArrayLike, wholes: ArrayLike) -> Interval:
    """A second share less a first, where both are of the same patients.

    `counts` are the patients of each kind. `parts` and `wholes` have a row for each share, which
    flags the kinds in its numerator and its denominator. The interval is the delta method's with
    half a patient added to each kind: for a common denominator, that of Agresti and Min.
    """
    seen, part, whole = (np.asarray(each, float) for each in (counts, parts, wholes))
    if not (whole @ seen).all():
        return undefined()
    estimate = float(np.diff(part @ seen / (whole @ seen))[0])
    padded = seen + 0.5
    shares = part @ padded / (whole @ padded)
    first, second = (part - shares[:, None] * whole) / (whole @ padded)[:, None]
    error = math.sqrt(padded @ (second - first) ** 2)
    return _around(estimate, float(shares[1] - shares[0]), error)


def kappa(table: ArrayLike) -> Interval:
    """Cohen's, of a square table of two raters' counts, with Fleiss, Cohen and Everitt's error."""
    counts = np.asarray(table, float)
    total = counts.sum()
    if counts.diagonal().max() == total:
        return undefined()
    shares = counts / total
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    chance = rows @ columns
    estimate = float((shares.trace() - chance) / (1 - chance))
    influence = np.eye(len(rows)) - (columns[:, None] + rows) * (1 - estimate)
    variance = (shares * (influence - (shares * influence).sum()) ** 2).sum()
    return _around(estimate, estimate, math.sqrt(variance / total) / float(1 - chance))


def _around(estimate: float, centre: float, error: float) -> Interval:
    return {
        "estimate": estimate,
        "lower": max(min(centre - Z95 * error, estimate), -1.0),
        "upper": min(max(centre + Z95 * error, estimate), 1.0),
    }
