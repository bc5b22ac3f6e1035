"""The statistics of a stratified chart review."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from phenotype_lib.diagnostics.stratified import (
    Expected,
    accuracy,
    allocate,
    expected_margin,
    margin_of,
    mid_p_limits,
)
from tests.support.chart_simulation import Setting


def test_the_strata_are_weighed_back():
    # 80 cases are found, and 50 and 7 missed. 20, 150 and 693 patients are no cases.
    found = accuracy([100, 200, 700], [40, 10, 1], [50, 40, 100])
    assert [each.value for each in found] == pytest.approx([80 / 137, 843 / 863, 0.8, 843 / 900])
    assert found.ppv[1:] == pytest.approx(binomtest(40, 50).proportion_ci())


def test_mid_p_limits_leave_their_tails():
    _, low, high = mid_p_limits([3], [20])
    assert binom.sf(3, 20, low) + binom.pmf(3, 20, low) / 2 == pytest.approx(0.025)
    assert binom.cdf(2, 20, high) + binom.pmf(3, 20, high) / 2 == pytest.approx(0.025)


def test_a_stratum_without_a_case_may_still_hold_some():
    value, low, high = accuracy([100, 0, 1000], [10**6, 0, 0], [10**6, 0, 100]).sensitivity
    assert (value, high) == (1, 1)
    assert low == pytest.approx(100 / (100 + 1000 * (1 - 0.05 ** (1 / 100))), rel=1e-4)


@pytest.mark.parametrize("near", [0.1, 0.8, 0.95])
@pytest.mark.parametrize("sensitivity", [0.3, 0.7, 0.95])
def test_the_intervals_cover_the_truth(sensitivity, near):
    for size in (60, 600):
        assert min(Setting(sensitivity, near=near).coverage(size, 2000)) >= 0.93


def test_it_needs_under_half_the_charts_of_a_random_sample():
    setting = Setting()
    charts = setting.random_charts_needed(0.1, 500)
    assert charts == pytest.approx(1.96**2 * 0.7 * 0.3 / 0.1**2 / 0.05, rel=0.06)
    assert margin_of(setting.reviews(charts // 2, 500).sensitivity) < 0.1


def test_a_plan_foretells_the_width():
    setting = Setting(near=Expected.near)
    seen = margin_of(setting.reviews(700, 2000).sensitivity)
    assert expected_margin(setting.strata()[0], 700, Expected()) == pytest.approx(seen, rel=0.06)


def test_every_chart_is_allocated_and_no_stratum_is_overdrawn_or_left_out():
    random = np.random.default_rng(0)
    for _ in range(200):
        patients, size = random.integers([1, 0, 0], [50, 50, 500]), random.integers(3, 400)
        charts = allocate(patients, size, Expected())
        assert charts.sum() == min(size, patients.sum())
        assert ((np.minimum(patients, 1) <= charts) & (charts <= patients)).all()
