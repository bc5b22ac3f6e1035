"""The `serve` command."""

import os
import signal
import socket
import ssl
from pathlib import Path

import httpx
import psutil
import pytest
import trustme

from tests.support.servers import wait_until
from tests.support.service import ok, serve_command


def test_it_prints_a_link_listens_on_loopback_alone_and_ends_with_its_children(workspace, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    pem = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with (
        (tmp_path / "log").open("w") as log,
        serve_command(workspace, "--tls-cert", pem, "--tls-key", pem, stderr=log) as (server, said),
        httpx.Client(base_url=said["url"], verify=trust, trust_env=False, timeout=60) as client,
    ):
        assert client.get("/api/v1/cohorts").status_code == 401
        assert "; Secure" in client.get(said["link"]).headers["set-cookie"]
        me = ok(client.get("/api/v1/me"))
        assert (me["role"], me["patient_level"]) == ("admin", True)
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections("inet")]
        addresses = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        server.terminate()
        assert server.wait(30) == 0
        wait_until(lambda: not any(map(is_alive, family)), "Ray's processes to end", 30)
    assert "/sign-in/link 303" in (tmp_path / "log").read_text()
    assert said["link"].partition("=")[2] not in (tmp_path / "log").read_text()


def test_a_killed_server_leaves_no_folder_of_rays(workspace):
    with serve_command(workspace) as (server, _):
        family = psutil.Process(server.pid).children()
        raylet = next(process for process in family if process.name() == "raylet")
        folder = Path(raylet.environ()["HOME"])
        assert (folder / "ray").is_dir()
        os.killpg(server.pid, signal.SIGKILL)
        wait_until(lambda: not folder.exists(), "the folder to go", 60)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ("--host 0.0.0.0", {}, "set public_url"),
        ("", {"PUBLIC_URL": "http://phenoloop.invalid"}, "must start with https://"),
        ("", {"PUBLIC_URL": "https://phenoloop.invalid/app"}, "with no path"),
        ("", {"OIDC_ISSUER": "http://login.invalid"}, "must start with https://"),
        ("", {"OIDC_ISSUER": "https://login.invalid"}, "oidc_client_id"),
        (f"--tls-cert {__file__}", {}, "both in PEM"),
    ],
)
def test_an_unsafe_or_broken_set_up_is_refused_before_anything_listens(
    cli, monkeypatch, options, settings, cause
):
    for key, value in settings.items():
        monkeypatch.setenv(f"PHENOLOOP_{key}", value)
    assert cause in cli.error(f"serve {options}")


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli.error("serve --port", taken.getsockname()[1])
