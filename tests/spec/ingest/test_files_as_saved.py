"""Files as hospitals' programs write them give the result of a clean one, or name their fault."""

import gzip
import sys
from datetime import date

import polars as pl
import pyreadstat
import pytest

from phenotype_lib.dataset import open_dataset
from phenotype_lib.library.concept_files import read_concepts
from phenotype_lib.tables import delimited, open_table, statistical
from phenotype_lib.tables.documents import load_yaml
from tests.support.events import stored_events

HEADER = "patient_id,date,system,code\n"
PATIENT, DATE, CODE, COUNT = range(4)
ACCENTED = HEADER + "1,2020-01-01,ICD9CM,250.00\n" * 9 + "Zoë,2020-01-02,unit,café €\n"


def saved(load, content, name="events.csv"):
    (path := load.folder / name).write_bytes(content)
    return path


def coded(system, *codes):
    return HEADER + "".join(f"1,2020-01-01,{system},{code}\n" for code in codes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_usual_encodings_read_alike(load, monkeypatch, encoding, pack):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 70)
    monkeypatch.setattr(delimited, "TOP_BYTES", 40)
    mark = "\ufeff" * (encoding == "utf-16-be")
    assert load.path(saved(load, pack((mark + ACCENTED).encode(encoding))))["events"] == 10
    assert (load.column(PATIENT)[-1], load.column(CODE)[-1]) == ("Zoë", "unit:café €")


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le", "shift_jis"])
def test_any_other_encoding_can_be_named(cli, load, encoding):
    code = "糖尿病" if encoding == "shift_jis" else "łóżko"
    path = saved(load, coded("unit", code).encode(encoding))
    (mapping := load.folder / "m.yaml").write_text(
        f"{{file: events.csv, encoding: {encoding}, patient_id: patient_id, code: code, system: x}}"
    )
    cli.json(f"ingest --name a --encoding {encoding}", path)
    cli.json("ingest --name b", mapping)
    found = [stored_events(open_dataset(cli.workspace, name))[0][CODE] for name in "ab"]
    assert found == [f"unit:{code}", f"x:{code}"]


def test_a_command_takes_the_encoding_of_a_concepts_file(cli, load):
    path = saved(load, "concept,code\nból,ICD9CM:338.0\nłuszczyca,ICD9CM:696.1\n".encode("cp1250"))
    assert "not an encoding" in cli.error("library import --encoding polish", path)
    assert "łuszczyca" in cli.run("library import --encoding cp1250", path).stdout


