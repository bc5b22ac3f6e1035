"""Small files are read together, and each comes out as it would alone."""

import gzip
from pathlib import Path

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import open_dataset
from phenotype_lib.ingest import ingest, read_inputs, read_pieces
from tests.support.events import detailed_events

HEADER = "patient_id,date,system,code,count,value,end_date\n"
ORDINARY = [
    "a,2020-01-01,ICD9CM,250.00,,1.5,\n\nb,2020-01-02,ICD9CM,25A,2,,\nb,,lab,x,,<5,\n",
    "b,2020-02-01,lab,x,3,7,2020-02-03\r\nc,2020-02-30,lab,y,,,\r\nc,2020-02-02,dx,,,,",
    "",
    "c,2020-03-01,lab,z,0,,\nc,2020-03-01,lab,x,,,,more\n,2020-03-01,dx,1,,,\n(3 rows)\n",
    'é,2020-04-01,lab,"p, q",,,\n',
]
ODD = {
    "none": [],
    "two lines in a cell": ['d,2020-05-01,lab,x,,"two\nlines",\nd,never,lab,x,,,\n'],
    "a quote left open": ['d,2020-05-01,lab,"x,,,\n', 'e,2020-05-02,lab,y",,,\n'],
    "both orders": ["d,13/02/2020,lab,x,,,\nd,01/02/2020,lab,x,,,\n", "e,02/14/2020,lab,x,,,\n"],
    "no order": ["d,13/02/2020,lab,x,,,\n", "e,01/02/2020,lab,x,,,\n"],
    "short years": ["d,13/02/20,lab,x,,,\n"],
    "decimal commas": ['d,2020-05-01,lab,x,,"2,5",\n'],
    "an unclear comma": ['d,2020-05-01,lab,x,,"1,200",\n'],
    "thousands": ["d,2020-05-01,lab,x,2.000,,\n", "e,2020-05-01,lab,x,1.200,,\n"],
    "float ids": ["1.0,2020-05-01,lab,x,,,\n"],
    "an unreadable end": ["d,2020-05-01,lab,x,,,soon\n"],
    "lost zeros": ["".join(f"d,2020-05-01,ICD9CM,{code},,,\n" for code in (42, 88, 389))],
    "other version": ["d,2020-05-01,ICD9CM,E860,,,\nd,2020-05-01,ICD9CM,E876,,,\n"],
}


def outcome(workspace, folder, name, **options):
    try:
        report = ingest(workspace, folder, name=name, **{"max_rejected": 1} | options)
    except PhenoloopError as error:
        return str(error)
    dataset = open_dataset(workspace, name)
    return (
        report | dict.fromkeys(("name", "created_at", "rejects_file")),
        Path(report["rejects_file"]).read_text(),
        sorted(detailed_events(dataset, "count", "value", "result", "end", "file").rows(), key=str),
        dataset.input_files().drop("stamp").rows(),
        dataset.manifest["feeds"],
    )


@pytest.fixture
def compared(workspace, tmp_path, monkeypatch):
    """Loads the texts as files, both ways. Returns how many batches were checked together."""

    def compare(texts, suffix="csv", **options):
        (folder := tmp_path / "export").mkdir()
        for number, text in enumerate(texts):
            path, content = folder / f"{number}.{suffix}", (HEADER + text).encode()
            if suffix == "parquet":
                rows = pl.read_csv(content, infer_schema=False, truncate_ragged_lines=True)
                rows.write_parquet(path)
            else:
                content = (HEADER + text).encode("cp1252" if number % 2 == 0 else "utf-8")
                path.write_bytes(gzip.compress(content) if suffix == "csv.gz" else content)
        batches, check = [], read_pieces.check
        monkeypatch.setattr(read_pieces, "check", lambda *a: batches.append(1) or check(*a))
        together, count = outcome(workspace, folder, "together", **options), len(batches)
        monkeypatch.setattr(read_inputs, "SMALL_ROWS", -1)
        assert together == outcome(workspace, folder, "alone", **options)
        return count

    return compare


@pytest.mark.parametrize("odd", ODD)
def test_each_file_is_judged_alone(compared, odd):
    batches = compared([*ORDINARY[:2], *ODD[odd], *ORDINARY[2:]])
    assert batches == 1 or odd not in ("none", "two lines in a cell")


@pytest.mark.parametrize(
    "options",
    [
        {"suffix": "csv.gz", "shards": 3},
        {"suffix": "parquet"},
        {"key": "patient_id,code"},
        {"max_rejected": 0.6},
    ],
    ids=str,
)
def test_kinds_of_file_keys_and_limits(compared, options):
    assert compared([*ORDINARY, "b,2020-06-01,lab,x,0,,\n"], **options) == 1
