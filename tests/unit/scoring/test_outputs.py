"""A folder of outputs shows the old set or the new one, wherever the writer stops."""

import errno
import os
import subprocess
import sys

import pytest

from phenotype_lib.core.errors import BusyError
from phenotype_lib.core.outputs import replacing

NAMES = ("a", "b", "c")
OLD, NEW = {"a": "old", "b": "old"}, {"a": "new", "c": "new"}
# Each child ends itself, without any clean-up, before one more of the writer's changes to the disk.
KILLED = f"""
import os, sys
from pathlib import Path
from phenotype_lib.core.outputs import replacing

def count(event, _):
    global left
    if event in ("os.rename", "os.link", "os.symlink", "os.remove", "os.mkdir", "os.rmdir"):
        left -= 1
        if left < 0:
            os._exit(9)

for left, out in enumerate(sys.argv[1:]):
    if os.fork() == 0:
        sys.addaudithook(count)
        with replacing(Path(out), {NAMES}) as folder:
            for name, text in {NEW}.items():
                (folder / name).write_text(text)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def write(out, texts):
    with replacing(out, NAMES) as folder:
        for name, text in texts.items():
            (folder / name).write_text(text)


def shown(out):
    return {name: (out / name).read_text() for name in NAMES if (out / name).exists()}


def test_a_kill_at_any_step_leaves_one_whole_set_and_a_rerun_finishes(tmp_path):
    folders = [tmp_path / str(step) for step in range(35)]
    for out in folders:
        write(out, OLD)
    ends = subprocess.check_output([sys.executable, "-c", KILLED, *folders], text=True).split()
    assert ends.count("9") > 10 and ends[-1] == "0"
    states = [shown(out) for out in folders]
    assert states == [OLD] * states.count(OLD) + [NEW] * states.count(NEW)
    assert states[0] == OLD and states[-1] == NEW
    for out in folders:
        write(out, NEW)
        assert shown(out) == NEW
        assert sorted(path.name for path in out.iterdir() if not path.is_symlink()) == sorted(NEW)


def test_a_full_disk_leaves_the_old_set_and_other_files(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(OSError, match="No space"), replacing(tmp_path, NAMES) as folder:
        (folder / "a").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert shown(tmp_path) == OLD
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "notes"]


def test_a_share_without_links_still_gets_the_new_set(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EOPNOTSUPP, "no links")

    write(tmp_path, OLD)
    monkeypatch.setattr(os, "link", refuse)
    write(tmp_path, NEW)
    assert shown(tmp_path) == NEW


def test_two_writers_cannot_share_a_folder(tmp_path):
    with replacing(tmp_path, NAMES), pytest.raises(BusyError):
        write(tmp_path, NEW)
