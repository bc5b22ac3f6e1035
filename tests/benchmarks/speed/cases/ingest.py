"""CSV to sorted, sharded Parquet. We also hash the files and check every row."""

import duckdb
import polars as pl

from phenotype_lib.dataset import open_dataset
from tests.benchmarks.speed.harness import DATASET, Comparison, remove

WORK = "ingest of CSV"


def run(bench):
    if not bench.peers:
        yield Comparison(WORK, bench.ingested)
        return
    folder = bench.scratch / "duckdb"
    theirs = bench.duckdb_ingest(folder)
    assert our_sums(open_dataset(bench.workspace, DATASET)) == their_sums(folder)
    bench.kept("parquet", folder.rename)
    remove(folder)
    yield Comparison(WORK, bench.ingested, "DuckDB", theirs, target=1)


def our_sums(dataset):
    """For each code: its events, and a sum that changes if one gets another patient or day."""
    weight = pl.col("patient_id").cast(pl.Int64) % 9973 * pl.col("date").cast(pl.Int64)
    parts = [
        dataset.events(shard)
        .join(dataset.patients(shard).lazy(), on="patient")
        .group_by("code_id")
        .agg(rows=pl.len(), weight=weight.sum())
        .collect()
        for shard in range(dataset.shards)
    ]
    sums = pl.concat(parts).group_by("code_id").sum().join(dataset.codes(), on="code_id")
    assert sums["events"].equals(sums["rows"].cast(pl.Int64))
    return sorted(sums.select("code", "rows", "weight").rows())


def their_sums(folder):
    weight = "patient_id % 9973 * (date - DATE '1970-01-01')"
    sql = f"SELECT code, count(*), sum({weight}) FROM '{folder}/*.parquet' GROUP BY code"
    return sorted(duckdb.sql(sql).fetchall())
