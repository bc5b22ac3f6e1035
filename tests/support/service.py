"""The real service on loopback: in a thread of the test's process, or as `phenoloop serve`."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import uuid
from urllib.parse import quote

import httpx
import polars as pl

from phenotype_lib import Phenoloop
from phenotype_lib.accounts import credentials, users
from phenotype_lib.demo.generate import write_demo
from phenotype_services.sessions.host import SessionHost, open_host
from phenotype_services.web.app import create_app
from phenotype_services.web.oidc import provider_of
from phenotype_services.web.server import http_server, listen
from phenotype_services.web.site import site_of
from tests.support.library import hospital_library
from tests.support.servers import running, wait_until

STAFF = {
    "vera": ("viewer", False),
    "carl": ("curator", False),
    "anna": ("approver", False),
    "adam": ("admin", False),
    "paul": ("viewer", True),
    "cleo": ("curator", True),
}
"""Each name's role, and whether it has the patient-level permission."""


def add_staff(workspace):
    for name, (role, patient_level) in STAFF.items():
        users.add_account(workspace, name, role=role, patient_level=patient_level, user="owner")


def stock(workspace):
    """The cohort psych, its three true concepts and the model psych, all approved; and STAFF."""
    hospital_library(workspace)
    add_staff(workspace)
    return workspace


def demo_library(workspace, folder, **size):
    """The demo's cohort `psych` with its true concepts and its model approved, and its events."""
    write_demo(folder, **size)
    loop = Phenoloop(workspace.root)
    loop.add_vocabulary(folder / "drugs.csv", name="drugs")
    loop.ingest(folder / "events.csv", name="psych")
    loop.build(folder / "cohort.yaml")
    loop.approve(*loop.import_concepts(folder / "concepts.csv"))
    loop.fit("psych")
    loop.approve("psych")
    return pl.read_csv(folder / "events.csv", infer_schema=False)


def as_batch(events):
    """The plain event table as the `patients` of a request to score."""
    nested = events.group_by("patient_id", maintain_order=True).agg(events=pl.struct(pl.all()))
    return nested.to_dicts()


def entry_path(ref):
    return f"/api/v1/library/{quote(ref, safe='')}"


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def refusal(response, status):
    assert response.status_code == status, f"{response.status_code} {response.text}"
    return response.json()["error"]


class Service:
    def __init__(self, workspace, url, app=None):
        self.workspace, self.url, self.app = workspace, url, app
        self._clients = []

    def token(self, name):
        return credentials.create_token(self.workspace, name, label="test", user=name)[1]

    def link(self, name):
        secret = credentials.create_link(self.workspace, name, user="owner")
        return f"{self.url}/sign-in/link?token={secret}"

    def client(self, name=None, **options):
        """With the account's token, or with no credentials."""
        headers = {"Authorization": f"Bearer {self.token(name)}"} if name else {}
        defaults = {"headers": headers, "timeout": 120, "trust_env": False, "verify": False}
        self._clients.append(httpx.Client(base_url=self.url, **defaults | options))
        return self._clients[-1]

    def browser(self, name):
        """With a cookie and its CSRF token, as the pages have."""
        client = self.client()
        client.get(self.link(name))
        client.headers["X-CSRF-Token"] = ok(client.get("/api/v1/me"))["csrf_token"]
        return client

    def close(self):
        for client in self._clients:
            client.close()


class ApiSession:
    """A session as a script would drive it."""

    def __init__(self, client, cohort="psych", **new):
        self.client = client
        self.id = ok(client.post("/api/v1/sessions", json={"cohort": cohort, **new}))["id"]
        self.path = f"/api/v1/sessions/{self.id}"
        self.view = {"step": 0}

    def body(self, **decision):
        return {"decision": decision, "step": self.view["step"], "request_id": uuid.uuid4().hex}

    def send(self, body):
        return self.client.post(f"{self.path}/decisions", json=body)

    def decide(self, **decision):
        self.view = ok(self.send(self.body(**decision)))
        return self.view

    def log(self):
        return ok(self.client.get(f"{self.path}/decisions"))["decisions"]


@contextlib.contextmanager
def serving(workspace, *, actors=False):
    """Without `actors`, Ray is not started, and no session can be opened."""
    hosting = open_host(workspace) if actors else contextlib.nullcontext(SessionHost(workspace))
    with listen("127.0.0.1", 0) as listener, hosting as host:
        if not actors:
            host.capacity = 0  # also where an earlier test has left Ray running
        port = listener.getsockname()[1]
        site = site_of(workspace, host="127.0.0.1", port=port)
        app = create_app(workspace, host, site, provider_of(workspace))
        service = Service(workspace, f"http://127.0.0.1:{port}", app)
        with in_thread(app, listener), contextlib.closing(service):
            yield service


@contextlib.contextmanager
def in_thread(app, listener):
    server = http_server(app)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started, "the server")
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def serve_command(workspace, *options, port=0, stderr=subprocess.DEVNULL):
    """The process of `phenoloop serve`, and the `url` and `link` that it printed."""
    command = [sys.executable, "-m", "phenotype_services.cli.main", "serve", "--json"]
    environment = os.environ | {"PHENOLOOP_WORKSPACE": str(workspace.root)}
    arguments = [*command, "--port", port, *options]
    with (
        running(arguments, stdout=subprocess.PIPE, stderr=stderr, env=environment) as process,
        process.stdout,
    ):
        printed = json.loads(process.stdout.readline())
        assert "error" not in printed, printed
        yield process, printed
