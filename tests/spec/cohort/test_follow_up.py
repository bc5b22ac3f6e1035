"""Days of follow-up and what ends them, worked by hand. Every index is on 1 June 2020."""

import datetime

import polars as pl
import pytest

from phenotype_lib.cohort.export import export_cohort, member_table
from phenotype_lib.core.errors import PhenoloopError
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset

INDEX = {"index": {"first": ["x:drug"]}, "prior_observation": 0}
BAD = {"codes": ["x:bad"], "days": [1, 30]}
TIMED = {"type": "time_to_event"}
# The days of the outcome's code, of death and of leaving; and what the outcome BAD makes of them.
LIVES = {
    "well": ([], None, 100, (30, 0)),
    "first day": ([1], None, 100, (1, 1)),
    "thrice": ([5, 9, 12], None, 100, (5, 1)),
    "last day": ([30], None, 100, (30, 1)),
    "late": ([31], None, 100, (30, 0)),
    "prior": ([0, 4], None, 100, None),
    "died": ([], 7, 7, (7, 2)),
    "died at once": ([], 0, 0, (0, 2)),
    "died of it": ([7], 7, 7, (7, 1)),
    "died late": ([], 31, 31, (30, 0)),
    "left": ([20], None, 10, (10, 0)),
    "left and died": ([], 15, 10, (10, 0)),
    "ill and left": ([3], None, 10, (3, 1)),
}
EXPECTED = {name: life[3] for name, life in LIVES.items() if life[3]}


def day(number):
    return None if number is None else str(datetime.date(2020, 6, 1) + datetime.timedelta(number))


@pytest.fixture
def lives(workspace):
    events = [(name, day(0), "x:drug") for name in LIVES] + [("thrice", day(7), "x:test")]
    events += [(name, day(n), "x:bad") for name, life in LIVES.items() for n in life[0]]
    deaths = [(name, day(life[1])) for name, life in LIVES.items()]
    periods = [(name, "2020-01-01", day(life[2])) for name, life in LIVES.items()]
    make_dataset(
        workspace,
        pl.DataFrame(events, ["patient_id", "date", "code"], orient="row"),
        patients=pl.DataFrame(deaths, ["patient_id", "death_date"], orient="row"),
        observation=pl.DataFrame(periods, ["patient_id", "start", "end"], orient="row"),
        data_start="2020-01-01",
        data_end=day(60),
        shards=2,
    )
    return workspace


def followed(workspace, outcome, **keys):
    members = make_cohort(workspace, **INDEX, outcome=outcome, **keys).patients(follow_up=True)
    return {row[0]: row[1:] for row in members["patient_id", "follow_up_days", "event"].rows()}


def test_a_binary_outcome_has_the_follow_up_of_a_time_to_event(lives):
    assert followed(lives, BAD) == followed(lives, BAD | TIMED) == EXPECTED


def test_nobody_lacks_a_label_and_the_export_has_the_times(lives, tmp_path):
    cohort = make_cohort(lives, **INDEX, outcome=BAD | TIMED)
    members = member_table(cohort)
    assert cohort.outcome_kind == "time_to_event"
    assert members["label"].to_list() == [int(event == 1) for event in members["event"]]
    with pytest.raises(PhenoloopError, match="MEDS labels cannot hold a time to event"):
        export_cohort(lives, cohort, tmp_path / "meds", format="meds")


def test_follow_up_ends_with_the_data_or_the_exit(lives):
    endless = followed(lives, BAD | TIMED | {"days": [1, None], "horizon": 30})
    assert (endless["well"], endless["late"], endless["died late"]) == ((60, 0), (31, 1), (31, 2))
    exits = followed(lives, BAD | TIMED, exit={"days": 5})
    assert (exits["well"], exits["thrice"], exits["died"]) == ((5, 0), (5, 1), (5, 0))
    outside = followed(lives, BAD | TIMED | {"follow_up": "data_end"})
    assert (outside["left"], outside["left and died"]) == ((20, 1), (15, 2))


def test_death_as_the_outcome_competes_with_nothing(lives):
    found = followed(lives, {"death": True, "days": [1, 30]} | TIMED)
    assert (found["died"], found["left and died"], found["thrice"]) == ((7, 1), (10, 0), (30, 0))
    assert "died at once" not in found


@pytest.mark.parametrize(
    ("rule", "met"),
    [
        ({"codes": ["x:bad"], "min_count": 2}, 9),
        ({"all": [{"codes": ["x:bad"]}, {"codes": ["x:test"]}]}, 7),
    ],
)
def test_a_rule_happens_on_the_first_day_that_it_is_met(lives, rule, met):
    found = followed(lives, {"rule": rule, "days": [1, 30]} | TIMED)
    assert (found["thrice"], found["first day"]) == ((met, 1), (30, 0))


def from_file(workspace, folder, rows, **keys):
    (folder / "times.csv").write_text(rows)
    outcome = {"table": str(folder / "times.csv"), "horizon": 30} | TIMED | keys
    return make_cohort(workspace, outcome=outcome).patients()


def test_a_file_gives_times(lives, tmp_path):
    rows = "patient_id,futime,how\nwell,12.5,0\nlate,3,1\ndied,7,2\nleft,,\n"
    members = from_file(lives, tmp_path, rows, column="how", time_column="futime")
    found = members.sort("patient_id")["follow_up_days", "event", "label"].rows()
    assert found == [(7, 2, 0), (3, 1, 1), (None, None, None), (12.5, 0, 0)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("well,1,0\nlate,-1,1", "a negative 'time'"),
        ("well,1,3\nlate,1,1", "other than 0, 1 or 2"),
        ("well,1,2\nlate,1,1", "only 1 and 2"),
        ("well,,0\nlate,1,1", "only one of the event and its time"),
        ("well,1,1\nwell,2,1", "a second follow-up time"),
    ],
)
def test_a_bad_file_is_refused(lives, tmp_path, rows, cause):
    with pytest.raises(PhenoloopError, match=cause):
        from_file(lives, tmp_path, f"patient_id,time,event\n{rows}\n")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"horizon": 9}, "needs `type: time_to_event`"),
        (TIMED | {"horizon": 31}, "must lie inside `days`"),
        (TIMED | {"days": [1, None]}, "needs a `horizon`"),
        (TIMED | {"follow_up": "observed"}, "death competes"),
    ],
)
def test_a_bad_outcome_is_refused(workspace, keys, cause):
    with pytest.raises(PhenoloopError, match=cause):
        make_cohort(workspace, **INDEX, outcome=BAD | keys)
