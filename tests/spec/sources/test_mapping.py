import gzip
from datetime import date

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from tests.support.events import stored_events
from tests.support.exports import load, write_files

DIAGNOSES = """
    MRN,Seen On,DX
    007,2020-01-02,0389
    7,2020-01-03,250.00
"""
MAPPING = "{patient_id: MRN, date: Seen On, code: DX, system: ICD9CM}"
EVENTS = [("007", "2020-01-02", "ICD9CM:038.9"), ("7", "2020-01-03", "ICD9CM:250.00")]


@pytest.fixture
def mapped(workspace, tmp_path):
    def run(mapping, files, **options):
        folder = write_files(tmp_path / "export", {"map.yaml": mapping, **files})
        return load(workspace, folder / "map.yaml", **options)

    return run


@pytest.mark.parametrize(
    "name", ["dx.csv", "dx.tsv", "dx.txt", "dx.csv.gz", "dx.parquet", "dx.xlsx"]
)
def test_other_column_names_in_any_kind_of_file(cli, workspace, tmp_path, name):
    write_files(tmp_path, {"clean.csv": DIAGNOSES, "map.yaml": MAPPING})
    rows, path = pl.read_csv(tmp_path / "clean.csv", infer_schema=False), tmp_path / name
    typed = rows.with_columns(pl.col("Seen On").str.to_date())
    {
        ".csv": lambda: rows.write_csv(path),
        ".tsv": lambda: rows.write_csv(path, separator="\t"),
        ".txt": lambda: rows.write_csv(path, separator="|"),
        ".gz": lambda: path.write_bytes(gzip.compress(rows.write_csv().encode())),
        ".parquet": lambda: typed.write_parquet(path),
        ".xlsx": lambda: typed.write_excel(path),
    }[path.suffix]()
    assert load(workspace, path, mapping=tmp_path / "map.yaml").events == EVENTS
    assert cli.json("ingest --name other", path, "--mapping", tmp_path / "map.yaml")["events"] == 2


def test_a_system_column_keeps_the_icd_eras_apart(mapped):
    loaded = mapped(
        """
        file: dx.csv
        patient_id: id
        code: dx
        system: {column: type, values: {"9": ICD9CM, ICD10: ICD10CM}}
        """,
        {"dx.csv": "id,type,dx\n1,9,E8490\n1,icd10,E8490\n1,11,E8490\n"},
        max_rejected=0.5,
    )
    assert loaded.codes == ["ICD10CM:E84.90", "ICD9CM:E849.0"]
    assert loaded.rejected == {"no system": 1}


def test_wide_layout_with_two_systems(mapped):
    loaded = mapped(
        """
        file: stays.csv
        patient_id: id
        date: [discharged, admitted]
        missing: ["?", "NULL"]
        codes:
          - {code: dx01…dx03, system: ICD9CM}
          - {code: "pc*", system: ICD9Proc}
        """,
        {
            "stays.csv": """
                id,admitted,discharged,dx01,dx02,dx03,pc1,pc2
                1,2020-01-01,2020-01-09,0029,?,4019,0029,
                2,2020-02-01,NULL,,,,0117,117
                3,2020-03-01,2020-03-02,?,,,,
            """
        },
    )
    assert loaded.events == [
        ("1", "2020-01-09", "ICD9CM:002.9"),
        ("1", "2020-01-09", "ICD9CM:401.9"),
        ("1", "2020-01-09", "ICD9Proc:00.29"),
        ("2", "2020-02-01", "ICD9Proc:01.17"),
        ("2", "2020-02-01", "ICD9Proc:11.7"),
    ]
    assert loaded.rejected == {"no code": 1}


def test_several_codes_in_a_cell(mapped):
    loaded = mapped(
        '{file: dx.csv, patient_id: id, code: dx, system: ICD10CM, split: ";", count: times}',
        {"dx.csv": "id,dx,times\n1,E11.9; I10;,2\n2,;,1\n3,I10,\n"},
    )
    assert stored_events(loaded.dataset) == [
        ("1", None, "ICD10CM:E11.9", 2),
        ("1", None, "ICD10CM:I10", 2),
        ("3", None, "ICD10CM:I10", 1),
    ]
    assert loaded.rejected == {"no code": 1}


