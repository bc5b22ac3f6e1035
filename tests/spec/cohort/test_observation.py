"""Leaving, dying and being born, in hand-worked cohorts and on a model's card."""

import datetime

import polars as pl
import pytest

from phenotype_lib.cohort import building, open_cohort
from phenotype_lib.cohort.eligibility import ineligible
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.criteria import Outcome
from phenotype_lib.models.card import card
from tests.support.cohorts import make_cohort, write_spec
from tests.support.events import make_dataset, table
from tests.support.library import released

INDEX = {"index": {"first": ["x:drug"]}, "prior_observation": 0}
YEAR = {"data_start": "2020-01-01", "data_end": "2020-12-31"}
BAD, DEATH = {"codes": ["x:bad"], "days": [1, 30]}, {"death": True, "days": [1, 30]}
LIVES = """
    patient_id | birth_date | death_date
    unborn     | 2020-06-02 |
    newborn    | 2020-06-01 |
    dead       | 1950-01-01 | 2020-05-31
    day 0      | 1950-01-01 | 2020-06-01
    day 1      | 1950-01-01 | 2020-06-02
    unknown    |            |
"""


def labels(cohort):
    return dict(cohort.patients().select("patient_id", "label").rows())


def removed(cohort):
    return {row["step"]: n for row in cohort.attrition if (n := row["removed_patients"])}


def events(patients, cases=()):
    """All have their index on 1 June, and the cases their outcome on day 1."""
    rows = [(patient, "2020-06-01", "x:drug") for patient in patients]
    rows += [(patient, "2020-06-02", "x:bad") for patient in cases]
    return pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")


def test_leaving_censors_whatever_happened_and_death_does_not(workspace):
    periods = table("""
        patient_id      | start      | end
        to day 29       | 2020-01-01 | 2020-06-30
        to day 30       | 2020-01-01 | 2020-07-01
        case, left      | 2020-01-01 | 2020-06-10
        came back       | 2020-01-01 | 2020-06-10
        came back       | 2020-06-15 | 2020-12-31
        died            | 2020-01-01 | 2020-06-10
        case, died      | 2020-01-01 | 2020-06-10
        left, then died | 2020-01-01 | 2020-06-10
        never in        | 2020-01-01 | 2020-02-01
    """)
    deaths = """
        patient_id      | death_date
        died            | 2020-06-10
        case, died      | 2020-06-10
        left, then died | 2020-06-20
    """
    rows = events(periods["patient_id"].unique(), ["case, left", "case, died"])
    make_dataset(workspace, rows, observation=periods, patients=deaths, **YEAR)
    lost = dict.fromkeys(["to day 29", "case, left", "came back", "left, then died", "never in"])
    cohort = make_cohort(workspace, **INDEX, outcome=BAD)
    assert labels(cohort) == lost | {"to day 30": 0, "died": 0, "case, died": 1}
    assert cohort.summary()["outcome"]["left_in_window_patients"] == 5
    cohort = make_cohort(workspace, **INDEX, outcome=DEATH)
    assert labels(cohort) == lost | {"to day 30": 0, "died": 1, "case, died": 1}


@pytest.fixture
def lives(workspace):
    make_dataset(workspace, events(table(LIVES)["patient_id"], ["newborn"]), patients=LIVES, **YEAR)


@pytest.mark.usefixtures("lives")
@pytest.mark.parametrize(
    "index",
    [{"first": ["x:drug"]}, {"last": ["x:drug"]}, {"date": "2020-06-01"}, {"table": "f.csv"}],
)
@pytest.mark.parametrize("outcome", [BAD, {"table": "f.csv"}, None])
def test_the_dead_and_unborn_leave_whatever_the_index_and_outcome(cli, tmp_path, index, outcome):
    listed = table(LIVES).select("patient_id", date=pl.lit("2020-06-01"), label=pl.int_range(6) % 2)
    listed.write_csv(tmp_path / "f.csv")
    cli.json("build", write_spec(tmp_path, index=index, outcome=outcome, prior_observation=0))
    cohort = open_cohort(cli.workspace, "psych")
    assert sorted(labels(cohort)) == ["day 0", "day 1", "newborn", "unknown"]
    assert removed(cohort) == {"born by the index date": 1, "alive on the index date": 1}


