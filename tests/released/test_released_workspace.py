"""What users stored with a released version opens whole today."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from phenotype_lib import Phenoloop
from phenotype_lib.accounts import credentials
from phenotype_lib.cohort import build
from phenotype_lib.dataset import open_dataset
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.cohorts import write_spec

RELEASES = ["8be0e85"]
FOLDERS = ("phenotype_lib", "flows", "services")
MODELS = ("psych", "elicited")
HERE = Path(__file__).parent

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")


@pytest.fixture(scope="module", params=RELEASES)
def made(request, tmp_path_factory):
    """The folder in which the release has run `make_workspace.py`."""
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("made")
    archive = ["git", "-C", HERE.parents[1], "archive", request.param, *FOLDERS]
    if (taken := subprocess.run(archive, capture_output=True)).returncode:
        shallow = ["git", "-C", HERE.parents[1], "rev-parse", "--is-shallow-repository"]
        is_whole = subprocess.run(shallow, capture_output=True).stdout.strip() == b"false"
        absent = pytest.fail if is_whole and os.environ.get("CI") else pytest.skip
        absent(f"this clone lacks the commit {request.param}; run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(taken.stdout)) as files:
        files.extractall(code, filter="data")
    path = os.pathsep.join(map(str, (code, code / "flows", code / "services")))
    own = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    script = [sys.executable, HERE / "make_workspace.py", folder]
    subprocess.run(script, env=own | {"PYTHONPATH": path}, cwd=folder, check=True)
    assert Path(json.loads((folder / "answers.json").read_text())["code"]).is_relative_to(code)
    return folder


@pytest.fixture(scope="module")
def then(made):
    return json.loads((made / "answers.json").read_text())


@pytest.fixture(params=["as it was left", "restored from its backup"])
def loop(request, made, workspace, cli):
    if request.param == "restored from its backup":
        cli.json("restore", made / "backup")
        return Phenoloop(workspace.root, user="ann")
    return Phenoloop(shutil.copytree(made / "workspace", workspace.root.parent / "old"), user="ann")


def assert_keeps(now, then, path=""):
    """Today's answer may say more, and must say all that the earlier one did."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), path
        for key, value in then.items():
            assert_keeps(now[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for number, (one, other) in enumerate(zip(now, then, strict=True)):
            assert_keeps(one, other, f"{path}[{number}]")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), path


def only(record, *keys):
    return {key: record[key] for key in keys}


def assert_same_table(frame, path):
    earlier = pl.read_parquet(path)
    assert_frame_equal(frame.select(earlier.columns), earlier, check_row_order=False)


def test_the_dataset_and_the_cohort_are_as_they_were(loop, made, then):
    assert_keeps(Command(loop.workspace).json("datasets"), then["datasets"])
    cohort = loop.cohort("psych")
    assert_keeps(cohort.summary, only(then["cohort"], "hash", "patients", "attrition", "outcome"))
    assert_same_table(cohort.patients, made / "patients.parquet")
    assert_same_table(cohort.counts, made / "counts.parquet")


def test_every_draft_and_version_keeps_its_hashes_and_its_record(loop, then):
    kept = ("ref", "state", "hash", "review_hash", "codes", "threshold", "unit", "definition")
    kept += ("authors", "approver", "deprecation", "notes", "decisions", "patterns", "uses")
    assert {entry["kind"] for entry in then["entries"].values()} == {"concept", "rule", "model"}
    for ref, entry in then["entries"].items():
        assert_keeps(loop.show(ref), only(entry, *kept), ref)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_gives_the_same_predictions_and_figures(loop, made, then, model):
    scores = loop.apply("psych", model=model)
    assert_same_table(scores.predictions, made / f"{model}-predictions.parquet")
    assert_same_table(scores.features, made / f"{model}-features.parquet")
    figures = only(then["cards"][model], "hash", "intercept", "training", "performance")
    assert_keeps(Command(loop.workspace).json("library card", model), figures)


def test_a_curation_keeps_its_decisions_and_goes_on(loop, then):
    earlier = then["sessions"][0]
    session = loop.resume(earlier["session"])
    [concept], [was] = session.view()["concepts"], earlier["concepts"]
    assert_keeps(concept, only(was, "name", "threshold", "unit", "pinned", "patients"))
    verdicts = {code["code"]: only(code, "verdict", "origin", "reason") for code in was["codes"]}
    assert {"family", "proposal"} <= {verdict["origin"] for verdict in verdicts.values()}
    assert_keeps({code["code"]: code for code in concept["codes"]}, verdicts)
    assert session.save() == ["panic"]
    assert loop.show("panic@draft")["hash"] == then["entries"]["panic@draft"]["hash"]
    view = session.decide({"action": "skip", **session.view()["proposal"]["subject"]})
    assert view["step"] == earlier["step"] + 1


def test_an_elicitation_keeps_its_answers_and_goes_on(loop, then):
    earlier = then["sessions"][1]
    session = loop.resume(earlier["session"])
    view = session.view()
    answers = [only(each, "feature", "answer", "strength") for each in earlier["answered"]]
    assert_keeps(view["answered"], answers)
    question = next(each for each in view["questions"] if not each["answer"])
    answer = {"feature": question["feature"], "answer": "raises"}
    view = session.decide({"action": "answer", "answers": [answer]})
    assert len(view["answered"]) == len(answers) + 1


def test_runs_accounts_and_tokens_are_kept(loop, then):
    cli = Command(loop.workspace)
    assert_keeps(cli.json("runs"), then["runs"])
    assert_keeps(cli.json("users list"), then["users"])
    assert credentials.holder(loop.workspace, "token", then["token"]).name == "bo"


def test_the_dataset_takes_another_load_and_the_cohort_is_built_again(loop, made, then):
    [before] = then["datasets"]["datasets"]
    visit = {"patient_id": "new", "date": before["data_end"], "system": "ICD9CM", "code": "311"}
    report = loop.ingest(pl.DataFrame([visit]), name="hospital", append=True)
    assert (report["events"], report["patients"]) == (before["events"] + 1, before["patients"] + 1)
    assert_same_table(loop.build(made / "cohort.yaml").counts, made / "counts.parquet")
    assert_same_table(loop.apply("psych").predictions, made / "psych-predictions.parquet")


def test_drugs_that_were_stored_as_ingredients_open_and_take_a_load(made, tmp_path):
    loop = Phenoloop(shutil.copytree(made / "pharmacy", tmp_path / "pharmacy"), user="ann")
    dispensed = pl.read_parquet(made / "dispensed.parquet")

    def check(events):
        dataset = open_dataset(loop.workspace, "pharmacy")
        mapped = events.filter(pl.col("code") != "00000000044")
        figures = (mapped.height, mapped["patient_id"].n_unique())
        assert dataset.codes().filter(code="RxNorm:2551")["events", "patients"].row(0) == figures
        assert dataset.volume()["events"].sum() == events.height
        often = (
            events.filter(code="00000000033").group_by("patient_id").len().filter(pl.col("len") > 4)
        )
        rule = {"codes": ["NDC:00000000033"], "min_count": 5, "unit": "events"}
        cohort = build(loop.workspace, write_spec(tmp_path, dataset="pharmacy", include=[rule]))
        assert set(cohort.patients()["patient_id"]) == set(often["patient_id"]) != set()

    assert_same_table(loop.cohort("filled").counts, made / "filled.parquet")
    check(dispensed)
    more = dispensed.tail(200).with_columns(pl.col("date") + pl.duration(days=10))
    report = loop.ingest(more, name="pharmacy", append=True)
    assert (report["added_events"], report["events"]) == (200, 3200)
    check(pl.concat([dispensed, more]))
    assert_same_table(loop.cohort("filled").counts, made / "filled.parquet")
    assert_same_table(loop.build(made / "filled.yaml").counts, made / "filled.parquet")


def test_the_bundle_imports_with_its_hashes(made, then, tmp_path):
    elsewhere = Phenoloop(tmp_path / "elsewhere")
    Command(Workspace(elsewhere.workspace.root)).json("library import", made / "site")
    for entry in then["entries"].values():
        if entry["version"]:
            assert_keeps(elsewhere.show(entry["ref"]), only(entry, "hash", "codes", "state"))
