import re

import polars as pl

from tests.support.events import write_events


def events(folder):
    rows = [(f"p{n}", f"{2019 + n % 2}-06-01", "ICD9CM:311") for n in range(200)]
    rows += [(f"p{n}", "2020-06-01", "ICD9CM:999.99") for n in range(11)]
    rows += [("p1", "2020-06-01", "ICD9CM:998.88"), ("p1", "2020-06-31", "ICD9CM:311")]
    frame = pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")
    return write_events(folder / "events.csv", frame)


def test_the_quality_report(cli, tmp_path):
    text = cli.run("ingest --name hospital", events(tmp_path)).stdout
    assert "200 patients, 212 events, 2019-06-01 to 2020-06-01" in text
    for row in ("ICD9CM +212 +3 +2 +12", "2019 +100", "2020 +112"):
        assert re.search(f"^ *{row}$", text, re.MULTILINE), text
    assert "Commonest unknown codes: ICD9CM:999.99." in text  # and not the code of one patient
    assert "unreadable or impossible date: 1" in text
    assert "Nothing changed" in cli.run("ingest --name hospital", events(tmp_path)).stdout
    assert text.startswith(cli.run("datasets hospital").stdout)


def test_the_fixed_output_and_the_list(cli, tmp_path):
    assert "No datasets yet" in cli.run("datasets").stdout
    report = cli.json("ingest --name hospital", events(tmp_path))
    fixed = {"patients": 200, "events": 212, "events_by_system": {"ICD9CM": 212}, "rejected": 1}
    assert {key: report[key] for key in fixed} == fixed
    (tmp_path / "gone.csv").write_text("patient_id\np1\n")
    assert cli.json("ingest --name hospital --delete", tmp_path / "gone.csv")["patients"] == 199
    assert [(d["name"], d["revision"]) for d in cli.json("datasets")["datasets"]] == [
        ("hospital", 2)
    ]


def test_a_system_that_could_be_two_is_not_guessed(cli, tmp_path):
    (tmp_path / "events.csv").write_text("patient_id,system,code\n1,ICD-9,0117\n")
    text = cli.run("ingest --name hospital", tmp_path / "events.csv").stdout
    assert "ICD-9 is stored as a local system. Write ICD9CM or ICD9Proc" in text


def test_mistakes(cli, tmp_path):
    assert "Missing argument 'PATH'" in cli.error("ingest --name hospital")
    assert "no dataset named" in cli.error("ingest --name hospital --delete", events(tmp_path))
    assert "no dataset named" in cli.error("datasets hospital")
    assert "over the limit of 0%" in cli.error("ingest --name a --max-rejected 0", events(tmp_path))


def test_the_benchmarks_events(cli, public_data):
    path = public_data / "nhds2010" / "benchmark" / "events.csv"
    report, rows = cli.json("ingest --name nhds", path), pl.read_csv(path, infer_schema=False)
    assert (report["events"], report["rejected"]) == (rows.height, 0)
    assert report["patients"] == rows["patient_id"].n_unique()
