"""Times `generate`, as a whole process, against the definitions' own SQL in DuckDB.

    python -m tests.benchmarks.generate CDM DEFINITIONS

CDM is an OMOP export in Parquet. DEFINITIONS holds json/ID.json, and sql/ID.sql for DuckDB.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.support.omop import connect, run_sql


def timed(workspace, *words):
    """Seconds on the clock and on the CPU, and the peak in GB."""
    started = time.perf_counter()
    program = [sys.executable, "-m", "phenotype_services.cli.main", "--workspace", workspace]
    process = subprocess.Popen([*program, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed")
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6


def main(cdm, definitions):
    with tempfile.TemporaryDirectory() as folder:
        workspace, out = f"{folder}/workspace", f"{folder}/out"
        timed(workspace, "vocab", "add", cdm)
        timed(workspace, "ingest", cdm, "--name", "cdm")
        ours = timed(workspace, "generate", definitions / "json", "--dataset", "cdm", "--out", out)
        rows = pl.scan_parquet(f"{out}/cohort.parquet").select(pl.len()).collect().item()
    print("generate: {:.1f} s, {:.1f} CPU-s, {:.2f} GB,".format(*ours), f"{rows:,} rows")
    db, started = connect(cdm), time.perf_counter()
    theirs = len(run_sql(db, [path.read_text() for path in definitions.glob("sql/*.sql")]))
    seconds = time.perf_counter() - started
    print(f"DuckDB: {seconds:.1f} s, {theirs:,} rows; {seconds / ours[0]:.1f} times as long")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
