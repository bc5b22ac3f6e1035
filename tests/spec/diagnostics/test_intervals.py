"""Against closed forms, statsmodels and simulation."""

import math
from itertools import product

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.accuracy import accuracy, agreement
from phenotype_lib.diagnostics.chart_results import shown, tally
from phenotype_lib.diagnostics.intervals import kappa, proportion, undefined
from phenotype_lib.library import Attachment

KINDS = np.array(list(product((False, True), repeat=3)))


def compared(counts):
    """Counts of label × first × second."""
    return agreement(*map(pl.Series, np.repeat(KINDS, counts, axis=0).T))


@pytest.mark.parametrize(("right", "wrong"), [(131, 535), (0, 7), (12, 0), (1, 1), (10**6, 3)])
def test_a_share_has_wilsons_interval(right, wrong):
    ends = proportion_confint(right, right + wrong, method="wilson")
    assert list(proportion(right, wrong).values()) == pytest.approx(
        [right / (right + wrong), *ends]
    )


@pytest.mark.parametrize(
    "table", [[[20, 5], [10, 15]], [[900, 2], [70, 28]], [[9, 1, 0], [3, 8, 2], [1, 4, 12]]]
)
def test_kappa_is_that_of_statsmodels(table):
    other = cohens_kappa(np.array(table))
    assert list(kappa(table).values()) == pytest.approx(
        [other.kappa, other.kappa_low, other.kappa_upp]
    )


def test_what_has_no_denominator_is_undefined():
    assert proportion(0, 0) == kappa([[9, 0], [0, 0]]) == kappa([[0, 0], [0, 0]]) == undefined()
    assert compared([5, 1, 0, 0, 2, 3, 0, 0])["difference"]["ppv"] == undefined()


def test_a_difference_in_sensitivity_has_agresti_and_mins_interval():
    gained, lost, cases = 17 + 0.5, 4 + 0.5, 60 + 2
    centre = (gained - lost) / cases
    half = 1.959964 * math.sqrt(gained + lost - (gained - lost) ** 2 / cases) / cases
    found = compared([100, 9, 2, 3, 10, 17, 4, 29])
    assert list(found["difference"]["sensitivity"].values()) == pytest.approx(
        [13 / 60, centre - half, centre + half]
    )
    assert (found["only_first"], found["only_second"]) == (6, 26)


def test_paired_intervals_cover():
    chances = np.array([0.62, 0.06, 0.01, 0.01, 0.1, 0.1, 0.02, 0.08])
    truth = {
        "sensitivity": 0.08 / 0.3,
        "specificity": -0.05 / 0.7,
        "ppv": 0.18 / 0.25 - 0.1 / 0.12,
        "npv": 0.63 / 0.75 - 0.68 / 0.88,
    }
    draws = np.random.default_rng(0).multinomial(200, chances, 1000)
    found = [compared(counts)["difference"] for counts in draws]
    for key, true in truth.items():
        assert 0.93 <= np.mean([f[key]["lower"] <= true <= f[key]["upper"] for f in found]) <= 0.98


@pytest.mark.parametrize("place", range(4))
def test_gated_figures_are_the_same_for_every_small_cell_and_hold_the_truth(place):
    tables = [[*[103, 48, 31][:place], few, *[103, 48, 31][place:]] for few in range(1, 11)]
    first = accuracy(tables[0], Gate())
    for cells in tables:
        assert accuracy(cells, Gate()) == first
        exact = accuracy(cells, Gate(1))
        for key in ("sensitivity", "specificity", "ppv", "npv"):
            assert first[key]["lower"] <= exact[key]["estimate"] <= first[key]["upper"]


def assert_holds(gated, exact):
    assert gated["lower"] <= exact["lower"] and exact["upper"] <= gated["upper"]


@pytest.mark.parametrize("minimum", [3, 10, 11, 26])
def test_a_span_is_all_counts_that_are_shown_alike(minimum):
    gate = Gate(minimum)
    for count in range(60):
        alike = [other for other in range(80) if gate.count(other) == gate.count(count)]
        assert gate.span(count) == (alike[0], alike[-1])


@pytest.mark.parametrize("errors", [11, 14, 24, 25])
def test_a_published_interval_allows_for_the_rounding(errors):
    """Shown as 200 and 20, 204 of 215 once had an interval that ended below it."""
    gated, exact = (accuracy([204, errors, errors, 96], gate) for gate in (Gate(), Gate(1)))
    for key in ("sensitivity", "specificity", "ppv", "npv"):
        assert_holds(gated[key], exact[key])

    said = {0: (204, errors), 1: (errors, 55), 2: (0, 84)}
    verdicts = [(n, v) for n, (yes, no) in said.items() for v in ["yes"] * yes + ["no"] * no]
    repeats = [("yes", "yes")] * 84 + [("no", "no")] * 54 + [("yes", "no")] * errors
    strata = [{"patients": patients} for patients in (234, 405, 3004)]
    for sample in ({}, {"strata": strata}):
        stored = tally(sample | {"drawn_patients": len(verdicts)}, verdicts, repeats)
        review = Attachment("chart_review", stored, "ann", "2026-01-01")
        gated, exact = shown(review, Gate()), shown(review, Gate(1))
        assert gated["interval"][0] <= exact["interval"][0]
        assert gated["interval"][1] >= exact["interval"][1]
        for key in ["kappa"] + ["sensitivity", "specificity", "npv"] * bool(sample):
            assert_holds(gated[key], exact[key])
