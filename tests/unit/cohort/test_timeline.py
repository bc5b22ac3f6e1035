"""The paths that only large or mixed inputs take."""

import numpy as np
import polars as pl
import pytest

from phenotype_lib.engine.timeline import Timeline
from tests.support.cohorts import contents, make_cohort
from tests.support.events import make_dataset


@pytest.mark.parametrize("days", [(None, None), (-30, -1), (5, None), (None, 0), (3, 2)])
@pytest.mark.parametrize("chunk", [500, 10_000])
def test_events_in_chunks_and_of_other_shards_equal_a_join(days, chunk):
    random = np.random.default_rng(0)
    schema = {"patient": pl.UInt32, "code_id": pl.UInt32, "date": pl.Date, "count": pl.UInt32}
    limits = [(0, 400), (0, 9), (-60, 60), (1, 3)]
    events = pl.concat(
        pl.DataFrame([random.integers(*ends, chunk) for ends in limits], list(schema)).cast(schema)
        for _ in range(3)
    )
    patients = pl.Series("patient", [None, *random.permutation(range(5, 300, 8))], pl.UInt32)
    index = pl.Series("index_date", random.integers(-20, 20, len(patients))).cast(pl.Date)
    members = pl.DataFrame([patients, index])
    day = (pl.col("date") - pl.col("index_date")).dt.total_days()
    expected = (
        events.join(members.with_row_index("row"), on="patient", maintain_order="left")
        .filter(
            day.is_between(
                *(wide if end is None else end for end, wide in zip(days, (-99, 99), strict=True))
            )
        )
        .select("row", "code_id", day, "count")
    )
    found = Timeline.of(events, members, days)
    assert list(zip(found.row, found.code, found.day, found.count, strict=True)) == expected.rows()


def test_a_long_list_of_codes_over_several_segments(workspace):
    def load(patients, **options):
        rows = {"patient_id": list(map(str, patients)), "code": [f"x:{n}" for n in patients]}
        make_dataset(workspace, pl.DataFrame(rows), **options)

    load(range(100))
    load(range(90, 120), append=True)
    listed = [n for n in range(120) if n % 3]
    cohort = make_cohort(workspace, include=[{"codes": [f"x:{n}" for n in listed]}])
    assert contents(cohort) == {
        str(n): (None, None, {f"x:{n}": 1 + (90 <= n < 100)}) for n in listed
    }


def test_a_count_of_zero_is_no_event(workspace):
    make_dataset(workspace, "patient_id | code | count \n a | x:1 | 0 \n a | x:2 | 1")
    assert contents(make_cohort(workspace)) == {"a": (None, None, {"x:2": 1})}


def test_an_event_belongs_to_each_member_in_whose_window_it_lies():
    def dated(**columns):
        return pl.DataFrame(columns, dict.fromkeys(columns, pl.UInt32)).with_columns(
            pl.selectors.ends_with("date").cast(pl.Date)
        )

    events = dated(patient=[4, 4, 8], code_id=[1, 2, 2], date=[10, 19, 10], count=[1, 3, 1])
    members = dated(patient=[4, 8, 4], index_date=[20, 20, 12])
    seen = Timeline.of(events, members, (-10, 0))
    found = zip(seen.row, seen.code, seen.day, seen.count, strict=True)
    assert sorted(found) == [(0, 1, -10, 1), (0, 2, -1, 3), (1, 2, -10, 1), (2, 1, -2, 1)]
