"""`phenoloop worker`, as its own process, fires a real schedule."""

import contextlib
import json
import os
import signal
import subprocess
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import psutil

from phenotype_lib.runs import list_runs
from phenotype_lib.runs.timetable import keep_schedule, list_schedules, set_due
from phenotype_lib.workspace import locks
from tests.support.clusters import PHENOLOOP
from tests.support.pipelines import ID_PREFIX, Hospital, files_that_hold, webhook
from tests.support.servers import free_port, running, wait_until

ZONE = "Pacific/Kiritimati"
EVERY_FIVE_SECONDS = "* * * * * */5"  # which the command refuses
PATIENCE = 300


def today():
    return datetime.now(ZoneInfo(ZONE)).date().isoformat()


def wait_for(workspace, state, after=0):
    def found():
        return [run for run in list_runs(workspace) if run.state == state and run.id > after]

    return wait_until(found, f"a run that is {state}", PATIENCE)[-1]


@contextlib.contextmanager
def worker_of(workspace, log):
    port = free_port()
    command = [*PHENOLOOP, "--workspace", workspace.root, "worker", "--port", port]
    environment = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    with (
        log.open("w") as output,
        running(command, env=environment, stdout=output, stderr=subprocess.STDOUT) as worker,
    ):
        wait_until(lambda: worker.poll() or "Waiting for" in log.read_text(), "it", PATIENCE)
        assert worker.poll() is None, log.read_text()
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/count").status_code == 401
        yield worker


def family_of(worker):
    return psutil.Process(worker.pid).children(recursive=True)


def test_a_schedule_keeps_its_model_and_outlives_a_stopped_and_a_killed_worker(cli, tmp_path):
    workspace, log, began = cli.workspace, tmp_path / "worker.log", today()
    hospital = Hospital(tmp_path / "hospital")
    loop = hospital.approve_model(workspace)
    with webhook() as (url, received):
        pipeline = hospital.pipeline(webhook=url, allow_missing=["recent"])
        with locks.hold(workspace, "dataset hospital", busy=""):  # keeps each run waiting
            with worker_of(workspace, log) as worker:
                cli.json("schedule --cron '0 0 29 2 *' --timezone", ZONE, pipeline)
                loop.fit("psych", concepts=["anxiety"])
                assert loop.approve("psych") == ["psych@2"]
                set_due(workspace, str(pipeline), "2024-02-28T10:00:00+00:00")  # it was missed
                stopped = wait_for(workspace, "running")
                family = family_of(worker)
            assert worker.returncode == 0
            assert not psutil.wait_procs(family, timeout=20)[1]

            with worker_of(workspace, log) as worker:
                killed = wait_for(workspace, "running", after=stopped.id)
                for process in [*family_of(worker), worker]:
                    process.send_signal(signal.SIGKILL)

        [schedule] = list_schedules(workspace)
        keep_schedule(workspace, replace(schedule, cron=EVERY_FIVE_SECONDS))
        with worker_of(workspace, log):
            made_up = wait_for(workspace, "completed", after=killed.id)
            done = wait_for(workspace, "completed", after=made_up.id)
            assert [m["run"] for m in received if m["state"] == "crashed"] == [1, 2]
            assert "nightly.yaml has completed" in log.read_text()

    assert (done.scheduled, done.user) == (True, schedule.user)
    assert done.as_of in (began, today())
    assert done.started_at < list_schedules(workspace)[0].due_at
    manifest = json.loads((hospital.out / "manifest.json").read_text())
    assert manifest["model"]["ref"] == "psych@1"
    assert not files_that_hold(workspace.root / "prefect", ID_PREFIX)
