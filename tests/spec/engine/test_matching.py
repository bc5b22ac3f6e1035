"""Hand-worked answers. Days are numbers, and all patients are observed on days 0 to 999."""

import polars as pl

from phenotype_lib.criteria import Between, Count, Events, Exit, Group, Index, OneOf, Window, within
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.episodes import entries, merged, with_exits
from phenotype_lib.engine.matching import Matcher
from phenotype_lib.engine.records import Records, Spans

CODES = ["x:egfr", "x:drug", "x:stay", "x:dx"]
EGFR, DRUG, STAY, DX = (Events((code,)) for code in CODES)


def matcher(*rows):
    """Each row has a patient, a code, a day and a dict of further columns."""
    events = pl.DataFrame(
        [
            {"patient": patient, "code_id": CODES.index(f"x:{code}"), "date": day, "count": 1}
            | more
            for patient, code, day, more in rows
        ]
    ).with_columns(pl.selectors.by_name("date", "end", require_all=False).cast(pl.Date))
    unknown = pl.lit(None, pl.Date)
    patients = events.select(pl.col("patient").unique().sort())
    periods = patients.with_columns(start=pl.lit(0).cast(pl.Date), end=pl.lit(999).cast(pl.Date))
    patients = patients.with_columns(birth_date=unknown, death_date=unknown, sex=pl.lit("F"))
    codes = pl.DataFrame({"code": CODES}).with_row_index("code_id")
    return Matcher(Records(events, patients, periods), CodeIds(codes))


def holds(matcher, criterion, day=999):
    patients = matcher.records.patients["patient"]
    days = pl.Series([day] * len(patients), dtype=pl.Int32).cast(pl.Date)
    return patients.filter(matcher.holds(criterion, Spans.of(patients, days, days))).to_list()


def spans(found):
    return list(zip(found.patient.tolist(), found.start.tolist(), found.end.tolist(), strict=True))


def test_two_low_values_at_least_90_days_apart():
    results = [(1, 0, 50), (1, 90, 59), (2, 0, 50), (2, 89, 50), (3, 0, 50), (3, 200, 60)]
    data = matcher(*((patient, "egfr", day, {"value": value}) for patient, day, value in results))
    low = Events(EGFR.codes, where=(Between("value", below=60),))
    again = Count(Events(low.codes, where=low.where, having=(Count(low, days=(90, None)),)))
    assert holds(data, again) == [1]
    assert holds(data, within(again, (None, 0)), day=90) == [1]
    assert holds(data, within(again, (None, 0)), day=89) == []


def test_a_diagnosis_during_a_stay_and_one_of_the_same_visit():
    data = matcher(
        (1, "stay", 10, {"end": 15, "visit": 1, "visit_type": "inpatient"}),
        (1, "dx", 15, {"visit": 2}),
        (2, "stay", 10, {"end": 15, "visit": 3, "visit_type": "inpatient"}),
        (2, "dx", 16, {"visit": 3}),
    )
    inpatient = (OneOf("visit_type", ("inpatient",)),)
    during = Count(DX, days=(0, None), windows=(Window((None, 0), anchor="end"),))
    for tie, patients in ((during, [1]), (Count(DX, same_visit=True), [2])):
        assert holds(data, Count(Events(STAY.codes, where=inpatient, having=(tie,)))) == patients


def test_at_least_two_of_three():
    data = matcher((1, "dx", 1, {}), (1, "drug", 2, {}), (2, "dx", 1, {}), (2, "dx", 2, {}))
    assert holds(data, Group((Count(DX), Count(DRUG), Count(EGFR)), least=2)) == [1]
    assert holds(data, Count(DX, 2)) == [2]


def test_episodes_of_continuous_exposure_end_at_a_censoring_event():
    fills = [(1, "drug", day, {"supply": 30}) for day in (0, 40, 300)]
    data = matcher(*fills, (1, "dx", 310, {}))
    starts = entries(data, Index("all", Count(DRUG)))
    ended = with_exits(data, starts, Exit("exposure", exposure=(DRUG,), gap=11, censor=(DX,)))
    assert spans(ended) == [(1, 0, 69), (1, 40, 69), (1, 300, 310)]
    assert [part.tolist() for part in merged(ended, 0)] == [[0, 2], [69, 310]]
    assert entries(data, Index("all", Count(DRUG), washout=40)).start.tolist() == [0, 300]
    assert entries(data, Index("first", Count(DRUG, 2))).start.tolist() == [40]
