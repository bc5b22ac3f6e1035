"""The Psych cohort and its count matrix, from stored events to stored results."""

import sqlite3
from contextlib import closing

import duckdb

from phenotype_lib.workspace.workspace import DATABASE_FILE
from tests.benchmarks.speed import generator, psych
from tests.benchmarks.speed.harness import Comparison, remove


def run(bench):
    ours, theirs = bench.scratch / "our-cohort", bench.scratch / "their-cohort"
    stored = bench.phenoloop("build", psych.SPEC, before=lambda: forget(bench))
    written = bench.phenoloop("build", psych.SPEC, "--out", ours, before=lambda: forget(bench))
    peer = None
    if bench.peers:
        theirs.mkdir()
        peer = bench.duckdb(sql(bench.parquet, theirs))
        assert_same("cohort", "index_date, label", ours, theirs)
        assert_same("counts", "code, count", ours, theirs)
    yield Comparison("build", stored, "DuckDB", peer, target=bench.goal)
    yield Comparison("build --out", written, "DuckDB", peer)
    remove(ours, theirs)


def forget(bench, kind="cohort"):
    """Not through `workspace.db`, which would migrate an earlier revision's database."""
    with closing(sqlite3.connect(bench.workspace.root / "db" / DATABASE_FILE)) as db, db:
        db.execute("DELETE FROM artefacts WHERE kind = ?", [kind])


def sql(events, out):
    """Passes over the listed codes' row groups, over all dates, and over the members' events."""
    lists = {name: str(tuple(codes)) for name, codes in psych.code_lists().items()}
    listed = tuple(code for codes in psych.code_lists().values() for code in codes)
    firsts = ", ".join(f"min(date) FILTER (code IN {codes}) AS {n}" for n, codes in lists.items())
    return f"""
        SET preserve_insertion_order = false;
        CREATE TEMP TABLE cohort AS
        SELECT patient_id, antidepressant AS index_date,
            CASE WHEN antidepressant + 365 <= DATE '{generator.LAST_DAY}'
                THEN coalesce(antipsychotic <= antidepressant + 365, false)::TINYINT END AS label
        FROM (SELECT patient_id, {firsts} FROM '{events}' WHERE code IN {listed} GROUP BY ALL)
        JOIN (SELECT patient_id, min(date) AS began FROM '{events}' GROUP BY ALL) USING (patient_id)
        WHERE antidepressant >= began + 365
            AND depression <= antidepressant
            AND coalesce(least(excluded, antipsychotic) > antidepressant, true);
        COPY cohort TO '{out}/cohort.parquet' (COMPRESSION lz4);
        COPY (
            SELECT patient_id, code, count(*) AS count
            FROM '{events}' JOIN cohort USING (patient_id)
            WHERE date BETWEEN index_date - 730 AND index_date - 1 GROUP BY ALL
        ) TO '{out}/counts.parquet' (COMPRESSION lz4);
    """


def assert_same(table, columns, *folders):
    one, other = (
        f"SELECT patient_id::BIGINT, {columns} FROM '{folder}/{table}.parquet'"
        for folder in folders
    )
    assert duckdb.sql(f"{one} LIMIT 1").fetchall()
    assert not duckdb.sql(
        f"({one} EXCEPT ALL {other}) UNION ALL ({other} EXCEPT ALL {one})"
    ).fetchall()
