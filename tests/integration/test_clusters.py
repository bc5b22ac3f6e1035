"""PostgreSQL, S3, Dask and Ray as separate processes, chosen by settings alone."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

from phenotype_flows.executor import open_executor
from phenotype_lib import Phenoloop, PhenoloopError
from phenotype_lib.core import privacy
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.clusters import dask_cluster, ray_head, s3_server
from tests.support.pipelines import CONCEPTS, ID_PREFIX, Hospital, files_that_hold
from tests.support.servers import wait_until

START = {"action": "start", "concept": "worry", "codes": ["ICD9CM:300.00"]}
# In a process of its own, since this one may hold an embedded Ray.
DECIDE = """
import json, sys
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.host import open_host
with open_host(Workspace(sys.argv[1])) as host:
    print(json.dumps(host.session(sys.argv[2]).decide(json.loads(sys.argv[3]), user="ann")))
"""


class Watched:
    """Notes which steps went to the cluster."""

    def __init__(self, executor):
        self.executor, self.labels = executor, set()

    def map(self, step, items, label):
        self.labels.add(label)
        return self.executor.map(step, items, label)


def losing_a_worker(worker, client, work):
    """Run `work`, and kill the worker while it holds some of the steps."""
    pids = client.run(os.getpid)
    [address] = [address for address, pid in pids.items() if pid == worker.pid]
    worker.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        try:
            wait_until(lambda: result.done() or client.processing()[address], "steps to wait")
            assert not result.done(), result.result()
        finally:
            worker.kill()
        return result.result()


def folder(parent, name):
    (parent / name).mkdir()
    return parent / name


def test_a_cluster_gives_the_embedded_results(workspace, tmp_path, postgres_url):
    hospital = Hospital(tmp_path / "hospital")
    embedded = hospital.approve_model(workspace)
    proposal = embedded.curate("psych").decide(START)["proposal"]

    with (
        s3_server(folder(tmp_path, "s3")) as s3,
        privacy.environment(s3 | {"PHENOLOOP_DATABASE_URL": postgres_url}),
        dask_cluster(folder(tmp_path, "dask"), {}) as (dask, workers),
        privacy.environment(dask),
        open_executor(remote := Workspace(tmp_path / "remote")) as executor,
    ):
        loop = Phenoloop(remote.root, executor=(watched := Watched(executor)))
        loop.ingest(hospital.incoming, name="hospital", append=True, shards=4)
        loop.build(hospital.cohort)
        loop.approve(*loop.import_concepts(CONCEPTS))
        loop.fit("psych")
        loop.approve("psych")
        assert loop.library()["hash"].equals(embedded.library()["hash"])

        with ray_head(folder(tmp_path, "ray"), {}) as ray:
            session = loop.curate("psych").record.id
            command = [sys.executable, "-c", DECIDE, remote.root, session, json.dumps(START)]
            shown = subprocess.run(command, env=os.environ | ray, capture_output=True, text=True)
        assert shown.returncode == 0, shown.stderr
        assert json.loads(shown.stdout)["proposal"] == proposal

        hospital.deliver_the_rest()
        losing_a_worker(
            workers[0],
            executor.client,
            lambda: loop.ingest(hospital.incoming, name="hospital", append=True),
        )
        counts = loop.build(hospital.cohort).counts
        assert {"Building the cohort"} < watched.labels
        cli = Command(remote)
        cli.json("apply psych --out", hospital.out)
        assert cli.json("cleanup")["revisions"] == 0  # the session keeps the first build
        cli.json("backup", tmp_path / "backup")
        assert not list(remote.root.rglob("*.parquet"))

    embedded.ingest(hospital.incoming, name="hospital", append=True)
    assert_frame_equal(embedded.build(hospital.cohort).counts, counts, check_row_order=False)
    expected = embedded.apply("psych")
    assert_frame_equal(hospital.output("predictions"), expected.predictions.sort("patient_id"))
    assert_frame_equal(hospital.output("features"), expected.features.sort("patient_id"))
    assert not files_that_hold(tmp_path / "dask", ID_PREFIX)

    Command(Workspace(tmp_path / "restored")).json("restore", tmp_path / "backup")
    assert_frame_equal(Phenoloop(tmp_path / "restored").apply("psych").features, expected.features)


def test_dask_without_tls_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PHENOLOOP_DASK_ADDRESS", "tcp://127.0.0.1:1")
    with pytest.raises(PhenoloopError, match="only over TLS"), open_executor(Workspace(tmp_path)):
        pass
