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
from phenotype_flows.pipeline import pipeline_flow
from phenotype_flows.schedules import resume_schedules
from phenotype_flows.server import local_server
from phenotype_lib import Phenoloop
from phenotype_lib.core import privacy
from phenotype_lib.runs.plan import plan
from phenotype_lib.runs.spec import read_pipeline
from phenotype_lib.runs.timetable import drop_schedule, set_due
from phenotype_lib.workspace import Workspace, locks
from tests.support.clusters import PHENOLOOP
from tests.support.cohorts import CONDITIONS
from tests.support.pipelines import ID_PREFIX, Hospital, files_that_hold, webhook

NO_SINGLE = dict.fromkeys(("cohort", "model", "out"))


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


def test_a_run_generates_the_members_of_cohorts(cli, hospital):
    step = {"definitions": ["cohort.yaml"], "dataset": "hospital", "out": "members"}
    assert changed(cli.json("run", hospital.pipeline(**NO_SINGLE, generate=step))) == ["members"]
    members = pl.read_parquet(hospital.folder / "members" / "cohort.parquet")
    assert members.height == cli.json("cohorts psych")["patients"]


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


def many_cohorts(hospital, *entries):
    """The psych cohort with its model, the same with a concept, and then the entries."""
    other = "name: other\ndataset: hospital\nindex: {date: 2013-01-01}\nprior_observation: 30\n"
    (hospital.folder / "other.yaml").write_text(other)
    listed = [
        {"cohort": "cohort.yaml", "model": "psych", "out": "out/psych"},
        {"cohort": "other.yaml", "concepts": ["anxiety"], "out": "out/other"},
        *entries,
    ]
    return hospital.pipeline(**NO_SINGLE, cohorts=listed)


@pytest.mark.parametrize("day", [None, "2013-06-30"])
def test_many_cohorts_get_what_each_would_alone(cli, hospital, day):
    pipeline = many_cohorts(hospital, {"cohort": "cohort.yaml", "out": "out/all"})
    dated = ["--as-of", day] if day else []
    first = cli.json("run", pipeline, *dated)["report"]["cohorts"]
    second = cli.json("run --out", hospital.folder / "moved", pipeline, *dated)["report"]["cohorts"]
    assert [each["out"] for each in second] == ["out/psych", "out/other", "out/all"]
    assert second[0]["scores"]["previous_mean"] == first[0]["scores"]["mean"] > 0
    assert first[0]["cohort"]["patients"] < first[1]["cohort"]["patients"]

    alone = Hospital(hospital.folder / "alone").approve_model(Workspace(hospital.folder / "own"))
    alone.build(hospital.folder / "other.yaml")
    expected = {
        "psych/predictions": alone.apply("psych", as_of=day).predictions,
        "other/features": alone.apply("other", concepts=["anxiety"], as_of=day).features,
        "all/features": alone.apply("psych", concepts=[], as_of=day).features,
    }
    for name, table in expected.items():
        assert_frame_equal(hospital.output(name), table.sort("patient_id"))
        assert_frame_equal(pl.read_parquet(hospital.folder / "moved" / f"{name}.parquet"), table)
    assert "Cohort other" in cli.run("runs 1").stdout


def test_one_cohorts_mistake_fails_the_run_and_spares_the_others(cli, hospital):
    nobody = "name: nobody\ndataset: hospital\nindex: {first: [ICD9CM:999.9]}\n"
    (hospital.folder / "nobody.yaml").write_text(nobody)
    pipeline = many_cohorts(hospital, {"cohort": "nobody.yaml", "out": "out/nobody"})
    assert "Error: nobody: " in cli.error("run", pipeline)
    assert sorted(path.name for path in hospital.out.iterdir()) == ["other", "psych"]
    assert changed(cli.json("runs 1")) == ["cohort", "scores", "scores"]


