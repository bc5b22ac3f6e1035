"""A dataset's first and last day."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.events import make_dataset

FIRST, LAST = date(2011, 1, 1), date(2012, 12, 31)
YEARS = [FIRST + timedelta(n) for n in range(731)]


def events(days, each=1):
    rows = [(f"p{n}", str(day), "dx:a") for day in days for n in range(each)]
    return pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")


def ends(dataset):
    return dataset.data_start, dataset.data_end


@pytest.mark.parametrize("after", [[364], [10], range(20, 400, 9), [-800, -3000, 9000]])
@pytest.mark.parametrize("days", [YEARS, [d for d in YEARS if d.weekday() not in (2, 3)]])
def test_stray_dates_move_no_end(load, after, days):
    strays = events(LAST + timedelta(n + 10) for n in after)
    report = load(pl.concat([events(days, 4), strays]))
    assert ends(load.dataset) == (FIRST, LAST)
    assert report["outside_period_events"] == strays.height
    assert "--data-end" in report["notes"][0]


@pytest.mark.parametrize("declared", [{}, {"data_end": LAST}])
@pytest.mark.parametrize("after", [1, 364])
def test_an_append_moves_the_end_only_with_real_volume(load, declared, after):
    load(events(YEARS[-100:], 80), **declared)
    stray = events([LAST + timedelta(after)]).with_columns(code=pl.lit("dx:b"))
    load(stray, "1.csv", append=True)
    assert load.dataset.data_end == LAST
    load(events([LAST + timedelta(1)], 80), "2.csv", append=True)
    assert load.dataset.data_end == LAST + timedelta(1)


@pytest.mark.parametrize("seed", range(3))
def test_dates_that_were_shifted_by_years_all_count(load, seed):
    starts = np.random.default_rng(seed).integers(0, 36500, 100)
    days = [date(2100, 1, 1) + timedelta(int(start) + n) for start in starts for n in range(7)]
    load(events(days, 3))
    assert ends(load.dataset) == (min(days), max(days))


@pytest.mark.parametrize(
    ("most", "one", "end"),
    [
        ("2013-03-31", "2013-03-31", date(2013, 3, 31)),
        ("2012-06-30", "2012-06-30", date(2012, 6, 30)),
        ("2012-12-31", "2013-12-30", LAST),
        ("2012-06-30", None, LAST),
        ("2099-12-31", "2099-12-31", LAST),
    ],
)
def test_observation_periods_give_the_ends(workspace, most, one, end):
    rows = [(f"p{n}", "2010-06-01", most if n else one) for n in range(40)]
    periods = pl.DataFrame(rows, ["patient_id", "start", "end"], orient="row")
    stored = pl.concat([events(YEARS, 2), events([date(1999, 1, 1)], 3)])
    assert ends(make_dataset(workspace, stored, observation=periods)) == (date(2010, 6, 1), end)
