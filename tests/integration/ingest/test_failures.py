"""Whatever stops a load, the last good revision stands and a rerun finishes the job."""

import itertools
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from phenotype_lib.core.errors import BusyError, PhenoloopError, describe
from phenotype_lib.core.executor import SerialExecutor
from phenotype_lib.maintenance.cleanup import clean_up
from phenotype_lib.workspace.store import Store
from tests.support.events import Loader, stored_files

FIRST = "patient_id,date,system,code\nann,2020-01-01,x,1\nbob,2020-01-02,x,2\n"
SECOND = "patient_id,date,system,code\nann,2020-01-02,x,3\nbob,2020-01-03,NDC,0\n"
OPTIONS = {"append": True, "replace_dates": "2020-01-02.."}
BEFORE = [("ann", "2020-01-01", "x:1", 1), ("bob", "2020-01-02", "x:2", 1)]
AFTER = [("ann", "2020-01-01", "x:1", 1), ("ann", "2020-01-02", "x:3", 1)]
KILLED_AT_A_FILE = f"""
import os, sys
from phenotype_lib.ingest import ingest
from phenotype_lib.workspace import Workspace

root, path, fatal = sys.argv[1:]
sys.addaudithook(
    lambda event, about: event == "open" and fatal in str(about[0]) and "w" in str(about[1])
    and os.kill(os.getpid(), 9)
)
ingest(Workspace(root), path, name="hospital", **{OPTIONS})
"""


@pytest.fixture
def load(workspace, tmp_path):
    load = Loader(workspace, tmp_path / "export")
    load(FIRST, "first.csv")
    return load


@pytest.mark.parametrize("fatal", ["-patients-", "/rejects/"])
def test_a_kill(load, fatal):
    path = load.write("second.csv", SECOND)
    sizes = load.workspace.store.sizes("")
    command = [sys.executable, "-c", KILLED_AT_A_FILE, load.workspace.root, path, fatal]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert load.events == BEFORE
    assert load.workspace.store.sizes("") != sizes
    clean_up(load.workspace, user="test")
    assert load.workspace.store.sizes("") == sizes
    load.path(path, **OPTIONS)
    assert load.events == AFTER


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_disk_that_fills_at_each_file_in_turn(load, monkeypatch):
    path, create, before = (
        load.write("second.csv", SECOND),
        Store.create,
        stored_files(load.workspace),
    )

    @contextmanager
    def filling(store, name):
        with create(store, name) as file, Path("/dev/full").open("wb", buffering=0) as full:
            yield file if next(created) < room else full

    monkeypatch.setattr(Store, "create", filling)
    for room in itertools.count():  # noqa: B007 (`filling` reads it)
        created = itertools.count()
        try:
            load.path(path, **OPTIONS)
            break
        except OSError as error:
            assert "No space left" in describe(error)
        assert stored_files(load.workspace) == before
    assert room >= 6
    assert load.events == AFTER


class Meanwhile(SerialExecutor):
    """Does something else just before the steps with a label."""

    def __init__(self, label, action):
        self.label, self.action = label, action

    def map(self, step, items, label):
        if label == self.label:
            self.action()
        return super().map(step, items, label)


def test_two_loads_of_one_dataset_cannot_overlap(load):
    with pytest.raises(BusyError, match="Another command is loading"):
        load(SECOND, executor=Meanwhile("Sorting", lambda: load(FIRST, "third.csv")))
    assert load.events == BEFORE


def test_a_file_that_is_still_being_written_is_refused(load):
    growing = Meanwhile("Reading", lambda: load.write("events.csv", SECOND + "cat,2020-01-02,x,1"))
    with pytest.raises(PhenoloopError, match="changed while it was read"):
        load(SECOND, executor=growing)


class Elsewhere(SerialExecutor):
    """Its steps run where a folder is not to be seen, as on a cluster's workers."""

    def __init__(self, folder):
        self.folder, self.labels = folder, []

    def map(self, step, items, label):
        self.labels.append(label)
        away = self.folder.rename(self.folder.with_name("away"))
        try:
            return super().map(step, items, label)
        finally:
            away.rename(self.folder)


def test_files_that_workers_cannot_see_are_read_here_and_sorted_there(load):
    load(SECOND, executor=(workers := Elsewhere(load.folder)), **OPTIONS)
    assert load.events == AFTER
    assert "Sorting" in workers.labels
