import os
import pickle
import stat
import subprocess
import sys
import time

import polars as pl
import pytest
from sqlalchemy.exc import OperationalError

from phenotype_flows.executor import ThreadExecutor
from phenotype_lib.core.errors import (
    ConflictError,
    NotFoundError,
    PhenoloopError,
    UnexpectedError,
    describe,
)
from phenotype_lib.workspace import Workspace, artefacts


def commit(workspace, name, replaces):
    with artefacts.staging(workspace, "thing") as folder:
        workspace.store.write_parquet(f"{folder}/a.parquet", pl.DataFrame({"n": [1]}))
        return artefacts.commit(
            workspace, "thing", name, hash="h", folders=[folder], manifest={}, replaces=replaces
        )


def test_the_loser_of_a_race_commits_nothing(any_workspace):
    workspace = any_workspace
    first = commit(workspace, "a", None)
    second = commit(workspace, "a", first)
    other = commit(workspace, "b", None)
    with pytest.raises(ConflictError):
        commit(workspace, "a", first)
    assert artefacts.current(workspace, "thing") == [second, other]
    assert workspace.store.files("thing") == sorted(
        f"{kept.folders[0]}/a.parquet" for kept in (first, second, other)
    )


def test_a_missing_artefact_lists_the_others(workspace):
    commit(workspace, "a", None)
    with pytest.raises(NotFoundError, match=r"it has: a\)"):
        artefacts.require(workspace, "thing", "b", made_by="make")


def test_data_is_private_in_a_folder_that_others_can_enter(tmp_path):
    tmp_path.chmod(0o755)
    workspace = Workspace(tmp_path)
    commit(workspace, "a", None)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o700}
    assert artefacts.latest(pickle.loads(pickle.dumps(workspace)), "thing", "a")


def test_a_step_that_runs_again_leaves_the_finished_file_whole(workspace):
    store = workspace.store
    store.write_parquet("part/0.parquet", pl.DataFrame({"n": [1]}))
    with pytest.raises(InterruptedError), store.create("part/0.parquet") as late:
        late.write(b"PAR1")
        assert store.scan("part/0.parquet").collect().item() == 1
        raise InterruptedError
    assert store.files("part") == ["part/0.parquet"]
    assert store.scan("part/0.parquet").collect().item() == 1


def test_a_misspelt_setting_is_refused(tmp_path):
    (tmp_path / "settings.toml").write_text("mincell = 5")
    with pytest.raises(PhenoloopError, match=r"'mincell'.*min_cell"):
        Workspace(tmp_path)


@pytest.mark.parametrize("failing", [0, 20])
def test_many_steps_keep_their_order_and_stop_at_a_failure(failing):
    begun = []

    def step(number):
        begun.append(number)
        time.sleep(0.002)
        return 1 / (number - failing)

    assert ThreadExecutor().map(str, range(30), "text") == list(map(str, range(30)))
    with pytest.raises(UnexpectedError, match="ZeroDivisionError"):
        ThreadExecutor().map(step, range(2000), "divide")
    assert failing or len(begun) < 2000


def test_a_failing_step_does_not_quote_the_data():
    def step(value):
        return pl.Series([value]).cast(pl.Int64).item()

    assert ThreadExecutor().map(step, ["3", "1", "2"], "cast") == [3, 1, 2]
    with pytest.raises(UnexpectedError, match="InvalidOperationError") as caught:
        ThreadExecutor().map(step, ["1", "secret-id"], "cast")
    assert "secret" not in str(caught.value)
    assert caught.value.__context__ is None


def test_a_full_database_is_named_without_its_values(workspace):
    with workspace.db.connect() as db, pytest.raises(OperationalError) as raised:
        db.exec_driver_sql("PRAGMA max_page_count = 1")
        db.exec_driver_sql("CREATE TABLE filler AS SELECT 'MRN1', zeroblob(10000000)")
    assert "the disk is full" in describe(raised.value)
    assert "MRN1" not in describe(raised.value)


def test_polars_reads_from_the_server_that_a_profile_names(tmp_path):
    keys = "aws_access_key_id = a\naws_secret_access_key = b"
    (tmp_path / "config").write_text(f"[default]\n{keys}\nendpoint_url = http://127.0.0.1:9000\n")
    asked = (
        "from phenotype_lib.workspace import store; print(store._s3_access()['aws_endpoint_url'])"
    )
    own = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    own["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    said = subprocess.run([sys.executable, "-c", asked], env=own, capture_output=True, text=True)
    assert said.stdout.strip() == "http://127.0.0.1:9000"
