"""What `apply` writes, and when it refuses to."""

import json
import resource
import stat

import polars as pl
import pytest
from meds_evaluation.evaluate import evaluate_binary_classification

from phenotype_lib import library, review
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.dataset import open_dataset
from phenotype_lib.scoring.report import gated
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, hospital_library, released
from tests.support.models import written
from tests.support.pipelines import fall_due


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cohort(workspace):
    return hospital_library(workspace, 150)


@pytest.mark.parametrize("text", ["cohort: c.yaml\nout: out", "cohrt: c.yaml\nout: ./x/../out/"])
def test_a_schedules_folder_is_refused(cli, workspace, cohort, out, text):
    (pipeline := out.with_name("nightly.yaml")).write_text(text)
    fall_due(workspace, pipeline, minutes=0)
    assert "nightly.yaml, which is scheduled" in cli.error("apply psych --out", out)
    assert not out.exists()
    assert cli.json("apply psych --out", out.with_name("trial"))["patients"] == cohort.size


def test_the_manifest_names_what_made_the_files(cli, workspace, cohort, out):
    printed = cli.json("apply psych --out", out)
    assert json.loads((out / "manifest.json").read_text()) == printed
    table = written(out)
    assert table.columns == ["patient_id", *sorted(CONDITIONS), "probability"]
    assert table["patient_id"].to_list() == sorted(cohort.patients()["patient_id"])
    assert printed["dataset"]["hash"] == open_dataset(workspace, "hospital").artefact.hash
    assert printed["cohort"]["hash"] == cohort.artefact.hash
    assert printed["model"]["hash"] == library.get(workspace, "psych@1").hash
    for each in printed["concepts"]:
        assert each["hash"] == library.get(workspace, f"{each['name']}@{each['version']}").hash
        assert each["patients"] == table[each["name"]].sum()
    for each in printed["scores"]["histogram"]:
        inside = table["probability"].is_between(each["from"], each["to"], closed="left")
        assert each["patients"] == inside.sum()
    shown = gated(printed, Gate())
    assert all((each["patients"] or 0) % 10 == 0 for each in shown["scores"]["histogram"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()} == {0o600}


def test_a_disk_that_fills_up_is_named_and_the_last_outputs_stand(cli, workspace, cohort, out):
    cli.json("apply psych --no-model --out", out)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        error = cli.error("apply psych --out", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in error
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_a_draft_is_applied_only_when_asked_for_and_is_stamped(cli, cohort, out):
    cli.json("fit psych --name trial")
    assert "only a draft" in cli.error("apply psych --model trial --out", out)
    assert not out.exists()
    assert cli.json("apply psych --model trial --draft --out", out)["draft"]
    assert written(out)["draft"].all()
    assert json.loads(pl.read_parquet_metadata(out / "features.parquet")["phenoloop"])["draft"]
    assert not cli.json("apply psych --draft --out", out)["draft"]


def test_concepts_alone_leave_no_old_predictions_behind(cli, workspace, cohort, out):
    cli.json("apply psych --out", out)
    with_model = written(out).drop("probability")
    drafted(workspace, "pending", ["ICD9CM:401.9"])
    assert cli.json("apply psych --no-model --out", out)["model"] is None
    assert written(out).equals(with_model)
    cli.json("apply psych --concepts pending,anxiety@1 --draft --out", out)
    assert written(out).columns == ["patient_id", "pending", "anxiety"]


@pytest.mark.parametrize("name", ["^a.*$", "*", 'say "when", then', "label", "literal"])
def test_any_name_is_a_column(cli, workspace, cohort, out, name):
    released(workspace, name, CONDITIONS["anxiety"])
    cli.json("fit psych")
    cli.json("apply psych --draft --out", out)
    features = {column.name: column for column in pl.read_parquet(out / "features.parquet")}
    assert features[name].to_list() == features["anxiety"].to_list()
    assert features[name].dtype == pl.Int8
    assert cli.json("library diagnose", name)["definitions"][0]["found_patients"] > 0


def test_as_of_sees_no_later_event_and_accepts_a_day_without_patients(cli, workspace, cohort, out):
    tables = hospital_tables(150)
    tables["events"] = tables["events"].filter(pl.col("date") <= "2012-06-30")
    make_dataset(workspace, **tables, name="then")
    cli.json("apply psych --dataset then --as-of 2012-06-30 --out", out)
    then = written(out)
    assert cli.json("apply psych --as-of 2012-06-30 --out", out)["as_of"] == "2012-06-30"
    assert written(out).equals(then) and 20 < then.height < cohort.size / 2
    assert str(then["as_of"][0]) == "2012-06-30"
    assert cli.json("apply psych --as-of 2010-06-30 --out", out)["patients"] == 0
    assert written(out).schema == then.schema


def test_a_cohort_that_asks_another_question_is_refused(cli, workspace, cohort, out):
    changes = {
        "feature window (on days -365 to -1)": {"features": {"days": [-364, -1]}},
        "index (the first of RxNorm:36437)": {"index": {"last": PSYCH["index"]["first"]}},
    }
    for cause, change in changes.items():
        make_cohort(workspace, **PSYCH | change, name="other")
        assert f"made for another {cause}" in cli.error("apply other --model psych --out", out)
    assert "No model in use is named after" in cli.error("apply other --out", out)


def test_a_cohort_older_than_its_data_is_refused(cli, workspace, cohort, out):
    make_dataset(workspace, "patient_id | date | code \n p1 | 2012-01-01 | ICD9CM:311", append=True)
    assert "Run `phenoloop build` again" in cli.error("apply psych --out", out)


def test_deprecated_and_outgrown_versions_are_warned_of(cli, workspace, out):
    released(workspace, "rash", ["local:rash*", "local:itch"])
    tables = hospital_tables(60)
    new = tables["events"].head(2).with_columns(code=pl.Series(["local:itch", "local:rash 2"]))
    make_dataset(workspace, pl.concat([tables["events"], new]))
    make_cohort(workspace, **PSYCH)
    cli.json("fit psych")
    review.approve(workspace, "psych", user="bob")
    review.deprecate(workspace, "rash@1", user="bob", reason="too narrow")
    warnings = cli.json("apply psych --out", out)["warnings"]
    assert warnings[0] == "rash@1 is deprecated. `phenoloop library show rash@1` says why."
    assert "match the patterns of rash@1" in warnings[1]


def test_meds_evaluation_reads_the_predictions_and_agrees_with_the_card(
    cli, workspace, cohort, out
):
    assert "whole numbers" in cli.error("apply psych --meds --out", out)
    tables = {
        key: frame.with_columns(pl.col("patient_id").str.strip_prefix("p"))
        for key, frame in hospital_tables(150).items()
    }
    make_dataset(workspace, **tables, replace=True)
    make_cohort(workspace, **PSYCH)
    cli.json("fit psych")
    cli.json("library approve psych")
    cli.json("apply psych --meds --out", out)
    theirs = evaluate_binary_classification(pl.read_parquet(out / "meds_predictions.parquet"))
    theirs, ours = theirs["samples_equally_weighted"], cli.json("library card psych")["performance"]
    for key, own in (("roc_auc", "auroc"), ("average_precision", "auprc"), ("brier", "brier")):
        assert theirs[f"{key}_score"] == pytest.approx(ours["overall"][own], abs=1e-6)
