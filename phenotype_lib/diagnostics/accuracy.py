"""The 2 × 2 table of a definition against true labels, and the comparison of two definitions."""

from itertools import product

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.intervals import Interval, kappa, paired_difference, proportion

Cells = list[int]
"""Exact counts: true positives, false positives, false negatives and true negatives."""


class Measures(TypedDict):
    sensitivity: Interval
    specificity: Interval
    ppv: Interval
    npv: Interval


class Accuracy(Measures):
    true_positives: Counted | None
    false_positives: Counted | None
    false_negatives: Counted | None
    true_negatives: Counted | None


class Agreement(TypedDict):
    only_first: Counted
    only_second: Counted
    """The patients whom one finds and the other does not."""
    kappa: Interval
    difference: Measures
    """The second's less the first's."""


def cells_of(label: pl.Series, found: pl.Series) -> Cells:
    return [int((by & truth).sum()) for by in (found, ~found) for truth in (label, ~label)]


def accuracy(cells: Cells, gate: Gate) -> Accuracy:
    """Every figure comes from the gated cells, and so tells no more than they do."""
    tp, fp, fn, tn = cells
    gate = gate.within(sum(cells))
    return {
        "true_positives": gate.count(tp),
        "false_positives": gate.count(fp),
        "false_negatives": gate.count(fn),
        "true_negatives": gate.count(tn),
        "sensitivity": proportion(tp, fn, gate),
        "specificity": proportion(tn, fp, gate),
        "ppv": proportion(tp, fp, gate),
        "npv": proportion(tn, fn, gate),
    }


def agreement(label: pl.Series, first: pl.Series, second: pl.Series) -> Agreement:
    kind = 4 * label.to_numpy() + 2 * first.to_numpy() + second.to_numpy()
    counts = np.bincount(kind, minlength=8)
    kinds = np.array(list(product((False, True), repeat=3))).T
    found = kinds[1:]
    case = np.broadcast_to(kinds[0], found.shape)
    table = counts.reshape(2, 2, 2).sum(axis=0)
    return {
        "only_first": int(table[1, 0]),
        "only_second": int(table[0, 1]),
        "kappa": kappa(table),
        "difference": {
            "sensitivity": paired_difference(counts, case & found, case),
            "specificity": paired_difference(counts, ~case & ~found, ~case),
            "ppv": paired_difference(counts, case & found, found),
            "npv": paired_difference(counts, ~case & ~found, ~found),
        },
    }
