from datetime import datetime

import meds
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.meds_codes import split_code
from phenotype_lib.tables import typed
from tests.support.exports import load

BIG = 2**53 + 1
SHARDS = {
    "train/0": [
        (BIG, None, "GENDER//F"),
        (BIG, None, "EYE_COLOR//BROWN"),
        (BIG, "1950-03-04", meds.birth_code),
        (BIG, "2020-01-02 23:59", "ICD10CM/M25.511"),
        (BIG, "2020-01-03", "LAB//50912//mg/dL"),
        (BIG, "2020-01-03", "DX//77"),
    ],
    "held_out/0": [
        (2, "2020-02-01", "DIAGNOSIS//ICD//9//0029"),
        (2, "2020-02-01", "PROCEDURE//ICD//9//0029"),
        (2, "2020-03-01", meds.death_code),
    ],
    "tuning/0": [],
}


def write(path, schema, rows):
    """The `meds` package checks each table, so that these are what it calls MEDS."""
    table = pa.Table.from_pylist(rows, schema.schema())
    schema.validate(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "meds"
    for name, events in SHARDS.items():
        rows = [
            {"subject_id": subject, "time": time and datetime.fromisoformat(time), "code": code}
            for subject, time, code in events
        ]
        write(root / meds.data_subdirectory / f"{name}.parquet", meds.DataSchema, rows)
    codes = [
        {"code": "LAB//50912//mg/dL", "description": "Creatinine", "parent_codes": []},
        {"code": "DX//77", "description": None, "parent_codes": ["ICD10CM/I10", "CHAPTER/9"]},
    ]
    write(root / meds.code_metadata_filepath, meds.CodeMetadataSchema, codes)
    splits = [{"subject_id": 2, "split": meds.held_out_split}]
    write(root / meds.subject_splits_filepath, meds.SubjectSplitSchema, splits)
    return root


@pytest.mark.parametrize("inner", ["", "data"])
def test_native_folder(workspace, folder, inner, monkeypatch):
    monkeypatch.setattr(typed, "PIECE_ROWS", 2)
    loaded = load(workspace, folder / inner)
    assert loaded.events == [
        ("2", "2020-02-01", "ICD9CM:002.9"),
        ("2", "2020-02-01", "ICD9Proc:00.29"),
        (str(BIG), "2020-01-02", "ICD10CM:M25.511"),
        (str(BIG), "2020-01-03", "ICD10CM:I10"),
        (str(BIG), "2020-01-03", "MEDS:LAB//50912//mg/dL"),
    ]
    assert loaded.patients == {str(BIG): ("1950-03-04", "F", None), "2": (None, None, "2020-03-01")}
    assert loaded.rejected == {"static measurement, without a time": 1}
    assert loaded.name("MEDS:LAB//50912//mg/dL") == "Creatinine"


def test_a_zoned_time_keeps_its_day_and_sex_may_be_a_text_value(workspace, tmp_path):
    late = pl.Series([datetime(2020, 1, 2, 23, 30)] * 3).dt.replace_time_zone("America/New_York")
    rows = {"subject_id": [1] * 3, "time": late, "code": ["SEX", "x", None], "text_value": "male"}
    pl.DataFrame(rows).write_parquet(tmp_path / "all.parquet")
    loaded = load(workspace, tmp_path / "all.parquet")
    assert loaded.events == [("1", "2020-01-02", "MEDS:x")]
    assert (loaded.patients, loaded.rejected) == ({"1": (None, "M", None)}, {"no code": 1})


def test_times_that_are_numbers_are_refused(workspace, tmp_path):
    pl.DataFrame({"subject_id": [1], "time": [5], "code": ["x"]}).write_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(PhenoloopError, match="must hold timestamps"):
        load(workspace, tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("code", "parents", "expected"),
    [
        ("ICD9CM//250.00", [], ("ICD9CM", "250.00")),
        ("rxnorm:36437", [], ("RxNorm", "36437")),
        ("DIAGNOSIS//ICD10CM//I10", [], ("ICD10CM", "I10")),
        ("LOINC/4548-4", ["SNOMED/43396009"], ("LOINC", "4548-4")),
        ("HCPCS//Cardiovascular", [], None),
        ("HCPCS//Observation 1 hr", [], None),
        ("ICD10/0B738DZ", [], None),
        ("LOINC//4548-4//HIGH", [], None),
        ("COMBO//1", ["RxNorm/1", "RxNorm/2"], None),
    ],
)
def test_only_clear_spellings_are_standard(code, parents, expected):
    assert split_code(code, tuple(parents)) == (expected or ("MEDS", code))
