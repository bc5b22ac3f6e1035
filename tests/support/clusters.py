"""A site of several machines, with Dask, Ray, PostgreSQL and S3 started as the manual says."""

import contextlib
import json
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import botocore.config
import botocore.session
import httpx

from phenotype_lib.vocabulary.package import cache_folder
from tests.support.network import PATIENCE, private_network
from tests.support.postgres import postgres
from tests.support.servers import issue_certificate, program, running

PHENOLOOP = [sys.executable, "-m", "phenotype_services.cli.main"]
ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools" / "bin"
S3_PORT = 8333


class Site:
    """Its machines have Phenoloop and the certificate, and share no other file."""

    def __init__(self, network):
        self.network, self.settings = network, {}
        addresses = map(str, list(network.subnet)[128:140])
        names = ["localhost", "127.0.0.1", "storage", "scheduler", "head", *addresses]
        self.tls = issue_certificate(network.folder / "tls", *names)

    def add_storage(self):
        """PostgreSQL and S3, for the machines that are added afterwards."""
        self.storage = self.network.machine("storage")
        with self.storage.entered():
            self.settings |= self._postgres() | self._s3()

    def _postgres(self):
        password = secrets.token_hex(8)
        server = postgres(self.storage.address, 5432, "site", password=password, tls=self.tls)
        self.network.stack.enter_context(server)
        self.database = f"postgresql://site:{password}@{self.storage.address}/postgres"
        return {
            "PHENOLOOP_DATABASE_URL": "postgresql+psycopg://site@storage/postgres?sslmode=verify-full",
            "PGPASSWORD": password,
            "PGSSLROOTCERT": "/tls/ca.crt",
        }

    def _s3(self):
        """SeaweedFS, with a new bucket."""
        folder, address = self.storage.root, self.storage.address
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        credentials = [{"accessKey": key, "secretKey": secret}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [program("weed", TOOLS), "server", "-s3", f"-ip={address}", f"-dir={folder}"]
        command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-volume.max=50"]
        command += ["-volume.minFreeSpace=100MiB"]  # by default it wants 1% of any disk free
        command += [f"-s3.cert.file={self.tls}/tls.crt", f"-s3.key.file={self.tls}/tls.key"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
        log = self.network.stack.enter_context(self.storage.log.open("w"))
        options = {"cwd": folder, "stdout": log, "stderr": log, "stop": signal.SIGKILL}
        self.network.stack.enter_context(running(command, port=S3_PORT, host=address, **options))
        botocore.session.get_session().create_client(
            "s3",
            endpoint_url=f"https://{address}:{S3_PORT}",
            aws_access_key_id=key,
            aws_secret_access_key=secret,
            verify=str(self.tls / "ca.crt"),
            config=botocore.config.Config(proxies={}),
        ).create_bucket(Bucket="hospital")
        return {
            "PHENOLOOP_STORAGE_URL": "s3://hospital/phenoloop",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT_URL": f"https://storage:{S3_PORT}",
            "AWS_CA_BUNDLE": "/tls/ca.crt",
        }

    def machine(self, name, *, mounts=(), **environment):
        usual = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": f"{ROOT}:{ROOT}/flows:{ROOT}/services",
            "HOME": "/root",
            "PHENOLOOP_WORKSPACE": f"/root/workspace-of-{name}",
        }
        machine = self.network.machine(
            name,
            mounts={ROOT: ROOT, "/tls": self.tls} | dict(mounts),
            environment=usual | self.settings | environment,
        )
        lend_vocabularies(machine)
        return machine


def lend_vocabularies(machine):
    """Those that this process has parsed. Each machine would spend seconds on doing it again."""
    theirs = machine.root / machine.environment["HOME"].lstrip("/") / ".cache" / "phenoloop"
    theirs.mkdir(parents=True)
    for file in cache_folder().glob("*.parquet"):
        shutil.copyfile(file, theirs / file.name)
    for folder in (theirs.parent, theirs):
        shutil.chown(folder, machine.user)


@contextlib.contextmanager
def new_site(folder, *, storage=True):
    with private_network(folder) as network:
        site = Site(network)
        if storage:
            site.add_storage()
        yield site


@contextlib.contextmanager
def under_way(machine, *words):
    """Yields a command's process, for `outcome`."""
    with machine.started(*PHENOLOOP, *words, "--json", stdout=subprocess.PIPE) as process:
        yield process


def outcome(process):
    return json.loads(process.communicate(timeout=PATIENCE)[0])


def phenoloop(machine, *words):
    return json.loads(machine.run(*PHENOLOOP, *words, "--json"))


def api_client(url, token, **options):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, **options)
