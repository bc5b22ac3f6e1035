"""The record of runs, and when a schedule is overdue."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from phenotype_flows import webhook as alerts
from phenotype_lib.core.errors import BusyError, PhenoloopError
from phenotype_lib.runs import list_runs
from phenotype_lib.runs.record import Output
from phenotype_lib.runs.recorder import recording
from phenotype_lib.runs.text import outputs_text
from phenotype_lib.runs.timetable import is_owed, list_schedules, set_due, timestamp
from phenotype_lib.workspace import Workspace
from tests.support.pipelines import fall_due, webhook
from tests.support.servers import free_port, wait_until

KILLED = """
import itertools, os, sys
from phenotype_lib.runs.recorder import recording
from phenotype_lib.workspace import Workspace
with recording(Workspace(sys.argv[1]), "nightly", user="ada", scheduled=True) as run:
    with run.changing("dataset", "ward", itertools.count().__next__):
        pass
    with run.changing("scores", "/out", list):
        os.kill(os.getpid(), 9)
"""


def states(workspace):
    return [run.state for run in list_runs(workspace)]


def nightly(workspace, **options):
    return recording(workspace, "nightly", user="ada", **options)


def kill_a_run(workspace):
    assert subprocess.run([sys.executable, "-c", KILLED, workspace.root]).returncode == -9


def test_runs_of_one_pipeline_cannot_overlap(any_workspace):
    with nightly(any_workspace):
        assert states(any_workspace) == ["running"]
        with pytest.raises(BusyError, match="has not finished"), nightly(any_workspace):
            pass
        with recording(any_workspace, "weekly", user="ada"):
            pass
    assert states(any_workspace) == ["completed", "failed", "completed"]


def test_a_run_sees_the_last_good_one_after_a_failure_and_a_kill(any_workspace):
    with nightly(any_workspace):
        pass
    with pytest.raises(ValueError, match="secret"), nightly(any_workspace):
        int("secret")
    kill_a_run(any_workspace)
    killed, failed, good = list_runs(any_workspace)
    assert "secret" not in failed.error
    assert outputs_text(failed) == "No output changed."
    assert outputs_text(killed) == (
        "Changed: the dataset ward. May have changed: the scores in /out. No other output changed."
    )
    with nightly(any_workspace) as run:
        assert run.previous() == good
    assert states(any_workspace) == ["completed", "crashed", "failed", "completed"]


def test_a_step_that_fails_after_it_has_changed_something_says_so(workspace):
    files = []
    with nightly(workspace) as run:
        with pytest.raises(PhenoloopError), run.changing("site", "/site", files.copy):
            files.append("index.html")
            raise PhenoloopError
        with run.changing("site", "/site", files.copy):
            pass
    assert run.run.outputs == [Output("site", "/site", True)]


def test_a_run_as_of_a_day_is_compared_with_its_like(workspace):
    def seen(day):
        with nightly(workspace) as run:
            run.set(as_of=day)
            return run.previous() and run.previous().id

    assert [seen(day) for day in ["2020-01-01", None, "2020-01-02", None]] == [None, None, 1, 2]


def test_a_schedule_is_overdue_unless_it_is_only_waiting_its_turn(any_workspace):
    def overdue(**late):
        fall_due(any_workspace, "nightly", **late)
        return list_schedules(any_workspace)[0].overdue

    assert [overdue(minutes=m) for m in (-5, 1, 3)] == [False, False, True]
    with recording(any_workspace, "other", user="ada", scheduled=True):
        assert [overdue(hours=h) for h in (1, 7)] == [False, True]
    assert not overdue(hours=1)  # the worker has only just become free
    assert list_schedules(any_workspace, datetime.now(UTC) + timedelta(minutes=3))[0].overdue


def test_a_run_is_owed_once_it_is_due_or_was_cut_off(workspace):
    assert is_owed(workspace, fall_due(workspace, "nightly", seconds=5))
    tomorrow = fall_due(workspace, "nightly", days=-1)
    assert not is_owed(workspace, tomorrow)
    kill_a_run(workspace)
    assert is_owed(workspace, tomorrow)


def test_runs_names_an_overdue_schedule_and_the_webhook_hears_once(cli, monkeypatch):
    fall_due(cli.workspace, "nightly", hours=1)
    kill_a_run(cli.workspace)
    monkeypatch.setenv("PHENOLOOP_WEBHOOK_URL", f"http://127.0.0.1:{free_port()}/hook-secret")
    unheard = cli.run("runs")
    assert unheard.stdout.startswith("nightly is overdue")
    assert unheard.stderr == "The webhook of nightly did not take an alert: ConnectError.\n"
    with webhook() as (url, received):
        monkeypatch.setenv("PHENOLOOP_WEBHOOK_URL", url)
        for _ in range(2):
            assert cli.json("runs")["schedules"][0]["overdue"]
        assert [message["state"] for message in received] == ["crashed", "overdue"]

        monkeypatch.setattr(alerts, "WATCH_SECONDS", 0.05)
        set_due(cli.workspace, "nightly", timestamp(datetime.now(UTC) - timedelta(minutes=9)))
        with alerts.watching(Workspace(cli.workspace.root)):
            wait_until(lambda: len(received) == 3, "the next alert")
