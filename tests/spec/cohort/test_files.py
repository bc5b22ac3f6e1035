"""Labels and index dates from users' files."""

from datetime import date, datetime

import polars as pl
import pytest

from phenotype_lib.cohort import build, scoring_cohort
from phenotype_lib.core.errors import PhenoloopError
from tests.support.cohorts import contents, write_spec
from tests.support.events import make_dataset

LABELS = "outcome: {table: file.csv, column: label}"
DATES = "{index: {table: file.csv%s}, prior_observation: 0}"


@pytest.fixture
def built(workspace, tmp_path):
    make_dataset(workspace, """
        patient_id | date       | code
        007        | 2020-01-01 | x:a
        7          | 2020-01-01 | x:a
        7          | 2020-03-04 | x:b
        12         | 2020-05-01 | x:b
        unlisted   | 2020-05-01 | x:b
    """, shards=2)  # fmt: skip

    def build_with(spec, lines=""):
        (tmp_path / "file.csv").write_text("\n".join(lines.split()))
        return build(workspace, write_spec(tmp_path, spec))

    return build_with


def test_the_label_file_is_the_cohort_with_or_without_events(built):
    cohort = built(LABELS, "patient_id,label 007,1 7,0 12, no-events,1")
    assert contents(cohort) == {
        "007": (None, 1, {"x:a": 1}),
        "7": (None, 0, {"x:a": 1, "x:b": 1}),
        "12": (None, None, {"x:b": 1}),
        "no-events": (None, 1, {}),
    }
    assert (cohort.outcome_kind, cohort.summary()["unknown_patients"]) == ("binary", 1)


def test_rules_still_filter_labelled_patients(built):
    cohort = built(f"{LABELS}\nexclude: [{{codes: [x:b]}}]", "patient_id,label 007,1 7,0 new,0")
    assert sorted(contents(cohort)) == ["007", "new"]


@pytest.mark.parametrize(
    ("lines", "kind", "expected"),
    [
        ("Patient_ID;Label 007;Yes 7;FALSE 12;NA", "binary", [1, 0, None]),
        ("patient_id,label 007,1 7,0 12,.", "binary", [1, 0, None]),
        ("patient_id,label 007,1.0 7,0.0 12,1 12,1", "binary", [1, 0, 1]),
        ("patient_id;label 007;1,5 7;-2 12;30,25", "numeric", [1.5, -2, 30.25]),
    ],
)
def test_labels_as_people_write_them(built, lines, kind, expected):
    cohort = built(LABELS, lines)
    assert cohort.outcome_kind == kind
    assert [contents(cohort)[key][1] for key in ("007", "7", "12")] == expected


