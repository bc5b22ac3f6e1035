"""Mappings that read from a database: a real PostgreSQL, and SQLite for the other drivers."""

import pytest
from sqlalchemy import NullPool, create_engine

from phenotype_lib.core.errors import PhenoloopError
from tests.support.exports import load, write_files

MAPPING = """
    database: ${EHR_URL}
    patient_id: mrn
    events:
      - query: |
          SELECT mrn, seen, dx FROM diagnoses WHERE dx NOT LIKE '%:x' -- a comment
          ;
        date: seen
        code: dx
        system: ICD9CM
    patients: {query: SELECT * FROM people, sex: sex}
"""


@pytest.fixture(params=["postgres", "sqlite"])
def run_sql(request, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/ehr.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres_url")
    monkeypatch.setenv("EHR_URL", url.replace("+psycopg", ""))

    def run(*statements):
        with create_engine(url, poolclass=NullPool).begin() as db:
            results = [db.exec_driver_sql(statement) for statement in statements]
            return results[-1].returns_rows and results[-1].scalar()

    run(
        "CREATE TABLE diagnoses (mrn BIGINT, seen TIMESTAMP, dx TEXT)",
        "CREATE TABLE people (mrn BIGINT, sex TEXT)",
        "INSERT INTO diagnoses VALUES (9007199254740993, '2020-01-02 23:59:00', '0389')",
        "INSERT INTO diagnoses VALUES (7, '2020-01-03', '250.00'), (7, '2020-01-03', NULL)",
        "INSERT INTO people VALUES (7, 'F')",
    )
    return run


def mapping(tmp_path, query=None):
    one = (
        f"{{database: '${{EHR_URL}}', query: {query!r}, patient_id: mrn, code: dx, system: ICD9CM}}"
    )
    return write_files(tmp_path, {"map.yaml": one if query else MAPPING}) / "map.yaml"


def test_query(run_sql, workspace, tmp_path):
    loaded = load(workspace, mapping(tmp_path))
    assert loaded.events == [
        ("7", "2020-01-03", "ICD9CM:250.00"),
        ("9007199254740993", "2020-01-02", "ICD9CM:038.9"),
    ]
    assert loaded.patients["7"] == (None, "F", None)
    assert not list((workspace.root / "tmp").glob("query*"))


def test_appending_a_query_again_doubles_nothing(run_sql, workspace, tmp_path):
    path = mapping(tmp_path, "SELECT mrn, dx FROM diagnoses WHERE dx IS NOT NULL ORDER BY random()")
    load(workspace, path)
    for _ in range(3):
        assert not load(workspace, path, append=True).report["changed"]
    run_sql("INSERT INTO diagnoses VALUES (8, NULL, '4019')")
    assert load(workspace, path, append=True, changed_files="correct").report["events"] == 3


def test_codes_in_a_number_column_are_not_taken_for_others(run_sql, workspace, tmp_path):
    path = mapping(tmp_path, "SELECT 1 AS mrn, 389 AS dx UNION SELECT 1, 4019")
    assert load(workspace, path, max_rejected=1).codes == ["ICD9CM:401.9"]


def test_a_query_cannot_write(run_sql, workspace, tmp_path):
    with pytest.raises(PhenoloopError, match="query failed"):
        load(workspace, mapping(tmp_path, "DELETE FROM diagnoses RETURNING mrn, dx"))
    assert run_sql("SELECT count(*) FROM diagnoses") == 3


def test_a_mistake_in_the_query_is_shown(run_sql, workspace, tmp_path):
    with pytest.raises(PhenoloopError, match=r"query failed: .*diagnosis"):
        load(workspace, mapping(tmp_path, "SELECT * FROM diagnosis"))
    with pytest.raises(PhenoloopError, match="no events"):
        load(workspace, mapping(tmp_path, "SELECT * FROM diagnoses WHERE mrn < 0"))


def test_errors_quote_neither_values_nor_the_password(
    postgres_url, workspace, tmp_path, monkeypatch
):
    url = postgres_url.replace("test@", "test:secret@")
    monkeypatch.setenv("EHR_URL", url)
    query = "SELECT concat(chr(120), 4700 + 11)::int AS mrn, 1 AS dx"
    with pytest.raises(PhenoloopError, match="withheld") as raised:
        load(workspace, mapping(tmp_path, query))
    assert "4711" not in str(raised.value)
    monkeypatch.setenv("EHR_URL", f"{url}_absent")
    with pytest.raises(PhenoloopError, match="database cannot be reached") as raised:
        load(workspace, mapping(tmp_path, query))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "message"),
    [(None, "needs the environment variable"), ("ehr", "not a database URL"), ("db9://", "driver")],
)
def test_unusable_url(workspace, tmp_path, monkeypatch, url, message):
    monkeypatch.setenv("EHR_URL", url) if url else monkeypatch.delenv("EHR_URL", raising=False)
    with pytest.raises(PhenoloopError, match=message):
        load(workspace, mapping(tmp_path))
