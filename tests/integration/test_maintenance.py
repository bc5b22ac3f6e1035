import json
import shutil
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from phenotype_lib import Phenoloop
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import BusyError
from phenotype_lib.ingest import revert
from phenotype_lib.maintenance import cleanup
from phenotype_lib.workspace import Workspace, artefacts
from tests.conftest import Command
from tests.support.events import Loader
from tests.support.pipelines import ID_PREFIX, Hospital

START = {"action": "start", "concept": "worry", "codes": ["ICD9CM:300.00"]}


@pytest.fixture
def hospital(tmp_path):
    return Hospital(tmp_path / "hospital")


def test_cleanup_keeps_what_is_in_use(cli, hospital):
    workspace = cli.workspace
    loop = hospital.approve_model(workspace)
    session = loop.curate("psych")
    view = session.decide(START)
    for patients in (hospital.events.head(3000), hospital.events):
        loop.ingest(patients, name="hospital", max_drop=1)
        loop.build(hospital.cohort)
    before = loop.apply("psych").predictions
    for path in (f"dataset/{'0' * 32}/killed.parquet", "notes/other.txt"):
        with workspace.store.create(path) as file:
            file.write(b"left")
    files = workspace.store.files("")

    planned = cli.json("cleanup --dry-run")
    assert workspace.store.files("") == files
    assert planned["revisions"] == 2  # the middle dataset and its cohort
    assert cli.json("cleanup") == planned
    assert len(workspace.store.files("")) == len(files) - planned["files"]
    assert not workspace.store.files(f"dataset/{'0' * 32}")
    assert cli.json("cleanup") == {"revisions": 0, "files": 0, "bytes": 0}

    assert "notes/other.txt" in workspace.store.files("")
    assert_frame_equal(loop.apply("psych").predictions, before)
    assert loop.resume(view["session"]).view() == view


def test_cleanup_keeps_the_segments_that_an_append_shares(cli, hospital):
    loop = hospital.approve_model(cli.workspace)
    hospital.deliver_the_rest()
    loop.ingest(hospital.incoming, name="hospital", append=True)
    counts = loop.build(hospital.cohort).counts
    assert cli.json("cleanup")["revisions"] == 2
    hospital.cohort.write_text(hospital.cohort.read_text().replace("name: psych", "name: again"))
    assert_frame_equal(loop.build(hospital.cohort).counts, counts, check_row_order=False)


def test_cleanup_removes_the_rows_of_a_deleted_patient(cli, hospital, tmp_path):
    def stored_ids():
        # The list of edits keeps the id, so that a later extract cannot bring the patient back.
        files = (f for f in cli.workspace.root.rglob("*.parquet") if f.stem != "edits")
        tables = map(pl.read_parquet, files)
        return {each for table in tables for each in table.get_column("patient_id", default=())}

    loop, gone = hospital.approve_model(cli.workspace), f"{ID_PREFIX}p7"
    (tmp_path / "delete.csv").write_text(f"patient_id\n{gone}\n")
    cli.json("ingest --name hospital --append --delete", tmp_path / "delete.csv")
    loop.build(hospital.cohort)
    assert gone in stored_ids()
    cli.json("cleanup")
    assert gone not in stored_ids()
    assert loop.apply("psych").features.height > 100


def test_cleanup_waits_for_writers(cli):
    with artefacts.staging(cli.workspace, "dataset"):
        assert "is using" in cli.error("cleanup")


def test_cleanup_does_not_start_beside_a_reader(cli, hospital, tmp_path, monkeypatch):
    loop, refusals = hospital.approve_model(cli.workspace), []
    members = Cohort.members

    def reading(cohort, shard):
        with pytest.raises(BusyError, match="is using") as refusal:
            cleanup.clean_up(cli.workspace, user="ann")
        refusals.append(refusal)
        return members(cohort, shard)

    monkeypatch.setattr(Cohort, "members", reading)
    monkeypatch.setattr(cleanup, "WAIT_SECONDS", 0)
    for read in (
        lambda: loop.apply("psych"),
        lambda: cli.json("cohorts psych --out", tmp_path / "out"),
    ):
        refusals.clear()
        read()
        assert refusals


