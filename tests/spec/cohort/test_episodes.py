"""Entries, exits and several episodes of one patient, worked by hand."""

import polars as pl
import pytest

from phenotype_lib.cohort import build, export_cohort
from phenotype_lib.cohort.report import AttritionStep
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from tests.support.cohorts import make_cohort, write_spec
from tests.support.events import make_dataset, table

EVENTS = """
    patient_id | date       | code | end        | value | unit
    1          | 2020-01-01 | x:in | 2020-01-05 |       |
    1          | 2020-01-20 | x:in | 2020-01-22 |       |
    1          | 2020-01-19 | x:k  |            | 6     | mmol/L
    1          | 2020-06-01 | x:in | 2020-06-20 |       |
    2          | 2020-03-01 | x:in | 2020-03-02 |       |
    2          | 2020-03-01 | x:in | 2020-03-02 |       |
    2          | 2020-02-01 | x:k  |            | 7     | furlongs
    3          | 2020-12-31 | x:k  |            | 4     | mmol/L
"""
HIGH = "{codes: [x:k], value: above 5 mmol/L}"


@pytest.fixture
def cohort(workspace):
    make_dataset(workspace, EVENTS, shards=2)
    return lambda text, **keys: make_cohort(workspace, text, prior_observation=0, **keys)


def episodes(built, *columns):
    rows = built.patients().select(pl.col("patient_id", "index_date", *columns).cast(pl.String))
    return sorted(" ".join(row).replace("2020-", "") for row in rows.rows())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("index: {every: [x:in]}", ["1 01-01", "1 01-20", "1 06-01", "2 03-01"]),
        ("index: {every: [x:in], washout: 30}", ["1 01-01", "1 06-01", "2 03-01"]),
        ("index: {last: [x:in], at: end}", ["1 06-20", "2 03-02"]),
        (f"{{index: {{first_qualifying: [x:in]}}, include: [{HIGH}]}}", ["1 01-20"]),
        (f"index: {{first: {HIGH}}}", ["1 01-19"]),
    ],
)
def test_entries(cohort, text, expected):
    assert episodes(cohort(text)) == expected


def test_near_episodes_merge_and_attrition_counts_both(cohort):
    built = cohort("{index: {every: [x:in]}, exit: {days: 10, merge_gap: 9}}")
    assert episodes(built, "exit_date") == ["1 01-01 01-30", "1 06-01 06-11", "2 03-01 03-11"]
    counts = [(row["patients"], row.get("episodes")) for row in built.attrition]
    assert counts == [(3, None), (2, 5), (2, 3)]
    assert (built.summary()["patients"], built.summary()["episodes"]) == (2, 3)


def test_each_episode_has_its_own_label_and_counts(cohort, workspace, tmp_path):
    outcome = {"codes": ["x:in"], "days": [1, 30], "prior": "keep"}
    built = cohort("{index: {every: [x:in], at: end}, features: {days: [-5, 0]}}", outcome=outcome)
    assert episodes(built, "label") == ["1 01-05 1", "1 01-22 0", "1 06-20 0", "2 03-02 0"]
    assert built.patients().filter(patient_id="1")["split"].n_unique() == 1
    export_cohort(workspace, built, tmp_path / "out")
    counts = pl.read_parquet(tmp_path / "out" / "counts.parquet").filter(code="x:k")
    assert counts.cast(pl.String).rows() == [("1", "2020-01-22", "x:k", "1")]


def test_an_end_after_the_as_of_day_is_not_yet_known(cohort):
    built = cohort("index: {last: [x:in], at: end}", as_of="2020-06-10")
    assert episodes(built) == ["1 01-22", "2 03-02"]


def test_a_rule_cannot_see_the_length_of_an_unfinished_stay(cohort):
    text = "{index: {date: %s}, exclude: [{codes: [x:in], length: at least 10}]}"
    assert [cohort(text % day).size for day in ("2020-06-10", "2020-06-20")] == [3, 2]


def test_ohdsis_table_has_exits_and_no_overlaps(cohort, workspace, tmp_path):
    built = cohort("{index: {every: [x:in]}, exit: {days: 30, merge: false}}")
    export_cohort(workspace, built, tmp_path / "out", format="ohdsi")
    ends = pl.read_csv(tmp_path / "out" / "cohort.csv")["cohort_end_date"].to_list()
    assert ends == ["2020-01-19", "2020-02-19", "2020-07-01", "2020-03-31"]


def test_a_file_gives_a_patient_several_dates_and_labels(cohort, workspace, tmp_path):
    rows = "patient_id | date | label \n 1 | 2020-05-01 | 1 \n 1 | 2020-02-01 | 0 \n"
    table(rows + "9 | 2020-02-01 | 0 \n 9 | 2020-03-01 | 1").write_csv(tmp_path / "rows.csv")
    text = "{index: {table: rows.csv, keep: all}, outcome: {table: rows.csv}, prior_observation: 0}"
    built = build(workspace, write_spec(tmp_path, text))
    assert episodes(built, "label") == ["1 02-01 0", "1 05-01 1", "9 02-01 0", "9 03-01 1"]
    assert (built.summary()["patients"], built.summary()["unknown_patients"]) == (2, 1)


@pytest.mark.parametrize(
    ("rule", "lacking"),
    [("position: 1", "`position`"), ("visit_type: inpatient", "`visit_type`")],
)
def test_a_field_that_the_data_lacks_is_refused_by_name(cohort, rule, lacking):
    with pytest.raises(PhenoloopError, match=rf"include\[1\] needs the events' {lacking}"):
        cohort(f"{{index: {{first: [x:in]}}, include: [{{codes: [x:k], {rule}}}]}}")


def test_values_in_other_units_are_counted(cohort):
    summary = cohort(f"index: {{first: {HIGH}}}").summary()
    assert summary["incomparable_events"] == {"index": 1}
    assert any("unit" in note for note in summary["notes"])


def test_many_episodes_of_few_patients_are_hidden():
    rows = [AttritionStep(step="", patients=n, removed_patients=0, episodes=204) for n in (3, 30)]
    assert [row["episodes"] for row in Gate().covered(rows, list[AttritionStep])] == [None, 200]