@pytest.mark.parametrize(
    ("spec", "lines", "message"),
    [
        (LABELS, "patient_id,label 007,1 7,2", "other than 0 or 1 in row 3"),
        (LABELS, "patient_id,label 007,1 7,0 12,9", "other than 0 or 1 in row 4"),
        (LABELS, "patient_id,label 007,1 7,maybe", "not a number in row 3"),
        (LABELS, "patient_id,label 007,1 7,0 7,1", "a second label for a patient in row 4"),
        (LABELS, "patient_id,label 007,1 ,0", "no patient_id in row 3"),
        (LABELS, "patient_id,label 007,1 7,0 NA,0", "no patient_id in row 4"),
        (DATES % "", "patient_id,date 7,2020-03-04 NULL,2020-03-04", "no patient_id in row 3"),
        (LABELS, "patient_id,label 007,1.5 7,2 12,3 Total,6.5", "a total .* in row 5"),
        (LABELS, "patient_id,label 007,1 7,0 ---", "in place of a patient in row 4"),
        (LABELS, "patient_id,y 007,1", r"no 'label' column \(found: patient_id, y\)"),
        (LABELS, "patient_id,label", "has no patients"),
        (LABELS, "patient_id,label s1,1 s2,0", "No patient of outcome.table is in the dataset"),
        (LABELS, "patient_id,label 007,1 12.0,0", "differ from the dataset's only in zeros"),
        (LABELS, "patient_id,label 007,1 1.23E+10,0", "turned into numbers"),
        (DATES % "", "patient_id,index_date 7,03/04/2020", "index.date_format"),
        (DATES % "", "patient_id,index_date 7,2020-02-30", "impossible 'index_date' in row 2"),
        (DATES % "", "patient_id,date 7,2020-03-04 7,2020-03-05", "index.keep"),
        (DATES % ", cohort_id: 5", "cohort_definition_id,subject_id,date 1,7,", "choices: 1"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(built, spec, lines, message):
    with pytest.raises(PhenoloopError, match=message):
        built(spec, lines)


def test_an_index_date_that_r_or_a_database_left_blank(built):
    cohort = built(DATES % "", "patient_id,index_date 7,2020-03-04 12,NA 007,NULL")
    assert list(contents(cohort)) == ["7"]


def test_index_dates_from_an_ohdsi_cohort_table(workspace, built):
    cohort = built(
        DATES % ", cohort_id: 2, keep: last, date_format: '%d/%m/%Y'",
        """cohort_definition_id,subject_id,cohort_start_date,cohort_end_date
        1,12,01/06/2020,01/06/2020 2,7,01/02/2020,02/02/2020 2,7,04/03/2020,01/06/2020
        2,7,04/03/2020,01/06/2020 2,99,05/03/2020,05/03/2020""",
    )
    assert contents(cohort) == {
        "7": (date(2020, 3, 4), None, {"x:a": 1}),
        "99": (date(2020, 3, 5), None, {}),
    }
    scored = scoring_cohort(workspace, cohort, as_of="2020-03-04")
    assert scored.patients()["patient_id"].to_list() == ["7"]


def test_a_folder_of_meds_labels_gives_the_index_and_the_label_of_the_same_row(built, tmp_path):
    rows = [(7, datetime(2020, 3, 5, 23), True), (7, datetime(2020, 4, 1), False)]
    (tmp_path / "task").mkdir()
    for shard, part in enumerate([rows, [(12, datetime(2020, 5, 1, 9), False)]]):
        frame = pl.DataFrame(part, ["subject_id", "prediction_time", "boolean_value"], orient="row")
        frame.with_columns(integer_value=pl.lit(None, int)).write_parquet(
            tmp_path / f"task/{shard}.parquet"
        )
    cohort = built(
        "{index: {table: task, keep: first}, outcome: {table: task}, prior_observation: 0}"
    )
    assert contents(cohort) == {
        "7": (date(2020, 3, 5), 1, {"x:a": 1, "x:b": 1}),
        "12": (date(2020, 5, 1), 0, {}),
    }


def test_a_label_file_in_a_stated_encoding(built, tmp_path):
    (tmp_path / "cp1250.csv").write_bytes("patient_id,výsledek_ř\n007,1\n7,0\n".encode("cp1250"))
    cohort = built("outcome: {table: cp1250.csv, column: výsledek_ř, encoding: cp1250}")
    assert {key: row[1] for key, row in contents(cohort).items()} == {"007": 1, "7": 0}


def test_scoring_needs_no_label_file(workspace, built, tmp_path):
    built(LABELS, "patient_id,label 007,1 7,0")
    (tmp_path / "file.csv").unlink()
    cohort = build(workspace, tmp_path / "cohort.yaml", as_of="2020-02-01")
    assert contents(cohort) == dict.fromkeys(["007", "7"], (None, None, {"x:a": 1}))


def test_a_labelled_patient_whose_first_events_come_in_a_later_load(workspace, built):
    lines = "patient_id,label 007,1 early,0 late,0 never,1"
    built(LABELS, lines)
    make_dataset(workspace, "patient_id | date | code \n late | 2020-05-01 | x:c", append=True)
    counts = {key: row[2] for key, row in contents(built(LABELS, lines)).items()}
    assert counts == {"007": {"x:a": 1}, "early": {}, "late": {"x:c": 1}, "never": {}}
