"""1,000 files of 500 rows, against one file with the same rows. --events does not change that."""

import json

import polars as pl

from tests.benchmarks.speed import generator
from tests.benchmarks.speed.harness import Comparison, remove

FILES, ROWS = 1000, 500
SAME = ("events", "patients", "systems", "years", "rejected_events")


def run(bench):
    folder, workspace = bench.kept("small-files", write), bench.scratch / "small-files"
    many, one = (
        bench.phenoloop(
            "ingest", path, "--name", "d", workspace=workspace, before=lambda: remove(workspace)
        )
        for path in (folder / "many", folder / "one.csv")
    )
    ours, theirs = (json.loads(timing.output) for timing in (many, one))
    assert ours["rejected"] == FILES and all(ours[name] == theirs[name] for name in SAME)
    yield Comparison(f"ingest of {FILES:,} files of {ROWS} rows", many, "one file", one, target=0.5)


def write(folder):
    """Each file has one row to reject."""
    rows = pl.concat(frame for _, frame in generator.chunks(FILES * ROWS))
    rows = rows.with_columns(date=pl.when(pl.row_index() % ROWS != 7).then("date"))
    (folder / "many").mkdir(parents=True)
    rows.write_csv(folder / "one.csv")
    for number, part in enumerate(rows.iter_slices(ROWS)):
        part.write_csv(folder / "many" / f"part_{number}.csv")
