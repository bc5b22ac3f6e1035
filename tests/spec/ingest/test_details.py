"""What a table says of an event beyond its code and day."""

from datetime import date

import polars as pl
import pytest

from phenotype_lib.scoring.request_events import RequestEvents
from phenotype_lib.tables import typed
from tests.support.events import event_table, stored_details

LABS = """
    patient_id | date       | code  | value | unit  | range_high | visit_id | visit_type
    ann        | 2020-02-01 | lab:a | 7.5   | mg/dL | 5.5        | v1       | Inpatient
    ann        | 2020-02-02 | lab:a | <5    | mg/dL | 5.5        | v1       | ED
    ann        | 2020-02-03 | lab:a | POS   |       |            | 12       | hospice
    ann        | 2020-02-04 | lab:a | NULL  | NULL  | NA         | 012      |
"""


def readings(values, day="2020-02-01"):
    rows = pl.DataFrame({"value": [str(value) for value in values]})
    return rows.with_columns(patient_id=pl.lit("ann"), date=pl.lit(day), code=pl.lit("lab:a"))


def test_values_and_visits(load):
    assert load(LABS)["rejected"] == 0
    assert stored_details(load.dataset, "value", "result", "unit", "high", "visit_type") == [
        (7.5, None, "mg/dL", 5.5, "Visit:IP"),
        (None, "<5", "mg/dL", 5.5, "Visit:ER"),
        (None, "POS", None, None, "hospice"),
        (None, None, None, None, None),
    ]
    first, second, third, fourth = stored_details(load.dataset, "visit")
    assert first == second
    assert len({second, third, fourth}) == 3


def test_an_unreadable_cell_is_named_and_keeps_its_row(load):
    report = load("""
        patient_id | date       | code | end_date   | days_supply | position | ward
        ann        | 2020-02-01 | rx:a | 2020-03-01 | 30.0        | primary  | 4
        ann        | 2020-02-02 | rx:a | 9999-12-31 | a month     | 2        | 4
    """)
    assert stored_details(load.dataset, "end", "supply", "position") == [
        (date(2020, 3, 1), 30, 1),
        (None, None, 2),
    ]
    unread, unreadable = report["notes"]
    assert unread == "Columns of events.csv not read: ward."
    assert "days_supply that cannot be read" in unreadable


def test_the_whole_column_decides_what_a_comma_means(load, monkeypatch):
    monkeypatch.setattr(typed, "PIECE_ROWS", 1)
    event_table(readings(["1,200", "1.300", "7,5"])).write_parquet(load.folder / "labs.parquet")
    load.path(load.folder / "labs.parquet")
    assert sorted(stored_details(load.dataset, "value")) == [(1.2,), (7.5,), (1300.0,)]


@pytest.mark.parametrize("values", [["1,200", "7"], ["7,5", "7.5"]])
def test_a_comma_that_could_be_either_is_refused(load, values):
    assert "decimals or thousands" in load.refused(readings(values))


def test_each_column_has_its_own_decimal_mark(load):
    load(readings(["7.5"]).with_columns(range_high=pl.lit("5,5"), days_supply=pl.lit("1,200")))
    assert stored_details(load.dataset, "value", "high", "supply") == [(7.5, 5.5, 1200)]


def test_another_value_is_no_repeat(load):
    load(readings(range(60)))
    assert load(readings(range(60, 120)), "later.csv", append=True)["repeated_events"] == 0
    assert "repeats 60 events" in load.refused(readings(range(60, 0, -1)), "x.csv", append=True)


def test_an_extract_that_gains_values_still_repeats(load):
    load(readings(range(60)).drop("value"))
    assert load.dataset.columns == set()
    assert "repeats 60 events" in load.refused(readings(range(60)), "again.csv", append=True)


def test_a_keyed_row_corrects_its_value(load):
    load(readings([1, 2]).with_columns(row_id=pl.Series([8, 9])), key="row_id")
    load(readings([3]).with_columns(row_id=9), "fix.csv", append=True)
    assert sorted(stored_details(load.dataset, "order", "value")) == [(8, 1.0), (9, 3.0)]


def test_segments_with_and_without_values_are_joined(load):
    for day in range(1, 11):
        rows = readings([day], f"2020-02-{day:02}")
        load(rows if day % 2 else rows.drop("value"), f"{day}.csv", append=day > 1)
    expected = [(day if day % 2 else None,) for day in range(1, 11)]
    assert stored_details(load.dataset, "value") == expected


def test_a_scoring_request_is_read_as_a_file_is(load):
    load(LABS)
    details = ("value", "result", "unit", "high", "visit", "visit_type")
    request = RequestEvents.of(event_table(LABS), None, load.workspace)
    assert request.events.sort("date").select(details).rows() == stored_details(
        load.dataset, *details
    )
    assert "high" in request.columns
