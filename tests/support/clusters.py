"""Dask, Ray and S3 as separate processes on loopback, started as the manual says."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

import s3fs
import trustme

from tests.support.servers import free_port, listening, program, running, wait_until

PHENOLOOP = [sys.executable, "-m", "phenotype_services.cli.main"]
TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def certificates(folder):
    """Paths of a new authority's certificate, and of a certificate and key for loopback."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1", "localhost")
    paths = [str(folder / name) for name in ("ca.pem", "cert.pem", "key.pem")]
    blobs = [authority.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem]
    for blob, path in zip(blobs, paths, strict=True):
        blob.write_to_path(path)
    return paths


@contextlib.contextmanager
def launched(folder, name, words, environment, port=None):
    command = [*PHENOLOOP, "--workspace", folder / name, "launch", *words]
    with (folder / f"{name}.log").open("w") as log:
        output = {"stdout": log, "stderr": subprocess.STDOUT}
        with running(command, port=port, env=os.environ | environment, **output) as process:
            yield process


@contextlib.contextmanager
def dask_cluster(folder, environment):
    """Yields the variables that point Phenoloop at it, and its two workers' processes."""
    ca, cert, key = certificates(folder)
    port = free_port()
    address = f"tls://127.0.0.1:{port}"
    shared = ["--tls-ca-file", ca, "--tls-cert", cert, "--tls-key", key, "--host", "127.0.0.1"]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = ["dask", "scheduler", "--protocol", "tls", "--port", port, *shared]
    worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *shared]
    with contextlib.ExitStack() as stack:
        stack.enter_context(launched(folder, "scheduler", scheduler, environment, port))
        names = ["worker1", "worker2"]
        workers = [stack.enter_context(launched(folder, n, worker, environment)) for n in names]
        for log in (folder / f"{name}.log" for name in names):
            wait_until(lambda log=log: "Registered to" in log.read_text(), "a Dask worker")
        settings = {"ADDRESS": address, "TLS_CA": ca, "TLS_CERT": cert, "TLS_KEY": key}
        yield {f"PHENOLOOP_DASK_{name}": value for name, value in settings.items()}, workers


@contextlib.contextmanager
def ray_head(folder, environment):
    """Yields the variables that point Phenoloop at it."""
    (folder / "tls").mkdir()
    ca, cert, key = certificates(folder / "tls")
    access = {
        "RAY_USE_TLS": "1",
        "RAY_TLS_CA_CERT": ca,
        "RAY_TLS_SERVER_CERT": cert,
        "RAY_TLS_SERVER_KEY": key,
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    port = free_port()
    head = ["ray", "start", "--head", "--block", "--include-dashboard=false"]
    head += [f"--port={free_port()}", f"--ray-client-server-port={port}"]
    head += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    with launched(folder, "ray", head, environment | access, port):
        yield access | {"PHENOLOOP_RAY_ADDRESS": f"ray://127.0.0.1:{port}"}


@contextlib.contextmanager
def s3_server(folder):
    """SeaweedFS. Yields the variables that point Phenoloop at a new bucket."""
    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    credentials = [{"accessKey": key, "secretKey": secret}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    command = [program("weed", TOOLS), "server", "-s3", "-ip=127.0.0.1", f"-dir={folder}"]
    command += [f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0", "-volume.max=50"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
    for part, port in ports.items():
        command += [f"-{part}.port={port}", f"-{part}.port.grpc={free_port()}"]
    url = f"http://127.0.0.1:{ports['s3']}"
    with running(command, stop=9, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: listening(ports["s3"]), "SeaweedFS")
        s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=url).mkdir("hospital")
        yield {
            "PHENOLOOP_STORAGE_URL": "s3://hospital/phenoloop",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT_URL": url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
        }
