"""The demo, and the examples of the README and the Python page, as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from phenotype_lib import Phenoloop
from tests.support.clusters import PHENOLOOP
from tests.support.events import make_dataset

ROOT = Path(__file__).parents[2]
HEAVY = {"dask", "fastapi", "numpy", "polars", "prefect", "ray", "sqlalchemy", "torch"}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def without_workspace(**variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    kept = {name: value for name, value in os.environ.items() if name != "PHENOLOOP_WORKSPACE"}
    return kept | {"PATH": path} | variables


def shell(script, folder, **variables):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=without_workspace(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_prints_a_model_and_commands_that_work(tmp_path):
    printed = shell("phenoloop demo --patients 3000", tmp_path)
    assert "synthetic" in printed
    assert re.search(r"→ anxiety\n(.*\n)*? +RxNorm:6470 +lorazepam", printed)
    assert re.search(r"\+\d\.\d\d +anxiety +odds ratio", printed)
    predictions = pl.read_parquet(tmp_path / "phenoloop-demo/example/out/predictions.parquet")
    assert predictions.height > 2000

    offered = printed.partition("Try next:\n")[2].splitlines()
    unattended = [line for line in offered if not re.search("phenoloop (serve|curate)", line)]
    assert "concept recall" in shell("\n".join(unattended), tmp_path)


def test_the_demo_keeps_out_of_a_workspace_in_use(cli):
    make_dataset(cli.workspace, "patient_id | code \n a | ICD9CM:311")
    assert "holds other work" in cli.error("demo")


def test_the_readme_takes_mimic_to_predictions(tmp_path, public_data):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    [script] = [block for block in examples("README.md", "sh") if "MIMIC" in block]
    printed = shell(script, tmp_path, MIMIC=str(public_data / "mimic3_demo"))
    for figure in ("100 patients", r"ICD9CM +1,761", r"ICD9Proc +506", r"CPT4 +1,579"):
        assert re.search(figure, printed)
    predictions = pl.read_parquet(tmp_path / "out" / "predictions.parquet")
    assert predictions.height == 68  # 32 of the 100 died during their first stay
    assert predictions["probability"].is_between(0, 1, closed="none").all()


def test_nhds_goes_through_simulate_and_apply(cli, tmp_path, public_data):
    files = public_data / "nhds2010" / "benchmark"
    cli.json("ingest --name nhds", files / "events.csv")
    cli.json("build", files / "cohort.yaml", "--out", tmp_path)
    simulated = cli.json("simulate nhds --restarts 1 --truth", files / "truth.csv")
    assert simulated["concept_recall"] > 0.85
    for line in (f"library import {files}/truth.csv", "library approve --all", "fit nhds"):
        cli.json(line)
    cli.json("library approve nhds")
    cli.json("apply nhds --out", tmp_path / "out")

    scored = pl.read_parquet(tmp_path / "out" / "predictions.parquet")
    scored = scored.join(pl.read_parquet(tmp_path / "cohort.parquet"), on="patient_id")
    assert scored.height == 31_240
    test = scored.filter(split="test")
    assert roc_auc_score(test["label"], test["probability"]) > 0.67


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example], names = examples("docs/python.md", "python"), {}
    exec(example, names)
    loop, scores = names["loop"], names["scores"]
    assert scores.features.columns == ["patient_id", "anxiety", "obesity"]
    assert scores.predictions["patient_id"].equals(names["cohort"].patients["patient_id"])

    some = names["events"].filter(pl.col("patient_id").is_in(scores.features[:9, 0].to_list()))
    alone = loop.score(some, model="psych").join(scores.predictions, on="patient_id")
    assert alone.height == 9
    assert (alone["probability"] - alone["probability_right"]).abs().max() < 1e-12
    assert loop.show("anxiety")["version"] == 1
    assert loop.library()["name"].sort().to_list() == ["anxiety", "obesity", "psych"]
    assert loop.find_codes("generalized anxiety", dataset="hospital")["code"][0] == "ICD9CM:300.02"
    truth = pl.DataFrame({"concept": ["anxiety"], "code": ["ICD9CM:300.0*"]})
    assert loop.simulate("psych", truth, restarts=2)["concept_recall"].len() == 2


def test_frames_give_ids_and_labels_exactly(tmp_path):
    loop = Phenoloop(tmp_path)
    ids = [f"{n:03}" for n in range(40)] + ["7"]
    loop.ingest(pl.LazyFrame({"patient_id": ids, "system": "ICD9CM", "code": "311"}), name="h")
    labels = pl.DataFrame({"patient_id": ids, "y": [n % 2 == 0 for n in range(41)]})
    built = loop.build({"name": "c", "dataset": "h", "outcome": {"table": labels, "column": "y"}})
    assert dict(built.patients.select("patient_id", "label").rows()) == dict(labels.rows())
    assert loop.cohort("c").counts["count"].sum() == 41


def test_help_imports_nothing_heavy():
    command = [PHENOLOOP[0], "-X", "importtime", *PHENOLOOP[1:], "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in names
    assert not names & HEAVY
