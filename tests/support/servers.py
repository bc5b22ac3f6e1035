"""Real servers as child processes on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
import trustme


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name, *folders):
    """The path of an installed program. Without it the test skips, or in CI fails."""
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if not (found := shutil.which(name, path=search)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def npm_package(name):
    """The folder of a package in tests/package.json. Without it the test skips, or in CI fails."""
    if not (folder := Path(__file__).parents[1] / "node_modules" / name).is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run npm --prefix tests ci")
    return folder


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def issue_certificate(folder, *names):
    """Writes ca.crt, and tls.crt and tls.key for the names, with a new authority."""
    authority = trustme.CA()
    issued = authority.issue_cert(*names)
    folder.mkdir(exist_ok=True)
    authority.cert_pem.write_to_path(folder / "ca.crt")
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")
    return folder


@contextlib.contextmanager
def running(command, *, port=None, host="127.0.0.1", stop=signal.SIGTERM, **options):
    """Run a command in a process group of its own, and end that group afterwards."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        if port:
            wait_until(lambda: process.poll() is not None or listening(port, host), f"port {port}")
            assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        yield process
    finally:
        process.send_signal(stop)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
