"""What exports write in place of an empty cell or of a day that has not come."""

import pytest

from phenotype_lib.core.errors import PhenoloopError
from tests.support.exports import load, write_files


@pytest.mark.parametrize("null", ["NA", "NULL", "\\N", ".", "nan"])
def test_omop_reads_them_as_empty(workspace, tmp_path, null):
    def export(empty):
        files = {
            "PERSON.txt": f"""
                person_id,year_of_birth,month_of_birth,day_of_birth,birth_datetime
                1,1970,{empty},{empty},{empty}
            """,
            "condition_occurrence.csv": f"""
                person_id,condition_start_date,condition_concept_id,condition_source_concept_id
                1,2020-01-01,320128,{empty}
            """,
        }
        return load(workspace, write_files(tmp_path / f"omop{len(empty)}", files), f"d{len(empty)}")

    for loaded in (export(null), export("")):
        assert loaded.events == [("1", "2020-01-01", "OMOP:320128")]
        assert loaded.patients == {"1": ("1970-01-01", None, None)}


@pytest.fixture
def mapped(workspace, tmp_path):
    def run(end="", death="", **options):
        files = {
            "m.yaml": """
                patient_id: id
                events: {file: dx.csv, date: [left, came], code: dx1..dx3, system: ICD10CM}
                patients: {file: cover.csv, death_date: died}
                observation: {file: cover.csv, start: from, end: to}
            """,
            "dx.csv": "id,came,left,dx1,dx2,dx3\na,2020-06-01,NULL,I10,NA,NULL\n",
            "cover.csv": f"id,from,to,died\nb,2019-01-01,2020-12-31,\na,2019-01-01,{end},{death}\n",
        }
        return load(workspace, write_files(tmp_path / "export", files) / "m.yaml", **options)

    return run


@pytest.mark.parametrize(
    "never",
    ["2999-12-31", "12/31/4712", "31DEC8888", "30000101", "2500-01-01 00:00", "1900-01-01", "NULL"],
)
def test_a_day_that_never_comes_leaves_a_period_open_and_a_patient_alive(mapped, never):
    loaded = mapped(never, never, data_end="2021-06-30")
    assert loaded.periods[0] == ("a", "2019-01-01", "2021-06-30")
    assert loaded.patients["a"] == (None, None, None)
    assert (loaded.events, loaded.rejected) == ([("a", "2020-06-01", "ICD10CM:I10")], {})


@pytest.mark.parametrize("end", ["2020-02-30", "2020-02-30 10:00:00.5000", "31122020"])
def test_an_unreadable_end_names_its_row_and_opens_no_period(mapped, end):
    with pytest.raises(PhenoloopError, match=r"impossible end, first in row 3 of cover\.csv"):
        mapped(end)
    assert [period[0] for period in mapped(end, max_rejected=1).periods] == ["b"]
