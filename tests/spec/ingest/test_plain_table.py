"""The plain event table: what is stored, what is rejected, and what fails."""

import gzip
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from phenotype_lib.ingest import ingest
from phenotype_lib.tables import delimited, read_table
from phenotype_lib.workspace import Workspace, audit
from tests.support.events import event_table

HEADER = "patient_id,date,system,code\n"
EVENTS = """
    patient_id | date       | code
    ann        | 2020-03-01 | icd9cm:29620
    ann        | 2020-03-01 | ICD9CM:296.20
    bob        | 2021-07-15 | RxNorm:36437
"""
STORED = [
    ("ann", "2020-03-01", "ICD9CM:296.20", 1),
    ("ann", "2020-03-01", "ICD9CM:296.20", 1),
    ("bob", "2021-07-15", "RxNorm:36437", 1),
]


def good_rows(number):
    return "".join(f"p{n % 9},2020-01-{n % 28 + 1:02},ICD9CM,311\n" for n in range(number))


@pytest.mark.parametrize("name", ["e.csv", "e.tsv", "e.csv.gz", "e.parquet", "e.xlsx"])
def test_every_kind_of_file_gives_the_same_events(load, name):
    rows, path = event_table(EVENTS), load.folder / name
    typed = rows.with_columns(pl.col("date").str.to_date())
    {
        ".csv": lambda: rows.write_csv(path),
        ".tsv": lambda: rows.write_csv(path, separator="\t"),
        ".gz": lambda: path.write_bytes(gzip.compress(rows.write_csv().encode())),
        ".parquet": lambda: typed.write_parquet(path),
        ".xlsx": lambda: typed.write_excel(path),
    }[path.suffix]()
    report = load.path(path, shards=3)
    assert load.events == STORED
    assert (report["patients"], report["events"], report["rejected"]) == (2, 3, 0)
    assert report["events_by_system"] == {"ICD9CM": 2, "RxNorm": 1}
    assert (load.dataset.data_start, load.dataset.data_end) == (date(2020, 3, 1), date(2021, 7, 15))


def test_undated_events_with_counts(load):
    load('patient_id,system,code,count\n1,word,Crispy,3\n1,word,crispy,\n2,word,a:b,"1,200"\n')
    assert not load.dataset.dated
    assert load.events == [
        ("1", None, "word:Crispy", 3),
        ("1", None, "word:crispy", 1),
        ("2", None, "word:a:b", 1200),
    ]


@pytest.mark.parametrize("block_bytes", [1 << 20, 300])
def test_every_row_is_stored_or_listed_with_its_reason(load, monkeypatch, block_bytes):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    bad = {
        "x1,2020-02-30,ICD9CM,311": "unreadable or impossible date",
        "x2,,ICD9CM,311": "no date",
        ",2020-01-01,ICD9CM,311": "no patient id",
        "#N/A,2020-01-01,ICD9CM,311": "no patient id",
        "x3,2020-01-01,,311": "no system",
        "x4,2020-01-01,ICD9CM,": "no code",
        "x5,2020-01-01,NDC,0": "no code",
        "x6,2020-01-01,ICD9CM,=1+1": "not a valid ICD9CM code",
        "x7,2020-01-01,ICD9CM,311,more": "more cells than the header",
        HEADER.strip(): "repeated header",
    }
    text = HEADER + "".join(f"{good_rows(9)}\n{row}\n" for row in bad)
    report = load(text, max_rejected=0.1, shards=2)
    assert (report["events"], report["rejected"], report["patients"]) == (90, 10, 9)
    listed = read_table(report["rejects_file"], required=["file", "reason", "code"], others=True)
    assert listed["reason"].to_list() == list(bad.values())
    lines = Path(report["rejects_file"]).read_text().splitlines()[1:]
    assert [int(line.split(",")[1]) for line in lines] == list(range(12, 112, 11))
    assert "'=1+1" in listed["code"]
    assert Path(report["rejects_file"]).stat().st_mode & 0o777 == 0o600


def test_one_unreadable_row_in_a_hundred_is_the_limit(load):
    bad = "SECRET,yesterday,ICD9CM,311\n"
    assert load(HEADER + good_rows(99) + bad)["rejected"] == 1
    message = load.refused(HEADER + good_rows(98) + bad * 2)
    assert "2 unreadable rows of 100" in message
    assert "unreadable or impossible date: 2 (row 100, 101)" in message
    assert "SECRET" not in message
    assert "yesterday" not in message
    assert load(HEADER + good_rows(98) + bad * 2, max_rejected=0.02)["events"] == 98


