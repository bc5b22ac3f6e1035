"""A mapping's offsets, lists of systems and details."""

from datetime import date

import pytest

from phenotype_lib.core.errors import PhenoloopError
from tests.support.events import stored_details
from tests.support.exports import load, write_files


@pytest.fixture
def mapped(workspace, tmp_path):
    def run(mapping, rows, **options):
        files = {"m.yaml": f"{{patient_id: id, {mapping}}}", "t.csv": rows}
        folder = write_files(tmp_path, files)
        return load(workspace, folder / "t.csv", mapping=folder / "m.yaml", **options)

    return run


@pytest.mark.parametrize(
    ("origin", "offset", "how", "day"),
    [
        ("2020-02-28 23:30", "29", "unit: minutes, after", "2020-02-28"),
        ("2020-02-28 23:30", "30", "unit: minutes, after", "2020-02-29"),
        ("28 Feb 2020 12:30 AM", "-31", "unit: minutes, after", "2020-02-27"),
        ("2020-03-01", "1", "unit: days, before", "2020-02-29"),
        ("2020-02-29", "1", "unit: years, before", "2019-02-28"),
    ],
)
def test_a_date_as_an_offset(mapped, origin, offset, how, day):
    mapping = f"date: {{column: gap, {how}: came}}, code: c, system: lab"
    assert mapped(mapping, f"id,came,gap,c\na,{origin},{offset},x\n").events == [
        ("a", day, "lab:x")
    ]


def test_an_unreadable_offset_is_rejected(mapped):
    mapping = "date: {column: gap, unit: days, after: {fixed: 2020-01-01}}, code: c, system: lab"
    loaded = mapped(mapping, "id,gap,c\na,1,x\na,soon,x\na,,x\na,1e30,x\n", max_rejected=1)
    assert loaded.rejected == {"unreadable or impossible date": 2, "no date": 1}


def test_the_icd_version_is_told_from_each_code(mapped):
    rows = 'id,dx\na,"25000; E119,V5867"\nb,V4352XA\nb,E8801\n'
    mapping = 'code: dx, split: [";", ","], system: [ICD9CM, ICD10CM]'
    with pytest.raises(PhenoloopError, match="ambiguous code"):
        mapped(mapping, rows)
    codes = ["ICD10CM:E11.9", "ICD10CM:V43.52XA", "ICD9CM:250.00", "ICD9CM:V58.67"]
    assert mapped(mapping, rows, max_rejected=0.5).codes == codes


def test_the_date_settles_a_code_of_both_versions(mapped):
    mapping = "date: d, code: dx, system: [ICD9CM, ICD10CM], icd10_from: 2015-10-01"
    loaded = mapped(mapping, "id,d,dx\na,2015-09-30,E8801\na,2015-10-01,E8801\nb,2015-10-01,4019\n")
    assert [code for *_, code in loaded.events] == [
        "ICD9CM:E880.1",
        "ICD10CM:E88.01",
        "ICD9CM:401.9",
    ]


def test_details_and_ranked_columns(mapped):
    mapping = (
        "date: d, end_date: e, code: dx1..dx3, system: dx, ranked: true, visit_type: {fixed: ER}"
    )
    loaded = mapped(mapping, "id,d,e,dx1,dx2,dx3,payer\na,2020-01-01,2020-01-03,x,,y,p\n")
    assert stored_details(loaded.dataset, "position", "end", "visit_type") == [
        (position, date(2020, 1, 3), "Visit:ER") for position in (1, 3)
    ]
    assert loaded.report["notes"] == ["Columns of t.csv not read: payer."]
