"""`phenoloop worker`, as its own process, fires a real schedule."""

import json
import os
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import polars as pl
import psutil

from phenotype_lib.runs import list_runs
from phenotype_lib.workspace import locks
from tests.support.clusters import PHENOLOOP
from tests.support.pipelines import ID_PREFIX, Hospital, files_that_hold, webhook
from tests.support.servers import free_port, running, wait_until

ZONE = "Pacific/Kiritimati"
EVERY_FIVE_SECONDS = "* * * * * */5"


def today():
    return datetime.now(ZoneInfo(ZONE)).date().isoformat()


def in_state(workspace, state):
    return [run for run in list_runs(workspace) if run.state == state]


def test_a_schedule_keeps_its_model_and_outlives_a_kill(cli, tmp_path):
    workspace, port, began = cli.workspace, free_port(), today()
    hospital = Hospital(tmp_path / "hospital")
    loop = hospital.approve_model(workspace)
    command = [*PHENOLOOP, "--workspace", workspace.root, "worker", "--port", port]
    environment = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    log = tmp_path / "worker.log"
    with (
        webhook() as (url, received),
        log.open("w") as output,
        running(command, env=environment, stdout=output, stderr=subprocess.STDOUT) as worker,
    ):
        wait_until(lambda: worker.poll() or "Waiting for" in log.read_text(), "the worker")
        assert worker.poll() is None, log.read_text()
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/count").status_code == 401

        with locks.hold(workspace, "dataset hospital", busy=""):  # keeps the first run waiting
            pipeline = hospital.pipeline(webhook=url)
            cli.json("schedule --timezone", ZONE, "--cron", EVERY_FIVE_SECONDS, pipeline)
            loop.fit("psych", concepts=["anxiety"])
            assert loop.approve("psych") == ["psych@2"]
            wait_until(lambda: in_state(workspace, "running"), "a run")
            for process in psutil.Process(worker.pid).children(recursive=True):
                if any("/locks/" in file.path for file in process.open_files()):
                    process.kill()
        done = wait_until(lambda: in_state(workspace, "completed"), "the next run")[-1]
        assert [message["state"] for message in received] == ["crashed"]
        wait_until(lambda: "nightly.yaml has completed" in log.read_text(), "the worker's log")
        family = psutil.Process(worker.pid).children(recursive=True)
    assert worker.returncode == 0
    assert not psutil.wait_procs(family, timeout=20)[1]

    assert list_runs(workspace)[-1].state == "crashed"
    assert done.as_of in (began, today())
    manifest = json.loads((hospital.out / "manifest.json").read_text())
    assert manifest["model"]["ref"] == "psych@1"
    # Every outcome window closed years ago.
    assert pl.read_parquet(hospital.out / "predictions.parquet").is_empty()
    assert not files_that_hold(workspace.root / "prefect", ID_PREFIX)