def test_the_limit_holds_for_each_file(load):
    load.write("large.csv", HEADER + good_rows(500))
    load.write("small.csv", HEADER + "1,2020-01-01,ICD9CM,?\n")
    assert "small.csv has 1 unreadable" in load.refused(load.folder)


def test_rejects_can_be_listed_after_a_failure_or_a_success(load, tmp_path):
    text, first, second = (
        HEADER + good_rows(9) + "1,2020-01-01,ICD9CM,?\n",
        *map(tmp_path.joinpath, ["first.csv", "second.csv"]),
    )
    assert str(first) in load.refused(text, rejects=first)
    load(text, max_rejected=0.5)
    load(text, max_rejected=0.5, rejects=second)
    assert first.read_text() == second.read_text()
    assert "events.csv,11,not a valid ICD9CM code,1,2020-01-01,ICD9CM,?" in first.read_text()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (
            "pid,date,system,code\n1,2020-01-01,x,1\n",
            {},
            "no 'patient_id' column (found: pid, date",
        ),
        ("patient_id,visit_date,system,code\n1,2020-01-01,x,1\n", {}, "Rename it to 'date'"),
        ("patient_id,code,system,code\n1,1,x,1\n", {}, "more than one 'code' column"),
        ("MRN4711,2020-01-01,x,1\n", {}, "its first row is not a header"),
        ("", {}, "is empty"),
        (HEADER, {}, "would have no events"),
        (HEADER + good_rows(3) + '1,"2020,x,1\n', {}, "stray quote or line break in line 5"),
        (HEADER + good_rows(3), {"format": "hl7"}, "Valid formats: plain, "),
        (HEADER + good_rows(3), {"date_format": "DD/MM/YYYY"}, "not a date format"),
        (HEADER + good_rows(3), {"max_rejected": 5}, "share from 0 to 1"),
        (HEADER + good_rows(3), {"data_start": "2030-01-01"}, "No event lies between"),
        (HEADER + good_rows(3), {"replace_dates": "covered"}, "needs --append"),
        ("patient_id,system,code\n1,x,1\n", {"append": True}, "dated throughout or not at all"),
    ],
)
def test_a_failure_names_its_cause_and_changes_nothing(load, text, options, cause):
    load(EVENTS, "earlier.csv")
    assert cause in load.refused(text, **options)
    assert load.events == STORED


def test_the_rejects_file_cannot_overwrite_or_join_the_input(load):
    path = load.write("events.csv", EVENTS)
    assert "among the input" in load.refused(path, rejects=path)
    assert "among the input" in load.refused(load.folder, rejects=load.folder / "rejects.csv")


def test_a_folder_leaves_out_hidden_files_and_its_workspace_and_names_the_rest(load):
    load.write("events.csv", EVENTS)
    load.write(".~lock.events.csv", "open")
    load.write("more.txt", HEADER + good_rows(2))
    load.write("about.txt", "Exported in May")
    inside = Workspace(load.folder / "workspace")
    for name in ("first", "second"):
        report = ingest(inside, load.folder, name=name)
    assert report["events"] == 5
    assert report["notes"] == ["Not read, as not CSV, TSV, Parquet, xlsx, SAS or Stata: about.txt."]


def test_a_snapshot_replaces_the_dataset_and_is_audited(load):
    load(EVENTS)
    assert (
        load(HEADER + "cat,2022-01-01,x,1\n", "next.csv", user="dana", replace=True)["revision"]
        == 2
    )
    assert load.events == [("cat", "2022-01-01", "x:1", 1)]
    newest = audit.entries(load.workspace)[0]
    assert (newest["user"], newest["action"]) == ("dana", "dataset.ingest")


@pytest.mark.parametrize(
    ("stray", "option", "day"),
    [("1900-01-01", "data_start", date(2020, 1, 1)), ("2099-12-31", "data_end", date(2020, 1, 28))],
)
def test_a_stray_date_is_stored_outside_the_period(load, stray, option, day):
    report = load(HEADER + good_rows(200) + f"p1,{stray},ICD9CM,311\n")
    assert getattr(load.dataset, option) == day
    assert (report["events"], report["outside_period_events"]) == (201, 1)
    load(HEADER + "p2,2020-01-15,ICD9CM,311\n", "late.csv", append=True)
    assert getattr(load.dataset, option) == day


def test_a_declared_end_moves_on_with_later_events(load):
    load(HEADER + good_rows(5), data_start="2019-01-01", data_end="2020-01-31")
    load(HEADER + "p1,2020-02-02,x,1\n", "next.csv", append=True)
    assert (load.dataset.data_start, load.dataset.data_end) == (date(2019, 1, 1), date(2020, 2, 2))
