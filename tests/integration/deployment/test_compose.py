"""The image's steps and Compose's services, read from their files and run as plain processes."""

import graphlib
import json
import os
import secrets
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

from tests.support.clusters import ROOT, TOOLS, api_client, lend_vocabularies
from tests.support.image import Image
from tests.support.network import PATIENCE, private_network
from tests.support.pipelines import Hospital
from tests.support.postgres import create_database, postgres
from tests.support.servers import issue_certificate, program, wait_until
from tests.support.service import ApiSession, add_staff, ok

START = {"action": "start", "concept": "worry", "codes": ["ICD9CM:300.00"]}
NAMES = "DNS:dask-scheduler,DNS:ray,IP:172.30.0.10"


def variables_in(folder):
    return {
        "POSTGRES_PASSWORD": secrets.token_hex(32),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "PUBLIC_URL": "https://phenoloop.example:8443",
        "DATA_FOLDER": str(folder / "data"),
        "TLS_FOLDER": str(folder / "tls"),
    }


def configuration(variables):
    command = [program("docker-compose", TOOLS), "-f", ROOT / "infra" / "compose.yaml", "config"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run([*command, "--format=json"], env=environment, capture_output=True)


class Project:
    """Does what `docker compose up` does, as far as the file asks for it."""

    def __init__(self, network, services):
        self.network, self.services, self.image = network, services, Image(network)
        self.machines, self.processes = {}, {}
        needs = {name: service.get("depends_on", {}) for name, service in services.items()}
        for name in graphlib.TopologicalSorter(needs).static_order():
            for needed in needs[name]:
                self._await_health(needed)
            if services[name].get("command"):
                self._start(name, services[name])
            else:
                self._start_postgres(name, services[name]["environment"])

    def _start_postgres(self, name, variables):
        self.machines[name] = machine = self.network.machine(name, environment={"PATH": "/usr/bin"})
        user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
        with machine.entered():
            server = postgres("0.0.0.0", 5432, user, password=password)
            self.network.stack.enter_context(server)
            create_database(f"postgresql+psycopg://{user}:{password}@127.0.0.1", user)

    def _start(self, name, service):
        mounts = {volume["target"]: self._source(volume) for volume in service["volumes"]}
        address = (service["networks"]["inside"] or {}).get("ipv4_address")
        replicas = service.get("deploy", {}).get("replicas", 1)
        for own in [name, *(f"{name}-{n}" for n in range(1, replicas))]:
            self.machines[own] = self.image.container(
                own, address=address, mounts=mounts, environment=service["environment"]
            )
            lend_vocabularies(self.machines[own])
            self._run(own, service)

    def _run(self, name, service):
        self.processes[name] = self.machines[name].start(
            *self.image.entrypoint, *service["command"]
        )

    def crash_and_restart(self, name):
        self.processes[name].kill()
        wait_until(lambda: not self.machines[name].processes(), f"{name} to end")
        self._run(name, self.services[name])
        self._await_health(name)

    def _source(self, volume):
        """A named volume begins as the image's folder, with its owner."""
        if volume["type"] == "bind":
            return volume["source"]
        if not (folder := self.network.folder / f"volume-{volume['source']}").exists():
            original = f"{self.image.built.root}{volume['target']}"
            subprocess.run(["cp", "-a", original, folder], check=True)
        return folder

    def _await_health(self, name):
        machine, check = self.machines[name], self.services[name]["healthcheck"]["test"][1:]

        def healthy():
            with machine.started(*check) as process:
                return process.wait() == 0

        wait_until(healthy, f"{name} to be healthy", PATIENCE)

    def await_text(self, name, text):
        self.machines[name].wait_for_text(text, self.processes[name])

    def exec(self, name, *words):
        return json.loads(self.machines[name].run(*self.image.entrypoint, *words, "--json"))


@pytest.mark.long
def test_the_services_run_a_pipeline_and_a_session_as_one_machine_does(cli, tmp_path):
    hospital = Hospital(tmp_path / "data")
    local = hospital.approve_model(cli.workspace)
    add_staff(cli.workspace)
    cli.json("backup", hospital.folder / "backup")
    hospital.deliver_the_rest()
    hospital.pipeline()
    local.ingest(hospital.incoming, name="hospital", append=True)
    local.build(hospital.cohort)
    expected = local.apply("psych").predictions
    proposal = local.curate("psych").decide(START)["proposal"]

    variables, tls = variables_in(tmp_path), tmp_path / "tls"
    issue = [ROOT / "infra" / "issue-certificate", tmp_path / "authority", tls, NAMES]
    subprocess.run(issue, check=True, capture_output=True)
    web = issue_certificate(tmp_path / "web-tls", *(f"172.30.0.{n}" for n in range(128, 140)))
    shutil.copy(web / "tls.crt", tls / "web.crt")
    shutil.copy(web / "tls.key", tls / "web.key")
    written = json.loads(configuration(variables).stdout)
    [inside] = written["networks"]["inside"]["ipam"]["config"]

    with private_network(tmp_path, inside["subnet"]) as network:
        subprocess.run(["chown", "-R", "1000", tls, hospital.folder], check=True)
        project = Project(network, written["services"])
        project.exec("worker", "restore", "/data/backup")
        token = project.exec("worker", "tokens", "create", "cleo", "--label", "test")["token"]
        for name in ("worker", "web"):
            project.await_text(name, "Ctrl-C")
        for name in ("dask-worker", "dask-worker-1"):
            project.await_text(name, "Registered to")
        project.exec("worker", "run", "/data/nightly.yaml")

        trust = ssl.create_default_context(cafile=web / "ca.crt")
        url = f"https://{project.machines['web'].address}:8443"
        with network.machine("browser").entered(), api_client(url, token, verify=trust) as client:
            client.headers["Host"] = "phenoloop.example:8443"
            session = ApiSession(client)
            view = session.decide(**START)
            project.crash_and_restart("ray")
            with ThreadPoolExecutor(3) as pool:
                reads = [pool.submit(client.get, session.path) for _ in range(3)]
            assert [ok(read.result())["proposal"] for read in reads] == [view["proposal"]] * 3
        assert [
            name for name, process in project.processes.items() if process.poll() is not None
        ] == []

    assert_frame_equal(hospital.output("predictions"), expected.sort("patient_id"))
    assert view["proposal"]["subject"] == proposal["subject"]


def test_one_service_builds_the_image_and_it_alone_has_a_port(tmp_path):
    services = json.loads(configuration(variables_in(tmp_path)).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert [name for name, service in services.items() if "build" in service] == ["web"]


@pytest.mark.parametrize("secret", ["POSTGRES_PASSWORD", "RAY_AUTH_TOKEN"])
def test_no_secret_has_a_default(secret, tmp_path):
    refused = configuration({k: v for k, v in variables_in(tmp_path).items() if k != secret})
    assert refused.returncode != 0
    assert secret.encode() in refused.stderr