def test_a_whole_export(mapped):
    loaded = mapped(
        """
        patient_id: mrn
        date_format: "%d/%m/%Y"
        events:
          - file: dx/*.csv
            date: {column: discharged, file: visits.csv, by: {visit: id}}
            code: dx
            system: ICD10CM
            leave_out: {status: [void, ruled out]}
          - file: drugs.csv
            patient_id: patient
            date: ordered
            code: drug
            name: label
            system: formulary
            map: {file: formulary.csv, from: id, to: rxcui}
        patients:
          - {file: people.csv, birth_date: born, sex: {column: sex, values: {1: M, 2: F}}}
          - {file: deaths.csv, death_date: died}
        observation: {file: cover.csv, start: from, end: to}
        names: {file: dictionary.csv, system: formulary, code: id, name: text}
        """,
        {
            "dx/2020.csv": "mrn,visit,dx,status\nA,v1,I10,\nA,v1,E119,Ruled out\n",
            "dx/2021.csv": "status,dx,visit,mrn\nfinal,J45,v2,B\n",
            "visits.csv": "id,discharged\nv1,01/02/2020\nv2,03/04/2021\n",
            "drugs.csv": """
                patient,ordered,drug,label
                A,05/06/2020,007,Zestoretic
                A,05/06/2020,7,Zoloft
                B,05/06/2020,8,Saline flush
                B,05/06/2020,9,
            """,
            "formulary.csv": "id,rxcui\n007,29046\n007,5487\n7,36437.0\n8,\n",
            "people.csv": "mrn,born,sex\nA,01/02/1950,2\nB,,1\nC,02/01/1960,9\n",
            "deaths.csv": "mrn,died\nB,04/05/2021\n",
            "cover.csv": "mrn,from,to\nA,01/01/2019,01/12/2020\nB,01/01/2020,\n",
            "dictionary.csv": "id,text\n9,Ice pack\n",
        },
    )
    assert loaded.events == [
        ("A", "2020-02-01", "ICD10CM:I10"),
        ("A", "2020-06-05", "RxNorm:29046"),
        ("A", "2020-06-05", "RxNorm:36437"),
        ("A", "2020-06-05", "RxNorm:5487"),
        ("B", "2020-06-05", "formulary:8"),
        ("B", "2020-06-05", "formulary:9"),
        ("B", "2021-04-03", "ICD10CM:J45"),
    ]
    assert loaded.rejected == {"left out by the mapping": 1}
    assert loaded.patients == {
        "A": ("1950-02-01", "F", None),
        "B": (None, "M", "2021-05-04"),
        "C": ("1960-01-02", None, None),
    }
    assert loaded.periods == [("A", "2019-01-01", "2020-12-01"), ("B", "2020-01-01", "2021-04-03")]
    names = [loaded.name(c) for c in ("formulary:8", "formulary:9", "RxNorm:36437", "RxNorm:5487")]
    assert names == ["Saline flush", "Ice pack", "Zoloft", None]


def test_columns_of_flags_and_attributes_in_the_same_table(mapped):
    loaded = mapped(
        """
        file: stays.csv
        patient_id: id
        keep: {kind: inpatient}
        system: RxNorm
        code:
          - {column: metformin, values: {steady: 6809, up: 6809}}
          - {column: insulin, values: {steady: 5856}}
        patients: {file: stays.csv, birth_year: year}
        """,
        {
            "stays.csv": """
                id,kind,year,metformin,insulin
                1,Inpatient,1950,Up,No
                1,Inpatient,1950,Steady,Steady
                2,,1960,Up,No
            """
        },
    )
    assert loaded.codes == ["RxNorm:5856", "RxNorm:6809", "RxNorm:6809"]
    assert loaded.patients["1"] == ("1950-01-01", None, None)


def test_sheets_of_one_workbook(mapped, tmp_path):
    import xlsxwriter

    (tmp_path / "export").mkdir()
    with xlsxwriter.Workbook(tmp_path / "export" / "all.xlsx") as book:
        pl.DataFrame({"id": [1], "code": ["0389"], "on": [date(2020, 1, 2)]}).write_excel(
            book, "dx"
        )
        pl.DataFrame({"id": [1], "code": ["0389"], "on": [date(2020, 1, 3)]}).write_excel(
            book, "px"
        )
    entry = "{{file: all.xlsx, sheet: {}, date: on, code: code, system: {}}}".format
    mapping = f"patient_id: id\nevents: [{entry('dx', 'ICD9CM')}, {entry('px', 'ICD9Proc')}]"
    assert mapped(mapping, {}).events == [
        ("1", "2020-01-02", "ICD9CM:038.9"),
        ("1", "2020-01-03", "ICD9Proc:03.89"),
    ]


