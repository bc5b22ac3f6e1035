"""What a case works with: the generated data, and a way to time whole processes."""

import compileall
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from phenotype_lib.dataset import open_dataset
from phenotype_lib.workspace import Workspace
from tests.benchmarks.speed import generator

DATASET = "hospital"
DUCKDB = "import duckdb, sys; duckdb.connect().execute(sys.argv[1])"
SAMPLE_SECONDS = 0.02
ROOT, PACKAGES = Path(__file__).parents[3], ("phenotype_lib", "flows", "services")


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: int
    """The peak of the resident memory of the process and its children."""
    output: str = ""

    def __add__(self, other):
        """One process after the other."""
        seconds, cpu = self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds
        return Timing(seconds, cpu, max(self.megabytes, other.megabytes))


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Timing
    peer: str | None = None
    theirs: Timing | None = None
    target: float | None = None
    """The least ratio of their time to ours."""


def timed(command, **options):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began, cpu, peak, family = time.perf_counter(), _children_cpu(), 0, []
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors, **options)
        for sample in range(sys.maxsize):
            with contextlib.suppress(psutil.Error):
                if sample % 25 == 10:  # looking for children costs far more than a sample
                    family = process.children(recursive=True)
                peak = max(peak, _resident([process, *family]))
            if process.poll() is not None:
                break
            time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - began
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{subprocess.list2cmdline(process.args)} failed:\n{errors.read()[-3000:]}")
        return Timing(seconds, _children_cpu() - cpu, peak >> 20, out.read())


def _children_cpu():
    times = os.times()
    return times.children_user + times.children_system


def _resident(processes):
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


class Bench(contextlib.AbstractContextManager):
    """One size of data. `scratch` is emptied after the run, and what `kept` makes is not."""

    def __init__(self, folder, events, repeats, *, peers, source=None):
        """`source` is the folder of another revision, to run in place of the installed one."""
        self.events, self.repeats, self.peers = events, repeats, peers
        self.goal = 2 if events >= 100_000_000 else 1
        """The least ratio of DuckDB's time to ours, for `build` and `apply`."""
        self.environment = None
        if source:
            roots = (source, source / "flows", source / "services")
            self.environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, roots))}
        self.folder = folder / f"v{generator.VERSION}-{events}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.scratch = Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))

    def __exit__(self, *_):
        shutil.rmtree(self.scratch)

    def kept(self, name, make):
        """The folder `name`, which `make(path)` creates unless an earlier run has."""
        path, done = self.folder / name, self.folder / f"{name}.done"
        if not done.exists():
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            os.sync()  # or the first process to be timed would pay for the writing
            done.touch()
        return path

    def run(self, command, *, before=None, **options):
        """The fastest of the repeats. `before` undoes a run, so that the next reuses nothing."""
        timings = []
        for _ in range(self.repeats):
            if before:
                before()
            timings.append(timed(command, **options))
        return min(timings, key=lambda timing: timing.seconds)

    def phenoloop(self, *words, workspace=None, before=None):
        """Runs a command with `--json`, by default on the workspace that holds the dataset."""
        command = self.command(workspace or self.workspace.root, *words)
        return self.run(command, before=before, env=self.environment)

    def prepare(self, *words):
        """Runs a command once, for what it leaves in the workspace."""
        timed(self.command(self.workspace.root, *words), env=self.environment)

    def command(self, workspace, *words):
        program = Path(sys.executable).with_name("phenoloop")
        return [program, "--workspace", workspace, "--json", *words]

    def duckdb(self, sql, *, before=None):
        return self.run([sys.executable, "-c", DUCKDB, sql], before=before, cwd=self.scratch)

    @cached_property
    def csv(self):
        """A folder with `generator.HISTORY` and `generator.LATEST`."""
        return self.kept("csv", lambda path: generator.write_events(path, self.events))

    @cached_property
    def ingested(self):
        """The timing of the ingest that fills `workspace`."""
        folder = self.scratch / "workspace"
        words = ["ingest", self.csv, "--name", DATASET]
        return self.phenoloop(*words, workspace=folder, before=lambda: remove(folder))

    @cached_property
    def workspace(self):
        """Holds all events as the dataset `DATASET`."""
        _ = self.ingested
        return Workspace(self.scratch / "workspace")

    @cached_property
    def parquet(self):
        """A glob of the events as DuckDB stores them: `patient_id` (BIGINT), `date` and `code`
        (`SYSTEM:code`), in as many shards as ours, each sorted by code, patient and date."""
        return f"{self.kept('parquet', self.duckdb_ingest)}/*.parquet"

    def duckdb_ingest(self, folder):
        """Through a table in memory, which is faster than one sorted, partitioned COPY or two
        passes over Parquet."""
        shards = open_dataset(self.workspace, DATASET).shards
        columns = "{patient_id: 'BIGINT', date: 'DATE', system: 'VARCHAR', code: 'VARCHAR'}"
        sql = f"""
            SET preserve_insertion_order = false;
            CREATE TABLE events AS
                SELECT patient_id, date, system || ':' || code AS code,
                    (hash(patient_id) % {shards})::USMALLINT AS shard
                FROM read_csv('{self.csv}/*.csv', header = true, columns = {columns});
            SET preserve_insertion_order = true;
        """ + "".join(
            f"""COPY (
                SELECT patient_id, date, code FROM events WHERE shard = {n}
                ORDER BY code, patient_id, date
            ) TO '{folder}/{n}.parquet' (COMPRESSION lz4);"""
            for n in range(shards)
        )

        def clear():
            remove(folder)
            folder.mkdir()

        return self.duckdb(sql, before=clear)


def unpack(revision, folder):
    """The packages of a git revision. They and today's are compiled, so no run pays for it."""
    archive = subprocess.check_output(["git", "archive", revision, *PACKAGES], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for root, package in itertools.product((folder, ROOT), PACKAGES):
        compileall.compile_dir(root / package, quiet=1)
    return folder


def remove(*folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
