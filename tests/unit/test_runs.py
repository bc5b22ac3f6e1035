import subprocess
import sys
from datetime import date

import pytest

from phenotype_lib.errors import BusyError
from phenotype_lib.runs import list_runs
from phenotype_lib.runs.record import record_run

KILLED = """
import os, sys
from phenotype_lib.runs.record import record_run
from phenotype_lib.workspace import Workspace
record_run(Workspace(sys.argv[1]), "nightly", None, lambda _: os.kill(os.getpid(), 9))
"""


def states(workspace):
    return [run.state for run in list_runs(workspace)]


def test_runs_of_one_pipeline_cannot_overlap(any_workspace):
    def work(previous):
        assert states(any_workspace) == ["running"]
        with pytest.raises(BusyError, match="has not finished"):
            record_run(any_workspace, "nightly", None, work)
        return {"other": record_run(any_workspace, "weekly", None, lambda _: {}).state}

    assert record_run(any_workspace, "nightly", None, work).report == {"other": "completed"}


def test_a_run_sees_the_last_good_one_after_a_failure_and_a_kill(any_workspace):
    record_run(any_workspace, "nightly", None, lambda _: {"n": 1})
    with pytest.raises(ValueError, match="secret"):
        record_run(any_workspace, "nightly", None, lambda _: {"n": int("secret")})
    assert subprocess.run([sys.executable, "-c", KILLED, any_workspace.root]).returncode == -9
    assert states(any_workspace) == ["crashed", "failed", "completed"]
    assert "secret" not in list_runs(any_workspace)[1].error

    rerun = record_run(any_workspace, "nightly", None, lambda last: {"n": last.report["n"] + 1})
    assert rerun.report == {"n": 2}
    assert states(any_workspace) == ["completed", "crashed", "failed", "completed"]


def test_a_run_as_of_a_day_is_compared_with_its_like(workspace):
    def seen(day):
        run = record_run(workspace, "nightly", day, lambda last: {"last": last and last.id})
        return run.report["last"]

    days = [date(2020, 1, 1), None, date(2020, 1, 2), None]
    assert [seen(day) for day in days] == [None, None, 1, 2]
