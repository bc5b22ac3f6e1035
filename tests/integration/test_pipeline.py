"""Pipelines through a real Prefect server, which the workspaces reach by URL."""

import json
import subprocess
import threading

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from prefect import get_client

from phenotype_flows import steps
from phenotype_flows.connection import connected
from phenotype_flows.server import local_server
from phenotype_lib import Phenoloop, privacy
from phenotype_lib.workspace import Workspace, locks
from tests.support.clusters import PHENOLOOP
from tests.support.pipelines import ID_PREFIX, Hospital, files_that_hold, webhook


@pytest.fixture(scope="module", autouse=True)
def prefect_home(tmp_path_factory):
    host = Workspace(tmp_path_factory.mktemp("prefect"))
    home = host.private_folder("prefect")
    password = privacy.prefect_environment(home)["PREFECT_API_AUTH_STRING"]
    with (
        local_server(host, schedules=False) as url,
        privacy.environment({"PHENOLOOP_PREFECT_URL": url, "PREFECT_API_AUTH_STRING": password}),
    ):
        yield home


@pytest.fixture
def hospital(tmp_path, workspace):
    hospital = Hospital(tmp_path / "hospital")
    hospital.approve_model(workspace)
    return hospital


def newest_artifact(workspace):
    with connected(workspace), get_client(sync_client=True) as client:
        return max(client.read_artifacts(), key=lambda artifact: artifact.created).data


def test_a_run_writes_what_apply_does(cli, hospital):
    run = cli.json("run", hospital.pipeline(publish="site"))
    direct = Phenoloop(cli.workspace.root).apply("psych")
    assert (run["state"], run["report"]["model"]["ref"]) == ("completed", "psych@1")
    assert_frame_equal(hospital.output("predictions"), direct.predictions.sort("patient_id"))
    assert_frame_equal(hospital.output("features"), direct.features.sort("patient_id"))
    assert (hospital.folder / "site" / "index.html").exists()


def test_an_incremental_run_equals_a_full_one_and_reports_the_drift(cli, hospital, tmp_path):
    first = cli.json("run --as-of 2013-06-30", hospital.pipeline())["report"]
    hospital.deliver_the_rest()
    second = cli.json("run --as-of 2014-01-15", hospital.pipeline())["report"]

    full = Phenoloop(cli.workspace.root)
    full.ingest(hospital.events, name="whole")
    expected = full.apply("psych", dataset="whole", as_of="2014-01-15").predictions
    assert expected.height > 50
    assert_frame_equal(hospital.output("predictions"), expected.sort("patient_id"))

    assert second["scores"]["previous_mean"] == first["scores"]["mean"]
    assert second["scores"]["stability_index"] > 0
    before = [concept["prevalence"] for concept in first["concepts"]]
    assert [concept["previous_prevalence"] for concept in second["concepts"]] == before
    artifact = newest_artifact(cli.workspace)
    assert all(f"## {title}" in artifact for title in ("Loaded", "Cohort", "Prevalence", "Scores"))
    assert "population stability index" in cli.run("runs 2").stdout


def test_small_counts_do_not_reach_the_report(cli, hospital):
    hospital.deliver_the_rest()
    with (hospital.incoming / "2.csv").open("a") as file:
        file.write(f"{ID_PREFIX}p1,2014-02-30,ICD9CM,311\n" * 3)
    report = cli.json("run", hospital.pipeline())["report"]
    assert list(report["loads"][0]["rejected_events"].values()) == [None]
    assert all(not step["patients"] % 10 for step in report["cohort"]["attrition"])
    assert "hidden" in newest_artifact(cli.workspace)


def test_concepts_give_features_alone(cli, hospital):
    cli.json("run", hospital.pipeline(model=None, concepts=["anxiety"]))
    assert hospital.output("features").columns == ["patient_id", "anxiety"]
    assert not (hospital.out / "predictions.parquet").exists()