def test_codes_stored_as_numbers_are_not_taken_for_others(mapped, tmp_path):
    (tmp_path / "export").mkdir()
    pl.DataFrame({"id": [1, 1], "dx": [389, 4019]}).write_parquet(
        tmp_path / "export" / "dx.parquet"
    )
    loaded = mapped(
        "{file: dx.parquet, patient_id: id, code: dx, system: ICD9CM}", {}, max_rejected=1
    )
    assert loaded.codes == ["ICD9CM:401.9"]


def test_an_edited_mapping_reads_the_file_anew(mapped):
    files = {"dx.csv": "id,dx\n1,0029\n"}
    mapping = "{{file: dx.csv, patient_id: id, code: dx, system: {}}}".format
    assert mapped(mapping("ICD9CM"), files).codes == ["ICD9CM:002.9"]
    assert mapped(mapping("ICD9Proc"), {}, replace=True).codes == ["ICD9Proc:00.29"]


def test_appending_counts_a_file_once_and_a_key_replaces_rows(mapped):
    mapping = "{file: dx_*.csv, patient_id: id, code: dx, system: ICD10CM, key: [visit, line]}"
    first = {"dx_9.csv": "id,visit,line,dx\n1,a,1,I10\n1,a,2,J45\n"}
    mapped(mapping, first, key="key")
    assert mapped(f"# edited\n{mapping}", first, append=True).report["events"] == 2
    second = {"dx_10.csv": "id,visit,line,dx\n1,a,2,J44\n"}
    assert mapped(mapping, second, append=True).codes == ["ICD10CM:I10", "ICD10CM:J44"]
    assert mapped(mapping, {}, key="key", name="afresh").codes == ["ICD10CM:I10", "ICD10CM:J44"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cod": "DX"}, "unknown key 'cod'. Did you mean 'code'"),
        ({"code": "DIAG"}, "code names a column that is not there.*found: mrn, seen_on, dx"),
        ({"code": "DX1..DX3"}, "no 'DX1' column"),
        ({"code": "[DX, d*]"}, "reads the column 'dx' twice"),
        ({"system": None}, "needs the key 'system'"),
        ({"system": "ICD9"}, "must say which ICD it is.*ICD9CM, ICD9Proc"),
        ({"patient_id": None}, "patient_id needs the name of a column"),
        ({"file": None}, "needs the key 'file' or 'query'"),
        ({"file": "dx_*.csv"}, "file matches no file"),
        ({"file": "[dx.csv, dx.tsv]"}, "one table twice"),
        ({"separator": "semicolon"}, "must be one character"),
        ({"query": "select 1"}, "both a file and a query"),
        ({"map": "{file: dx.csv, from: MRN, to: DX}"}, "map.to holds 2 values that are no RxNorm"),
        ({"date": "{column: day, file: visits.csv, by: MRN}"}, "date finds a second value"),
        ({"patients": "{file: dx.csv, born: x}"}, "patients has the unknown key 'born'"),
    ],
)
def test_a_mistake_names_its_key(mapped, change, message):
    keys = {"file": "dx.csv", "patient_id": "MRN", "code": "DX", "system": "ICD9CM"} | change
    mapping = "".join(f"{key}: {value}\n" for key, value in keys.items() if value)
    visits = "MRN,day\n7,2020-01-01\n7,2020-01-02\n"
    with pytest.raises(PhenoloopError, match=f"map.yaml: .*{message}"):
        mapped(mapping, {"dx.csv": DIAGNOSES, "dx.tsv": DIAGNOSES, "visits.csv": visits})


def test_a_shifted_row_of_patients_is_refused(mapped):
    mapping = MAPPING.replace("{", "{file: dx.csv, patients: {file: people.csv, sex: sex}, ")
    with pytest.raises(
        PhenoloopError, match=r"people\.csv has more cells than the header in row 3"
    ):
        mapped(mapping, {"dx.csv": DIAGNOSES, "people.csv": "MRN,name,sex\n007,A,F\n7,B,M,F\n"})


def test_a_file_without_a_header_is_not_quoted(mapped):
    with pytest.raises(PhenoloopError) as raised:
        mapped(MAPPING.replace("{", "{file: dx.csv, "), {"dx.csv": "mrn4711,2020-01-02,0389\n"})
    assert "4711" not in str(raised.value)
