"""A Dask scheduler and two workers, each on a machine of its own, with PostgreSQL and S3."""

import contextlib
import sys
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from phenotype_flows.executor import open_executor
from phenotype_lib import Phenoloop, PhenoloopError
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.clusters import PHENOLOOP, new_site, outcome, phenoloop, under_way
from tests.support.network import PATIENCE
from tests.support.pipelines import ID_PREFIX, Hospital, files_that_hold

ADDRESS = "tls://scheduler:8786"
TLS = ["--tls-ca-file", "/tls/ca.crt", "--tls-cert", "/tls/tls.crt", "--tls-key", "/tls/tls.key"]
OPTIONS = [*TLS, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SETTINGS = {
    "PHENOLOOP_DASK_ADDRESS": ADDRESS,
    "PHENOLOOP_DASK_TLS_CA": "/tls/ca.crt",
    "PHENOLOOP_DASK_TLS_CERT": "/tls/tls.crt",
    "PHENOLOOP_DASK_TLS_KEY": "/tls/tls.key",
}
QUICK_TO_NOTICE = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s"}  # its least; 30 s is usual
QUICK_TO_GIVE_UP = {
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
    "DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT": "1s",
}
ONE_STEP = """
import os, sys
from phenotype_flows.executor import open_executor
from phenotype_lib.workspace import Workspace
with open_executor(Workspace()) as executor:
    executor.map(os.system, sys.argv[1:], "A step")
"""


class Cluster:
    def __init__(self, site, data, **scheduler_settings):
        self.site, self.processes = site, {}
        self.desk = site.machine("desk", mounts={"/data": data}, **SETTINGS)
        self.scheduler = site.machine("scheduler", **QUICK_TO_NOTICE, **scheduler_settings)
        self.workers = [site.machine(f"worker{n}", **QUICK_TO_NOTICE) for n in (1, 2)]
        self._launch(self.scheduler, "scheduler", "--protocol", "tls")
        self.start(*self.workers)

    def _launch(self, machine, *words):
        command = [*PHENOLOOP, "launch", "dask", *words, "--host", machine.address, *OPTIONS]
        self.processes[machine] = machine.start(*command)

    def start(self, *workers):
        for worker in workers:
            self._launch(worker, "worker", ADDRESS, "--nthreads", 1)
        for worker in workers:
            worker.wait_for_text("Registered to", self.processes[worker])

    def kill(self, machine):
        self.processes[machine].kill()

    def losing_a_worker(self, lose, *words):
        """Run a command, and lose a worker in the middle of a step. Returns that worker.

        The store is kept from the workers until one of them waits for it, which only a step does.
        """
        storage = self.site.storage
        with under_way(self.desk, *words) as command, contextlib.ExitStack() as held:
            for worker in self.workers:
                held.enter_context(worker.out_of_reach(storage))
            busy = self.desk.wait_until(
                lambda: [w for w in self.workers if w.waits_for(storage)], "a step", command
            )
            lose(busy[0])
            held.close()
            assert "error" not in (printed := outcome(command)), printed
        return busy[0]

    def failure(self, shell_step, *, losing=()):
        """The error that ends a run of one step, if machines are lost once the step has begun."""
        marks = [worker.root / "tmp" / "begun" for worker in self.workers]
        run = self.desk.start(sys.executable, "-c", ONE_STEP, f"touch /tmp/begun; {shell_step}")
        if losing:
            self.desk.wait_until(lambda: any(map(Path.exists, marks)), "the step", run)
        for machine in losing:
            self.kill(machine)
        run.wait(PATIENCE)
        for mark in marks:
            mark.unlink(missing_ok=True)
        return self.desk.printed_by(run)


@pytest.mark.long
def test_results_equal_a_local_runs_though_one_worker_is_killed_and_one_cut_off(cli, tmp_path):
    hospital = Hospital(tmp_path / "data")
    local = hospital.approve_model(cli.workspace)
    cli.json("backup", hospital.folder / "before")
    hospital.deliver_the_rest()
    with new_site(tmp_path) as site:
        cluster = Cluster(site, hospital.folder)
        desk = cluster.desk
        phenoloop(desk, "restore", "/data/before")

        load = ["ingest", "/data/incoming", "--name", "hospital", "--append"]
        killed = cluster.losing_a_worker(cluster.kill, *load)
        cluster.start(killed)
        cluster.losing_a_worker(lambda worker: worker.cut_off(), "build", "/data/cohort.yaml")
        phenoloop(desk, "apply", "psych", "--out", "/data/out")
        assert phenoloop(desk, "cleanup")["files"]
        phenoloop(desk, "backup", "/data/after")

    local.ingest(hospital.incoming, name="hospital", append=True)
    counts, expected = local.build(hospital.cohort).counts, local.apply("psych")
    assert_frame_equal(hospital.output("predictions"), expected.predictions.sort("patient_id"))
    assert_frame_equal(hospital.output("features"), expected.features.sort("patient_id"))
    for machine in (desk, cluster.scheduler, *cluster.workers):
        assert not files_that_hold(machine.root, ID_PREFIX)
        assert ID_PREFIX not in machine.log.read_text()

    Command(Workspace(tmp_path / "restored")).json("restore", hospital.folder / "after")
    restored = Phenoloop(tmp_path / "restored")
    assert_frame_equal(restored.cohort("psych").counts, counts, check_row_order=False)


def test_a_run_that_cannot_go_on_ends_and_says_why(tmp_path):
    with new_site(tmp_path, storage=False) as site:
        cluster = Cluster(site, tmp_path, **QUICK_TO_GIVE_UP)
        assert "ended each Dask worker" in cluster.failure("kill -9 $PPID")

        first, second = cluster.workers
        cluster.kill(first)
        cluster.kill(second)
        cluster.start(first)
        assert "lost all its workers" in cluster.failure("sleep 600", losing=[first])

        cluster.start(second)
        assert "scheduler went away" in cluster.failure("sleep 600", losing=[cluster.scheduler])


def test_dask_without_tls_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PHENOLOOP_DASK_ADDRESS", "tcp://127.0.0.1:1")
    with pytest.raises(PhenoloopError, match="only over TLS"), open_executor(Workspace(tmp_path)):
        pass