def test_a_concepts_file_from_r(load):
    path = saved(load, b'"concept","code","threshold","unit","reason"\n"a","ICD9CM:311",NA,NA,NA\n')
    (concept,) = read_concepts(path)
    assert (concept.threshold, concept.unit, concept.reasons) == (1, "days", {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_yaml_in_usual_encodings(load, encoding):
    path = saved(load, "name:\xa0déjà vu – 2\r\n".encode(encoding), "cohort.yaml")
    assert load_yaml(path).value == {"name": "déjà vu – 2"}


@pytest.mark.parametrize(
    ("name", "write"), [("e.xpt", pyreadstat.write_xport), ("E.DTA", pyreadstat.write_dta)]
)
def test_sas_and_stata_files(load, monkeypatch, name, write):
    monkeypatch.setattr(statistical, "PIECE_ROWS", 2)
    days = [date(2020, 1, day) for day in (1, 2, 3, 4)]
    rows = {"PATIENT_ID": [1.0, 2.0, 3.0, 1234567.0], "date": days, "system": "x", "code": "é"}
    write(pl.DataFrame(rows), path := load.folder / name)
    load.path(load.folder)
    assert load.column(PATIENT) == ["1", "1234567", "2", "3"]
    assert sorted(load.column(DATE)) == [day.isoformat() for day in days]
    assert set(load.column(CODE)) == {"x:é"}
    assert "cut short" in load.refused(saved(load, path.read_bytes()[:-70], f"cut{name}"))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "phenoloop[readstat]" in load.refused(path)


def noted(*notes):
    rows = (f"{n},2020-01-01,x,1,{note}\n" for n, note in enumerate(notes))
    return HEADER.replace("\n", ",note\n") + "".join(rows)


@pytest.mark.parametrize("closing", ["5'6\"", "5'6\" tall", '"a, b"', "none"])
@pytest.mark.parametrize("between", [0, 5])
def test_a_stray_quote_hides_no_row(load, closing, between):
    message = load.refused(noted("well", '"feels low', *["well"] * between, closing, "well"))
    assert "quote" in message
    assert "line 3" in message
    assert "feels" not in message


@pytest.mark.parametrize("row", ["{},2020-01-01,x,1", "{}, 2020-01-01, x, 1,well"])
def test_a_stray_quote_hides_no_short_or_spaced_row(load, row):
    rows = [row.format(n) for n in range(8)]
    for n, note in ((1, '"feels low'), (6, "5'6\"")):
        rows[n] = f"{rows[n].removesuffix(',well')},{note}"
    assert "join several rows in line 3" in load.refused(noted() + "\n".join(rows))


def test_a_stray_quote_in_the_header_hides_no_row(load):
    text = noted("well", '2"', "well")
    assert "join several rows in line 1" in load.refused(text.replace("note", '"note'))
    assert load(text.replace("note", '"a\nnote"'))["events"] == 3


def test_notes_of_several_lines_are_cells(load):
    notes = ['"BP 120/80\nWt 81,5 kg\n\n2019-05-01, seen"', '"Plan:\n1. Rest\n2. Fluids, 2 l"']
    assert load(noted(*notes, "well"))["events"] == 3


def test_quotes_that_hide_nothing_are_read(load):
    notes = ['"a, b"', '5" tape', "-", '6" tape', '"low" mood', '"Seen.\nOn 1, 2, 3, 4, 5 mg"']
    assert load(noted(*notes))["events"] == len(notes)


def test_blank_lines_take_no_more_memory_than_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LINES", 1000)
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b" + b"\r\n" * 9000 + b"1,2"))
    table = open_table(path)
    batches = list(table.batches(table.pieces()[0], ["a"]))
    assert max(batch.length for batch in batches) <= 1001
    assert sum(batch.length for batch in batches) == 9000


def test_words_for_an_empty_cell_are_no_patients(load):
    ids = ["NULL", "null", "NA", "N/A", ".", "nan", "None", "<NA>", "7"]
    report = load(HEADER + "".join(f"{id},2020-01-01,x,1\n" for id in ids), max_rejected=1)
    assert report["rejected_events"] == {"no patient id": 8}
    assert load.column(PATIENT) == ["7"]


def test_words_for_an_empty_cell_are_no_codes_counts_or_keys(load):
    rows = ["lab,NA,NULL,NULL", "lab,K,NA,NULL", "lab,NULL,1,a", "ICD9CM,NA,1,b", "NULL,311,1,c"]
    text = "patient_id,system,code,count,claim\n" + "".join(f"1,{row}\n" for row in rows)
    report = load(text, max_rejected=1, key="claim")
    assert report["rejected_events"] == {"no code": 2, "no system": 1}
    load("patient_id,system,code,claim\n2,lab,CL,NULL\n", "next.csv", append=True, key="claim")
    assert load.column(CODE) == ["lab:K", "lab:NA", "lab:CL"]
    assert load.column(COUNT) == [1, 1, 1]


@pytest.mark.parametrize("codes", [[250.0, 401.9, 311.0], [250.8, 401.9], [250.0, 496.0]])
def test_a_number_cell_that_lost_final_zeros_is_damaged(load, codes):
    rows = pl.DataFrame({"patient_id": "a", "system": "ICD9CM", "code": codes})
    rows.write_excel(path := load.folder / "events.xlsx")
    report = load.path(path, max_rejected=1)
    assert [reason[:12] for reason in report["rejected_events"]] == ["damaged code"]
    assert not any(code.startswith("ICD9CM:250") for code in load.column(CODE))
    assert report["events"] == len(codes) - 1


def test_text_saved_from_such_cells_is_damaged_too(load):
    assert "lost zeros" in load.refused(coded("ICD9CM", "250", "300", "296.2", "250.01", "311"))
    assert load(coded("ICD9CM", "250", "300", "296", "311"))["rejected"] == 0


@pytest.mark.parametrize(
    ("system", "code"),
    [
        ("ICD9CM", "E11.9"), ("ICD9CM", "I10"),
        ("ICD10CM", "4019"), ("ICD9Proc", "0DTJ4ZZ"), ("ICD10PCS", "47.01"),
    ],
)  # fmt: skip
def test_a_code_of_the_other_icd_version_is_named(load, system, code):
    assert f"code marked as {system}" in load.refused(coded(system, code))


def test_e_and_v_codes_that_only_the_other_version_completes_are_named(load):
    message = load.refused(coded("ICD10CM", "V5861", "V45.81", "I10", "E876"))
    assert "ICD9CM code marked as ICD10CM: 2 (row 2, 3)" in message
    assert any("other ICD version" in note for note in load(coded("ICD9CM", "E876"))["notes"])


def test_a_file_of_headings_is_not_taken_for_the_other_version(load):
    assert load(coded("ICD9CM", "E876", "E860", "250", "428", "V58"))["rejected"] == 0


def test_padding_is_no_part_of_a_code(load):
    load(coded("ICD10CM", "J90X", "j90.x", "E119XXX", "W19XXXA", "X58X", "R55--"))
    expected = ["E11.9", "J90", "J90", "R55", "W19.XXXA", "X58"]
    assert load.column(CODE) == [f"ICD10CM:{code}" for code in expected]


@pytest.mark.parametrize("mapping", [None, "{patient_id: mrn, code: dx, system: ICD10CM}"])
def test_a_first_row_that_is_no_header_is_not_shown(load, mapping):
    options = {"mapping": saved(load, mapping.encode(), "m.yaml")} if mapping else {}
    message = load.refused("smith,ICD10CM,I10\njones,ICD10CM,I10\n", **options)
    assert "not a header" in message
    assert "smith" not in message