def test_a_schedule_pins_each_entry_and_guards_each_folder(cli, hospital):
    entries = [{"cohort": "cohort.yaml", "out": "out/all"}]
    entries.append({"cohort": "cohort.yaml", "model": "psych@1", "out": "out/earlier"})
    cli.json("fit psych --concepts anxiety")
    cli.json("library approve psych")
    pipeline = many_cohorts(hospital, *entries)
    versions = cli.json("schedule --cron '0 2 * * *'", pipeline)["versions"]
    assert "which is scheduled" in cli.error("apply psych --out", hospital.out / "earlier")
    cli.json("fit psych")
    cli.json("library approve psych")

    planned = plan(cli.workspace, read_pipeline(pipeline), versions)
    concepts = sorted(f"{name}@1" for name in CONDITIONS)
    assert [sorted(s.versions) for s in planned] == [
        ["psych@2"],
        ["anxiety@1"],
        concepts,
        ["psych@1"],
    ]
    assert "asks for something else" in cli.error("run", many_cohorts(hospital, entries[1]))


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
        ({"cohorts": [{"cohort": "cohort.yaml"}]}, "cannot stand beside `cohorts`"),
        (NO_SINGLE | {"cohorts": [{"cohort": "cohort.yaml", "out": "a"}] * 2}, "cohorts[2].out"),
        (NO_SINGLE | {"cohorts": [{"model": "psych"}]}, "needs the key 'cohort'"),
        ({"webhook": "example.org"}, "must be a URL"),
        ({"ingest": [{"path": "incoming", "name": "a"}, {"path": "gone", "name": "b"}]}, "gone"),
    ],
)
def test_a_mistake_in_the_pipeline_stops_it_before_any_load(cli, hospital, keys, cause):
    hospital.deliver_the_rest()
    before = cli.json("datasets")
    assert cause in cli.error("run", hospital.pipeline(**keys))
    assert cli.json("datasets") == before
    [run] = cli.json("runs")["runs"]
    assert (run["state"], run["outputs"]) == ("failed", [])
    assert cause in run["error"]


def test_a_schedule_is_replaced_listed_and_removed(cli, hospital):
    pipeline = hospital.pipeline()
    for cron in ("nightly", "30 2 * * * *", "0 30 2 * * * *", "30 25 * * *", "@sometimes"):
        assert "not a cron" in cli.error("schedule --cron", cron, pipeline)
    for cron in ("30 2 31 2 *", "0 0 31 4,6 *"):
        assert "never comes" in cli.error("schedule --cron", cron, pipeline)
    assert "-02-29T02:30" in cli.json("schedule --cron '30 2 29 2 *'", pipeline)["due_at"]
    assert "not a time zone" in cli.error("schedule --cron '0 2 * * *' --timezone Paris", pipeline)
    cli.json("schedule --cron '30 3 * * 1' --timezone Europe/Paris", pipeline)
    drop_schedule(cli.workspace, str(pipeline), user="x")  # one that only Prefect knows is taken in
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


def changed(run):
    return [output["kind"] for output in run["outputs"] if output["changed"]]


def test_a_late_failure_says_which_outputs_it_had_replaced(cli, hospital):
    hospital.deliver_the_rest()
    (hospital.folder / "site").mkdir()
    (hospital.folder / "site" / "index.html").write_text("someone else's")
    account = f"Changed: the dataset hospital, the cohort psych, the scores in {hospital.out}."
    with webhook() as (url, received):
        assert account in cli.error("run", hospital.pipeline(publish="site", webhook=url))
    assert account in received[0]["text"]
    assert account in cli.run("runs 1").stdout
    assert cli.json("runs 1")["report"]["model"]["ref"] == "psych@1"

    (hospital.folder / "site" / "index.html").unlink()
    assert changed(cli.json("run", hospital.pipeline(publish="site"))) == ["scores", "site"]
    assert changed(cli.json("run", hospital.pipeline(publish="site"))) == ["scores"]


