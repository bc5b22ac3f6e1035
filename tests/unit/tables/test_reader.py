import csv
import gzip
import io

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import csv_text, delimited, read_table, write_csv
from phenotype_lib.tables.writer import restored

COLUMNS = ["patient_id", "label"]


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, required=COLUMNS).rows()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("patient_id,label\n007,a\n7,\n", (2, 3)),
        ("\ufeffpatient_id,label\r\n007,a\r\n7,", (2, 3)),
        ("patient_id,label\r007,a\r7,\r", (2, 3)),
        ('"Label"; Patient ID \n"a"; 007 \n"";7\n', (2, 3)),
        ("sep=|\npatient-id|LABEL\n007|a\n7\n", (3, 4)),
        ("Export, of May\n\npatient_id\tlabel\t\n007\ta\t\n\t\t\n\n7\t\t\n", (4, 7)),
        ("patient_id,label\r\n---,--\r\n007,a\r\n7,\r\n\r\n(2 rows affected)\r\n", (3, 4)),
        ('patient_id, note, label\n007, "b, c", a\n7, , \n', (2, 3)),
        ('note,patient_id,label\n5" tape,007,a\nx,7,\n', (2, 3)),
        ('note,patient_id,label\n"two\nlines",007,a\nx,7,\n', (2, 3)),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, rows):
    assert read(tmp_path, text) == [(rows[0], "007", "a"), (rows[1], "7", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("patient_id,label\nSECRET,a,b\n", "more cells than the header in row 2"),
        ('patient_id,label\n1,a\n"SECRET,a\n2,b\n', "stray quote or line break in line 3"),
        ('patient_id,label\n1,"SECRET\n2,b\n3,5\'6"\n', "join several rows in line 2"),
        (b"patient_id,label\n" + b"1,a\n" * 70_000 + b"SECRET,\x81\n", "UTF-8 in line 70002"),
        ("patient_id,label\nSECRET,a\n".encode("utf-16-le"), "--encoding"),
        (gzip.compress(b"patient_id,label\nSECRET,a\n")[:-9], "cut short"),
        (b"PAR1 SECRET", "cannot be read as Parquet"),
        (b"PK\x03\x04 SECRET", "Unzip it"),
    ],
    ids=range(8),
)
def test_a_broken_file_names_its_fault_and_no_value(tmp_path, content, cause):
    with pytest.raises(PhenoloopError, match=cause) as raised:
        read(tmp_path, content)
    assert "SECRET" not in str(raised.value)


CELL = st.text('ab,"\né', min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(
    rows=st.lists(st.tuples(CELL, CELL), max_size=12), size=st.integers(1, 40), zip=st.booleans()
)
def test_blocks_end_where_rows_end(tmp_path_factory, rows, size, zip):
    csv.writer(text := io.StringIO()).writerows([COLUMNS, *rows])
    content = text.getvalue().encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", size)
        patch.setattr(delimited, "_SCAN_BYTES", 7)
        found = read(tmp_path_factory.mktemp("t"), gzip.compress(content) if zip else content)
    assert found == [(number, *row) for number, row in enumerate(rows, 2)]


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "table.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Exported in May")
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["Labels"], [], COLUMNS, ["007", 1], [123456789012, 0.5]]):
            sheet.write_row(number, 1, row)
        sheet.write_row(5, 1, ["8"])
        sheet.write_formula(5, 2, "=1/0", value="#DIV/0!")
    assert read_table(path, required=COLUMNS).rows() == [
        (4, "007", "1"),
        (5, "123456789012", "0.5"),
        (6, "8", "#VALUE!"),
    ]


def test_written_text_is_no_formula_and_can_be_restored(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "'=a", "'a", "a=b"]
    frame = pl.DataFrame({"=text": texts, "number": -1})
    assert csv_text(frame).splitlines()[:2] == ["'=text,number", "'=1+1,-1"]
    write_csv(frame, path := tmp_path / "out.csv")
    assert pl.read_csv(path).select(restored(pl.first())).to_series().to_list() == texts
    assert path.stat().st_mode & 0o777 == 0o600