@pytest.mark.usefixtures("lives")
@pytest.mark.parametrize("prior", ["keep", "exclude"])
def test_a_death_before_the_window_is_no_survival(workspace, prior):
    cohort = make_cohort(workspace, **INDEX, outcome=DEATH | {"prior": prior})
    assert labels(cohort) == {"newborn": 0, "day 1": 1, "unknown": 0}
    assert removed(cohort)["alive when the outcome window opens"] == 1
    assert "start `outcome.days` at 0" in cohort.summary()["notes"][0]
    cohort = make_cohort(workspace, **INDEX, outcome=DEATH | {"prior": prior, "days": [0, 30]})
    assert labels(cohort) == {"newborn": 0, "day 0": 1, "day 1": 1, "unknown": 0}


@pytest.mark.usefixtures("lives")
@pytest.mark.parametrize("as_of", ["2020-05-31", "2020-06-01", "2020-06-02", "2020-07-02"])
def test_a_request_and_a_cohort_score_the_same_patients(workspace, as_of):
    day, days = datetime.date.fromisoformat(as_of), (3, 30)
    people = table(LIVES).with_columns(index_date=pl.lit("2020-06-01"))
    people = people.with_columns(pl.col("^.*_date$").str.to_date("%F"))
    eligible = people.filter(ineligible(Outcome("death", days), day).is_null())["patient_id"]
    cohort = make_cohort(workspace, **INDEX, outcome=DEATH | {"days": list(days)}, as_of=day)
    expected = {"2020-06-01": ["day 1", "newborn", "unknown"], "2020-06-02": ["newborn", "unknown"]}
    assert sorted(eligible) == sorted(labels(cohort)) == expected.get(as_of, [])


def test_no_history_begins_before_a_declared_start(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        a          | 2001-01-01 | x:dx
        a          | 2020-01-31 | x:drug
    """, **YEAR)  # fmt: skip
    assert make_cohort(workspace, **INDEX | {"prior_observation": 30}).size == 1
    with pytest.raises(PhenoloopError, match='nobody remains after "observed for 31 days'):
        make_cohort(workspace, **INDEX | {"prior_observation": 31})


@pytest.mark.usefixtures("lives")
def test_a_cohort_of_earlier_rules_opens_and_is_built_again(cli, tmp_path, monkeypatch):
    spec = write_spec(tmp_path, **INDEX)
    with monkeypatch.context() as patched:
        patched.setattr(building, "METHOD", 1)
        cli.json("build", spec)
    assert "Build it again" in cli.run("cohorts psych").stdout
    assert "Build again" in cli.run("cohorts").stdout
    assert "Run `phenoloop build` again" in cli.error("fit psych")
    again = cli.json("build", spec)
    assert (again["revision"], again["outdated"]) == (2, False)


@pytest.mark.parametrize(("leaves", "share", "cautions"), [(4, 0.25, 1), (5, 0.2, 0)])
def test_those_who_leave_bend_no_odds_ratio(cli, tmp_path, leaves, share, cautions):
    """Three in seven are at risk, and the even have the concept. Every `leaves`th one leaves,
    before the outcome would show."""
    patients = range(2800)
    cases = [n for n in patients if n % 7 < 3 and n % leaves]
    rows = events(map(str, patients), map(str, cases))
    marks = events(map(str, patients[::2])).with_columns(
        date=pl.lit("2020-05-01"), code=pl.lit("x:dx")
    )
    periods = [
        (str(n), "2020-01-01", "2020-12-31" if n % leaves else "2020-06-01") for n in patients
    ]
    periods = pl.DataFrame(periods, ["patient_id", "start", "end"], orient="row")
    make_dataset(cli.workspace, pl.concat([rows, marks]), observation=periods, **YEAR)
    make_cohort(cli.workspace, **INDEX, outcome=BAD)
    released(cli.workspace, "marked", ["x:dx"])
    assert f"Censored        {share:.1%}" in cli.run("fit psych").stdout
    shown = card(cli.workspace, "psych", gate=Gate())
    assert shown["inputs"][0]["odds_ratio"] == pytest.approx(1, abs=0.15)
    assert shown["censored_share"] == share
    assert sum("censored differs by marked" in text for text in shown["cautions"]) == cautions
    cli.json("library approve psych")
    cli.json("library publish", tmp_path / "site")
    assert any("<dt>Censored" in page.read_text() for page in (tmp_path / "site").rglob("*.html"))