def test_a_failure_calls_the_webhook_and_leaks_nothing(cli, hospital, prefect_home):
    with webhook() as (url, received):
        cli.json("run", hospital.pipeline(webhook=url))
        good = hospital.output("predictions")
        damaged = hospital.events.head(50).with_columns(date=pl.lit(f"{ID_PREFIX}-in-a-date"))
        damaged.write_csv(hospital.incoming / "2.csv")
        assert "2.csv" in cli.error("run", hospital.pipeline(webhook=url))
    assert [message["state"] for message in received] == ["failed"]
    assert_frame_equal(hospital.output("predictions"), good)
    assert [run["state"] for run in cli.json("runs")["runs"]] == ["failed", "completed"]

    assert ID_PREFIX not in json.dumps(received)
    assert files_that_hold(prefect_home, "2.csv")  # the error is there, so the search can see it
    for folder in (prefect_home, cli.workspace.root / "prefect", cli.workspace.root / "db"):
        assert not files_that_hold(folder, ID_PREFIX)
        assert not files_that_hold(folder, "hook-secret")


def test_a_step_is_tried_again_while_another_command_is_in_its_way(cli, hospital, monkeypatch):
    monkeypatch.setattr(steps, "RETRY_SECONDS", [0.5] * 50)
    hospital.deliver_the_rest()
    lock = locks.hold(cli.workspace, "dataset hospital", busy="")
    lock.__enter__()
    threading.Timer(3, lock.__exit__, [None] * 3).start()
    assert cli.json("run", hospital.pipeline())["report"]["loads"][0]["added_events"] > 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"model": "other"}, "other"),
        ({"modle": "psych"}, "Did you mean 'model'"),
        ({"concepts": ["anxiety"]}, "cannot stand beside"),
        ({"out": None}, "needs the key 'out'"),
        ({"cohort": "missing.yaml"}, "missing.yaml"),
        ({"out": "cohort.yaml"}, "is a file"),
        ({"out": "incoming/scores"}, "the next run would load"),
        ({"ingest": [{"path": "incoming", "name": "hospitl"}]}, "never see the new data"),
        ({"webhook": "example.org"}, "must be a URL"),
        ({"ingest": [{"path": "incoming", "name": "a"}, {"path": "gone", "name": "b"}]}, "gone"),
    ],
)
def test_a_mistake_in_the_pipeline_stops_it_before_any_load(cli, hospital, keys, cause):
    hospital.deliver_the_rest()
    before = cli.json("datasets")
    assert cause in cli.error("run", hospital.pipeline(**keys))
    assert cli.json("datasets") == before


def test_a_schedule_is_replaced_listed_and_removed(cli, hospital):
    pipeline = hospital.pipeline()
    assert "not a cron" in cli.error("schedule --cron nightly", pipeline)
    assert "not a time zone" in cli.error("schedule --cron '0 2 * * *' --timezone Paris", pipeline)
    cli.json("schedule --cron '0 2 * * *'", pipeline)
    cli.json("schedule --cron '30 3 * * 1' --timezone Europe/Paris", pipeline)
    [listed] = cli.json("schedule")["schedules"]
    assert (listed["cron"], listed["timezone"]) == ("30 3 * * 1", "Europe/Paris")
    assert listed["versions"] == ["psych@1"]
    cli.json("schedule --remove", pipeline)
    assert cli.json("schedule") == {"schedules": []}


def test_a_mistake_prints_its_cause_and_no_log(cli, hospital):
    command = [*PHENOLOOP, "--workspace", cli.workspace.root, "run", hospital.pipeline(model="x")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    assert done.stderr.count("\n") == 1


def test_the_report_warns_of_drift_between_two_versions(cli, hospital):
    assert cli.json("run", hospital.pipeline())["report"]["warnings"] == []
    cli.json("fit psych --concepts anxiety")
    cli.json("library approve psych")
    [warning] = cli.json("run", hospital.pipeline())["report"]["warnings"]
    assert warning.startswith("The last run applied psych@1, so")
