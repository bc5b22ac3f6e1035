"""Machines for tests. Each has a network namespace on one switch, with no route to anywhere else,
and a root folder of its own, in which it sees only what the test mounts."""

import contextlib
import ctypes
import ipaddress
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.servers import listening, program, running, wait_until

CLONE_NEWNET = 0x40000000
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/ssl")
PYTHON = (sys.base_prefix, sys.prefix)
NOBODYS_MAC = "02:00:00:00:00:00"
PATIENCE = 300


def ip(*words):
    command = [program("ip", "/usr/sbin"), *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Network:
    def __init__(self, folder, subnet, stack):
        self.folder, self.stack, self.machines = folder, stack, []
        self.subnet = ipaddress.ip_network(subnet)
        self.prefix = f"phenoloop-{uuid.uuid4().hex[:12]}"
        self.names = folder / "hosts"
        self.names.write_text("127.0.0.1 localhost\n")
        self.switch = self._namespace("switch")
        ip("-n", self.switch, "link", "add", "switch", "up", "type", "bridge")

    def _namespace(self, name):
        ip("netns", "add", namespace := f"{self.prefix}-{name}")
        self.stack.callback(ip, "netns", "delete", namespace)
        return namespace

    def machine(self, name, *, address=None, **options):
        address = address or str(self.subnet[128 + len(self.machines)])
        namespace, port = self._namespace(name), f"port{len(self.machines)}"
        peer = ["peer", "name", "eth0", "netns", namespace]
        ip("-n", self.switch, "link", "add", port, "up", "master", "switch", "type", "veth", *peer)
        ip("-n", namespace, "address", "add", f"{address}/{self.subnet.prefixlen}", "dev", "eth0")
        for link in ("lo", "eth0"):
            ip("-n", namespace, "link", "set", link, "up")
        with self.names.open("a") as names:
            names.write(f"{address} {name}\n")
        self.machines.append(Machine(self, name, address, namespace, port, **options))
        return self.machines[-1]


class Machine:
    """`mounts` maps its paths to ours. Its programs get `environment` and nothing of ours."""

    def __init__(self, network, name, address, namespace, port, *, mounts=(), environment=()):
        self.network, self.name, self.address = network, name, address
        self.namespace, self.port = namespace, port
        self.mounts, self.environment = dict(mounts), dict(environment)
        self.user, self.directory, self._log_starts = 0, "/", {}
        self.root, self.log = network.folder / name, network.folder / f"{name}.log"
        for folder in ("etc", "root", "home", "tmp"):
            (self.root / folder).mkdir(parents=True)
        (self.root / "tmp").chmod(0o1777)
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
        (self.root / "etc/group").write_text("root:x:0:\n")

    def _command(self, words):
        read_only = {path: path for path in (*SYSTEM, *PYTHON) if Path(path).exists()}
        read_only["/etc/hosts"] = self.network.names
        command = [program("nsenter"), f"--net=/run/netns/{self.namespace}", program("bwrap")]
        command += ["--bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        for option, mounts in (("--ro-bind", read_only), ("--bind", self.mounts)):
            for theirs, ours in mounts.items():
                (self.root / str(theirs).lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
                command += [option, ours, theirs]
        command += ["--chmod", "1777", "/dev/shm", "--chdir", self.directory, "--clearenv"]
        for name, value in self.environment.items():
            command += ["--setenv", name, value]
        # All that it starts ends with it, as when a machine loses power.
        command += ["--unshare-pid", "--die-with-parent", "--unshare-uts", "--hostname", self.name]
        user = [program("setpriv"), f"--reuid={self.user}", f"--regid={self.user}"]
        return list(map(str, [*command, *user, "--clear-groups", *words]))

    @contextlib.contextmanager
    def started(self, *words, **options):
        """Yields the process. What it prints goes to `log`."""
        with self.log.open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            command, start = self._command(words), log.tell()
            with running(command, stop=signal.SIGKILL, text=True, **options) as process:
                self._log_starts[process] = start
                yield process

    def start(self, *words):
        """Starts a program that runs until the network goes."""
        return self.network.stack.enter_context(self.started(*words))

    def run(self, *words):
        """What a command prints. It must succeed."""
        with self.started(*words, stdout=subprocess.PIPE) as process:
            printed, _ = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, f"{printed}\n{self.log.read_text()}"
        return printed

    def wait_until(self, condition, what, process):
        """Gives up as soon as the process ends."""
        found = wait_until(lambda: condition() or process.poll() is not None, what, PATIENCE)
        assert process.poll() is None, f"ended before {what}:\n{self.log.read_text()}"
        return found

    def printed_by(self, process):
        """The log since that process started."""
        return self.log.read_bytes()[self._log_starts[process] :].decode(errors="replace")

    def wait_for_text(self, text, process):
        self.wait_until(lambda: text in self.printed_by(process), f"it printed {text!r}", process)

    def wait_for_port(self, port, process):
        with self.entered():
            self.wait_until(lambda: listening(port, self.address), f"port {port}", process)

    @contextlib.contextmanager
    def entered(self):
        """Sockets, processes and threads that this thread makes in the block are on this machine's
        network for good. So keep libraries with thread pools out of it."""
        with (
            Path("/proc/thread-self/ns/net").open() as ours,
            Path("/run/netns", self.namespace).open() as theirs,
        ):
            _join(theirs)
            try:
                yield
            finally:
                _join(ours)

    def processes(self):
        found = []
        for pid in ip("netns", "pids", self.namespace).split():
            with contextlib.suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(int(pid)))
        return found

    def cut_off(self):
        """Its packets vanish from now on, and neither side is told."""
        ip("-n", self.network.switch, "link", "set", self.port, "nomaster")

    def reconnect(self):
        ip("-n", self.network.switch, "link", "set", self.port, "master", "switch")

    @contextlib.contextmanager
    def out_of_reach(self, other):
        """For the block, what this machine sends to the other vanishes."""
        entry = [other.address, "dev", "eth0"]
        ip("-n", self.namespace, "neighbour", "replace", *entry, "lladdr", NOBODYS_MAC)
        try:
            yield
        finally:
            ip("-n", self.namespace, "neighbour", "delete", *entry)

    def waits_for(self, other):
        """Whether it has sent the other a request that has not arrived."""
        states = ["state", "syn-sent", "state", "established"]
        command = [program("ss"), "-N", self.namespace, "-Htn", *states, "dst", other.address]
        sockets = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return any(int(line.split()[2]) for line in sockets.splitlines())  # the send queue


def _join(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(error := ctypes.get_errno(), os.strerror(error))


def _why_no_namespaces():
    """It takes root, and a container may forbid any one of these steps even so."""
    ip_, bwrap = program("ip", "/usr/sbin"), program("bwrap")
    steps = [
        "mount -t tmpfs none /run",
        f"{ip_} netns add probe",
        f"{ip_} -n probe link add type bridge",
        f"{ip_} -n probe link add type veth",
        f"{bwrap} --ro-bind / / --proc /proc --dev /dev --unshare-pid --unshare-uts true",
    ]
    command = [program("unshare"), "--net", "--mount", "sh", "-c", " && ".join(steps)]
    tried = subprocess.run(command, capture_output=True, text=True)
    return tried.returncode and (tried.stderr.strip() or "no reason given")


@contextlib.contextmanager
def private_network(folder, subnet="172.30.0.0/24"):
    """Afterwards its programs are ended and its namespaces removed."""
    if refusal := _why_no_namespaces():
        pytest.skip(f"network and mount namespaces cannot be made here: {refusal}")
    with contextlib.ExitStack() as stack:
        yield Network(folder, subnet, stack)
