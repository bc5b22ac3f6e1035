"""`build` and `cohorts`: their files, and when an earlier build is reused."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from scipy import sparse

from phenotype_lib.cohort import build, open_cohort
from phenotype_lib.cohort.split import split_of
from phenotype_lib.workspace import audit
from tests.support.cohorts import PSYCH, contents, hospital_cohort, make_cohort, write_spec
from tests.support.events import make_dataset, table
from tests.support.library import released

EXAMPLE = Path(__file__).parents[3] / "examples" / "psych"
BIG = "9007199254740993"
EVENTS = f"""
    patient_id | date       | code
    {BIG}      | 2020-01-01 | x:dx
    {BIG}      | 2020-01-02 | x:dx
    {BIG}      | 2020-02-01 | x:drug
    {BIG}      | 2020-02-05 | x:bad
    2          | 2020-02-02 | x:drug
    3          | 2020-03-01 | x:drug
"""
SPEC = """
    index: {first: [x:drug, x:typo]}
    prior_observation: 0
    outcome: {codes: [x:bad], days: [1, 10]}
"""


@pytest.fixture
def spec(workspace, tmp_path):
    make_dataset(workspace, EVENTS, shards=2)
    return write_spec(tmp_path, SPEC)


def test_build_writes_the_two_tables_privately(cli, spec, tmp_path):
    out = tmp_path / "out"
    shown = cli.run("build --out", out, spec).stdout
    assert "3 patients" in shown and "1 (50.0%) are positive" in shown and "x:typo" in shown
    assert BIG not in shown
    cohort = pl.read_parquet(out / "cohort.parquet")
    assert cohort.columns == ["patient_id", "index_date", "label", "split"]
    assert sorted(cohort.drop("split").rows()) == [
        ("2", date(2020, 2, 2), 0),
        ("3", date(2020, 3, 1), None),
        (BIG, date(2020, 2, 1), 1),
    ]
    assert pl.read_parquet(out / "counts.parquet").to_dicts() == [
        {"patient_id": BIG, "code": "x:dx", "count": 2}
    ]
    assert {path.stat().st_mode & 0o777 for path in out.iterdir()} == {0o600}
    assert audit.entries(cli.workspace)[0]["action"] == "export cohort"


def test_a_scoring_cohort_is_dated_may_be_empty_and_leaves_the_labelled_one(cli, spec, tmp_path):
    cli.json("build", spec)
    for day, patients in [("2020-02-01", [BIG]), ("2019-01-01", [])]:
        assert cli.json("build --as-of", day, "--out", tmp_path / day, spec)["as_of"] == day
        cohort = pl.read_parquet(tmp_path / day / "cohort.parquet")
        assert cohort.select("patient_id", "label", "as_of").rows() == [
            (patient, None, date.fromisoformat(day)) for patient in patients
        ]
        assert pl.read_parquet(tmp_path / day / "counts.parquet").height == len(patients)
    assert cli.json("cohorts psych")["outcome_kind"] == "binary"
    assert "YYYY-MM-DD" in cli.error("build --as-of soon", spec)


def test_exports(cli, spec, tmp_path):
    cli.json("build", spec)
    out = tmp_path / "out"
    for format in ("meds", "ohdsi", "scipy"):
        cli.json("cohorts psych --cohort-id 7 --format", format, "--out", out)
    assert pl.read_parquet(out / "labels.parquet").rows() == [
        (2, datetime(2020, 2, 2), False),
        (int(BIG), datetime(2020, 2, 1), True),
    ]
    assert (out / "cohort.csv").read_text().splitlines()[::3] == [
        "cohort_definition_id,subject_id,cohort_start_date,cohort_end_date",
        f"7,{BIG},2020-02-01,2020-02-01",
    ]
    matrix = sparse.load_npz(out / "counts.npz").tocoo()
    rows, columns = (pl.read_parquet(out / f"{name}.parquet") for name in ("rows", "columns"))
    assert (matrix.shape, matrix.data.tolist()) == ((3, 3), [2])
    assert (rows["patient_id"][int(matrix.row[0])], columns["code"][int(matrix.col[0])]) == (
        BIG,
        "x:dx",
    )

    original = contents(open_cohort(cli.workspace, "psych"))
    labels = {"table": str(out / "labels.parquet")}
    again = make_cohort(cli.workspace, index=labels, outcome=labels, prior_observation=0)
    assert contents(again) == {key: original[key] for key in ("2", BIG)}


def test_an_outcome_on_day_0_comes_after_the_meds_prediction_time(cli, spec, tmp_path):
    make_cohort(cli.workspace, SPEC.replace("[1, 10]", "[0, 10]"))
    cli.json("cohorts psych --format meds --out", tmp_path)
    assert pl.read_parquet(tmp_path / "labels.parquet")["prediction_time"][0] == datetime(
        2020, 2, 1
    )


def test_an_export_never_changes_an_id(cli, tmp_path):
    make_dataset(cli.workspace, EVENTS.replace("  3  ", " 003 "))
    make_cohort(cli.workspace, SPEC)
    message = cli.error("cohorts psych --format ohdsi --out", tmp_path / "out")
    assert "leading zeros" in message and "003" not in message
    assert not list((tmp_path / "out").iterdir())


def test_the_list_says_when_the_data_has_changed(cli, spec):
    assert "phenoloop build" in cli.error("cohorts psych")
    cli.json("build", spec)
    assert "current" in cli.run("cohorts").stdout
    make_dataset(cli.workspace, "patient_id | date | code \n 2 | 2020-01-09 | x:dx", append=True)
    assert [(c["name"], c["data"]) for c in cli.json("cohorts")["cohorts"]] == [
        ("psych", "changed")
    ]


def test_a_build_is_reused_until_anything_that_it_rests_on_changes(cli, spec, tmp_path):
    workspace, seen = cli.workspace, set()
    released(workspace, "dx", ["x:dx", "x:drug"])
    keys = {"include": [{"concept": "dx"}], "labels": f"patient_id | label \n 2 | 0 \n {BIG} | 1"}

    def built_anew(**more):
        first, second = (make_cohort(workspace, **keys, **more).artefact for _ in range(2))
        assert first.id == second.id and first.hash not in seen
        seen.add(first.hash)

    built_anew()
    keys["features"] = {"min_patients": 3}
    built_anew()
    keys["labels"] += "\n 3 | 1"
    built_anew()
    released(workspace, "dx", ["x:drug"])
    built_anew()
    make_dataset(workspace, "patient_id | date | code \n 2 | 2020-01-09 | x:dx", append=True)
    built_anew()
    table("code | name \n x:dx | A diagnosis").write_csv(tmp_path / "names.csv")
    cli.json("vocab add", tmp_path / "names.csv")
    built_anew()
    built_anew(as_of="2020-02-01")
    built_anew(as_of="2020-02-02")


def test_builds_at_the_same_time_share_one_result(workspace, spec):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: build(workspace, spec).artefact.id, range(3)))) == 1


def test_a_build_after_corrections_equals_one_from_scratch(workspace, tmp_path):
    hospital_cohort(workspace, patients=60)
    (tmp_path / "delete.csv").write_text("patient_id\np1\n")
    (tmp_path / "merge.csv").write_text("patient_id,merged_into\np2,p3\n")
    loads = [
        {"delete": tmp_path / "delete.csv", "merge": tmp_path / "merge.csv"},
        {"replace_dates": "2012-03-01..2012-03-20"},
        {"patients": "patient_id | birth_date | sex \n p5 | 1900-06-15 | F"},
        {"shards": 4},
    ]
    document = PSYCH
    for night, load in enumerate(loads):
        events = f"patient_id | date | code \n p1{night} | 2012-03-1{night} | RxNorm:36437"
        make_dataset(workspace, events, append=True, **load)
        again, fresh = (
            make_cohort(workspace, **document | {"name": n}) for n in ("psych", str(night))
        )
        assert contents(again) == contents(fresh) and again.attrition == fresh.attrition
        assert again.patients().equals(fresh.patients())


def test_the_split_is_fixed_for_good_and_is_60_20_20():
    splits = split_of(pl.Series([str(n) for n in range(20_000)]))
    assert "".join(splits.head(12).str.head(2)) == "trtetrvatrvavavatrtetrtr"
    shares = dict(splits.value_counts(normalize=True).rows())
    assert shares == pytest.approx({"train": 0.6, "valid": 0.2, "test": 0.2}, abs=0.01)


def test_the_psych_example(cli):
    make_dataset(cli.workspace, """
        patient_id | date       | code
        case       | 2014-01-01 | ICD9CM:296.32
        case       | 2015-06-01 | RxNorm:72625
        case       | 2016-05-31 | RxNorm:1658314
        control    | 2014-11-01 | ICD10CM:F33.1
        control    | 2015-11-01 | RxNorm:36437
        bipolar    | 2014-01-01 | ICD9CM:311
        bipolar    | 2015-01-01 | ICD9CM:296.7
        bipolar    | 2015-06-01 | RxNorm:36437
        bipolar    | 2016-12-31 | RxNorm:51272
    """)  # fmt: skip
    cohort = build(cli.workspace, EXAMPLE / "cohort.yaml")
    assert {key: row[1] for key, row in contents(cohort).items()} == {"case": 1, "control": 0}
    cli.json("library import", EXAMPLE / "concepts.csv")
    assert len(cli.json("library show gender-female")["codes"]) == 71