def test_the_database_does_not_grow_with_the_files_and_cleanup_shrinks_it(any_workspace, tmp_path):
    def database_bytes():
        with any_workspace.db.connect() as db:
            if db.dialect.name == "postgresql":
                return db.exec_driver_sql("SELECT pg_total_relation_size('artefacts')").scalar()
        return sum(file.stat().st_size for file in (any_workspace.root / "db").iterdir())

    load = Loader(any_workspace, folder := tmp_path / "export")
    for files in (range(2), range(2, 200), range(200, 202)):
        for n in files:
            load.write(f"{n}.csv", f"patient_id,system,code\n{n},dx,a\n")
        load.path(folder, append=True)
    sizes = [len(json.dumps(each.manifest)) for each in artefacts.where(any_workspace)]
    assert max(sizes) < 2 * sizes[0]
    for revision in (1, 2, 3) * 2:
        revert(any_workspace, "hospital", revision)
    before = database_bytes()
    cleanup.clean_up(any_workspace, user="ann")
    assert database_bytes() < before
    assert len(load.path(folder, append=True)["repeated_files"]) == 202


def test_cleanup_works_on_a_full_disk(tmp_path):
    """On a small disk that only this test's processes see."""
    (disk := tmp_path / "disk").mkdir()
    alone = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=8m disk {disk}"
    if not shutil.which("unshare") or subprocess.run([*alone, mount], check=False).returncode:
        pytest.skip("cannot mount a disk of its own")
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"patient_id,system,code\n{name},dx,1\n")
    loads = (
        "from phenotype_lib import Phenoloop; "
        "[Phenoloop().ingest(name + '.csv', name='hospital', replace=True) for name in 'ab']"
    )
    script = f"""{mount}; export PHENOLOOP_WORKSPACE={disk}/workspace
        {sys.executable} -c "{loads}"
        cat /dev/zero > {disk}/filler || true
        {sys.executable} -m phenotype_services.cli.main cleanup --json"""
    done = subprocess.run([*alone, script], cwd=tmp_path, capture_output=True, check=True)
    assert b"No space left" in done.stderr
    assert json.loads(done.stdout)["revisions"] == 1


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_restores_whole(any_workspace, hospital, tmp_path, target, monkeypatch, request):
    loop = hospital.approve_model(any_workspace)
    view = loop.curate("psych").decide(START)
    scores, library = loop.apply("psych").predictions, loop.library()
    Command(any_workspace).json("backup", tmp_path / "backup")

    url = request.getfixturevalue("new_postgres_url")() if target == "postgres" else ""
    monkeypatch.setenv("PHENOLOOP_DATABASE_URL", url)
    cli = Command(Workspace(tmp_path / "restored"))
    cli.json("restore", tmp_path / "backup")
    restored = Phenoloop(cli.workspace.root)
    assert_frame_equal(restored.apply("psych").predictions, scores)
    assert_frame_equal(restored.library(), library)
    assert restored.resume(view["session"]).view() == view
    hospital.deliver_the_rest()
    assert restored.ingest(hospital.incoming, name="hospital", append=True)["revision"] == 2
    assert "in use" in cli.error("restore", tmp_path / "backup")


def test_a_damaged_backup_is_refused(cli, hospital, tmp_path):
    hospital.approve_model(cli.workspace)
    cli.json("backup", tmp_path / "backup")
    assert "not empty" in cli.error("backup", tmp_path / "backup")
    next((tmp_path / "backup").rglob("*.parquet")).write_bytes(b"")
    other = Command(Workspace(tmp_path / "restored"))
    assert "damaged" in other.error("restore", tmp_path / "backup")
    assert other.workspace.store.files("") == []


def test_a_mistyped_workspace_gives_no_backup(cli, tmp_path):
    assert "nothing to back up" in cli.error("backup", tmp_path / "backup")
    assert not (tmp_path / "backup").exists()
