"""The Prefect server that runs for the length of one command."""

import contextlib
import sqlite3

from prefect import flow, task
from prefect.settings import get_current_settings

from phenotype_flows.connection import connected


def test_it_keeps_every_task_record_without_flushing_in_a_busy_loop(workspace):
    @task
    def step():
        pass

    @flow
    def fifty_steps():
        for _ in range(50):
            step()

    with connected(workspace):
        recorder = get_current_settings().server.services.task_run_recorder
        assert int(recorder.flush_interval) > 0  # the seconds that Prefect sleeps
        fifty_steps()

    with contextlib.closing(sqlite3.connect(workspace.root / "prefect" / "prefect.db")) as database:
        states = database.execute("SELECT state_type FROM task_run").fetchall()
    assert states == [("COMPLETED",)] * 50
