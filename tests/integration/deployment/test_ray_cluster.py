"""A Ray head and its workers, each on a machine of its own, with PostgreSQL and S3."""

import contextlib
import secrets
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psutil
import psycopg
import pytest
from polars.testing import assert_frame_equal

from phenotype_lib.accounts import credentials
from tests.conftest import Command
from tests.support.clusters import PHENOLOOP, api_client, new_site, phenoloop
from tests.support.network import PATIENCE
from tests.support.pipelines import CONCEPTS, Hospital
from tests.support.service import ApiSession, add_staff, ok

START = {"action": "start", "concept": "worry", "codes": ["ICD9CM:300.00"]}
ACCESS = {
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USE_TLS": "1",
    "RAY_TLS_CA_CERT": "/tls/ca.crt",
    "RAY_TLS_SERVER_CERT": "/tls/tls.crt",
    "RAY_TLS_SERVER_KEY": "/tls/tls.key",
}
# A silent node is given up after five checks: 20 s with these, and 65 s as a rule.
QUICK_TO_NOTICE = {"RAY_health_check_period_ms": "500", "RAY_health_check_timeout_ms": "3500"}
NODE = ACCESS | QUICK_TO_NOTICE | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
RESTARTS = 6
# The command `simulate` keeps work of this size to itself.
SIMULATE = f"""
from phenotype_lib import Phenoloop
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.runtime import ray_executor
with ray_executor(Workspace()) as executor:
    figures = Phenoloop(executor=executor).simulate("psych", "/data/truth.csv", restarts={RESTARTS})
figures.write_parquet("/data/figures.parquet")
"""


class Cluster:
    """Its head has no processors to offer, so every task runs on a worker."""

    def __init__(self, site, local, data):
        self.site = site
        self.token = credentials.create_token(local.workspace, "cleo", label="t", user="cleo")[1]
        Command(local.workspace).json("backup", data / "backup")
        self.head = site.machine("head", **NODE)
        head = self._launch(self.head, "--head", "--include-dashboard=false", "--num-cpus=0")
        address = {"PHENOLOOP_RAY_ADDRESS": "ray://head:10001"}
        self.desk = site.machine("desk", mounts={"/data": data}, **ACCESS, **address)
        phenoloop(self.desk, "restore", "/data/backup")
        self.head.wait_for_port(10001, head)

    def _launch(self, machine, *options):
        start = ["ray", "start", "--block", f"--node-ip-address={machine.address}"]
        return machine.start(*PHENOLOOP, "launch", *start, *options)

    def add_worker(self, name):
        worker = self.site.machine(name, **NODE)
        return worker, self._launch(worker, "--address=head:6379", "--num-cpus=1")


def titled(process, title):
    """Ray names a process after the task or the actor that it runs."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(word.startswith(f"ray::{title}") for word in process.cmdline())


def frozen_in_a_task(machine):
    for process in machine.processes():
        if titled(process, "_run_step"):
            process.suspend()
            if titled(process, "_run_step"):
                return True
            process.resume()
    return False


def hosted_off(machine, session):
    """Ray places a session on any node. One on this machine is ended, to be placed again."""
    ok(session.client.get(session.path))
    actors = [process for process in machine.processes() if titled(process, "SessionActor")]
    for actor in actors:
        actor.kill()
    return not actors


def waits_for_a_lock(db, machine):
    query = "SELECT 1 FROM pg_stat_activity WHERE client_addr = %s AND wait_event_type = 'Lock'"
    db.execute("SELECT pg_stat_clear_snapshot()")
    return db.execute(query, [machine.address]).fetchone()


@pytest.mark.long
def test_results_equal_a_local_runs_though_one_worker_is_killed_and_one_cut_off(cli, tmp_path):
    hospital = Hospital(tmp_path / "data")
    local = hospital.approve_model(cli.workspace)
    add_staff(cli.workspace)
    CONCEPTS.write_csv(hospital.folder / "truth.csv")
    proposal = local.curate("psych").decide(START)["proposal"]
    with ThreadPoolExecutor(1) as pool, new_site(tmp_path) as site:
        cluster = Cluster(site, local, hospital.folder)
        desk = cluster.desk
        first, node = cluster.add_worker("worker1")
        simulation = desk.start(sys.executable, "-c", SIMULATE)
        desk.wait_until(lambda: frozen_in_a_task(first), "a task", simulation)
        node.kill()
        second, _ = cluster.add_worker("worker2")
        server = desk.start(*PHENOLOOP, "serve")
        assert simulation.wait(PATIENCE) == 0, desk.log.read_text()
        desk.wait_for_text("Ctrl-C", server)

        with site.storage.entered():
            db = psycopg.connect(site.database, autocommit=True)
        with db, api_client("http://127.0.0.1:8000", cluster.token) as client:

            def decide():
                with desk.entered():
                    return session.decide(**START)

            with desk.entered():
                session = ApiSession(client)
                desk.wait_until(lambda: hosted_off(cluster.head, session), "a move", server)
            with db.transaction():
                db.execute("LOCK audit")  # the decision is written, and its entry here waits
                answer = pool.submit(decide)
                desk.wait_until(lambda: waits_for_a_lock(db, second), "the decision", server)
                second.cut_off()
            view = answer.result(PATIENCE)
            with desk.entered():
                assert len(session.log()) == 1

    assert view["proposal"] == proposal
    timeless = pl.exclude("ms_per_proposal")
    assert_frame_equal(
        pl.read_parquet(hospital.folder / "figures.parquet").select(timeless),
        local.simulate("psych", CONCEPTS, restarts=RESTARTS).select(timeless),
    )