def test_a_run_whose_file_cannot_be_read_is_named_audited_and_told(cli, hospital, monkeypatch):
    monkeypatch.setenv("PHENOLOOP_USER", "ada")
    with webhook() as (url, received):
        cli.error("run", hospital.pipeline(modle="psych", webhook=url))
    cli.error("run", hospital.folder / "gone.yaml")
    assert [message["state"] for message in received] == ["failed"]
    assert [(r["user"], r["state"]) for r in cli.json("runs")["runs"]] == [("ada", "failed")] * 2
    newest = cli.json("audit")["entries"][:2]
    assert [(entry["user"], entry["action"]) for entry in newest] == [("ada", "run.start")] * 2


def test_the_notes_of_a_load_reach_the_run_and_not_prefect(cli, hospital):
    hospital.deliver_the_rest()
    (hospital.incoming / "minutes.docx").write_text("not a table")
    run = cli.json("run", hospital.pipeline())
    assert any("minutes.docx" in note["text"] for note in run["notes"])
    assert "minutes.docx" in cli.run("runs 1").stdout
    assert "minutes.docx" not in newest_artifact(cli.workspace)


def test_a_schedule_that_is_deployed_afresh_leaves_one_run_for_all_that_were_missed(cli, hospital):
    pipeline = str(hospital.pipeline())
    cli.json("schedule --cron '0 2 * * *'", pipeline)
    set_due(cli.workspace, pipeline, "2020-01-01T02:00:00+00:00")
    with connected(cli.workspace), get_client(sync_client=True) as client:
        for _ in range(2):
            resume_schedules(cli.workspace)
        waiting = [run for run in client.read_flow_runs() if run.state.is_scheduled()]
    assert [run.parameters["pipeline"] for run in waiting].count(pipeline) == 1


def test_a_run_by_hand_cannot_spoil_a_schedules_folder(cli, hospital):
    pipeline = hospital.pipeline(allow_missing=["recent"])
    cli.json("schedule --cron '0 2 * * *'", pipeline)
    cli.json("fit psych --concepts anxiety")
    cli.json("library approve psych")
    run = cli.json("run", pipeline)
    assert (run["as_of"], run["report"]["model"]["ref"]) == (run["started_at"][:10], "psych@1")

    nightly = (hospital.out / "manifest.json").read_text()
    assert "--out" in cli.error("run --as-of 2013-06-30", pipeline)
    copy = pipeline.with_name("copy.yaml")
    copy.write_text(pipeline.read_text())
    assert "which is scheduled" in cli.error("run", copy)
    assert "which is scheduled" in cli.error("schedule --cron '0 3 * * *'", copy)
    cli.json("run --as-of 2013-06-30 --out", hospital.folder / "past", pipeline)
    assert pl.read_parquet(hospital.folder / "past" / "predictions.parquet").height > 50
    assert (hospital.out / "manifest.json").read_text() == nightly


@pytest.mark.parametrize("day", ["2021-01-01", "1990-01-01"])
def test_a_day_that_the_data_misses_leaves_the_scores(cli, hospital, day):
    cli.json("run", hospital.pipeline())
    good = hospital.output("predictions")
    assert "Nothing was scored" in cli.error("run --as-of", day, hospital.pipeline())
    assert_frame_equal(hospital.output("predictions"), good)


def test_a_scheduled_run_on_undated_data_has_no_day(cli, tmp_path):
    (tmp_path / "events.csv").write_text("patient_id,system,code\na,L,x\nb,L,y\n")
    (tmp_path / "cohort.yaml").write_text("name: all\ndataset: survey\n")
    file = tmp_path / "nightly.yaml"
    file.write_text("ingest: [{path: events.csv, name: survey}]\ncohort: cohort.yaml\n")
    with connected(cli.workspace):
        run = pipeline_flow(str(cli.workspace.root), str(file), timezone="UTC", versions=[])
    assert (run.state, run.as_of, run.report["loads"][0]["snapshot"]) == ("completed", None, True)
