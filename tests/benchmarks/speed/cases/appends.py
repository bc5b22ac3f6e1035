"""The thousandth nightly append of 2,000 events, against the tenth. --events does not change that.

The nights pass in one process, so that no start-up hides the growth. A time is the median of
five nights. Every other night names the new file, and the rest name its folder, as pipelines do.
"""

import json
import sys
from datetime import timedelta
from statistics import median

import polars as pl

from tests.benchmarks.speed import generator
from tests.benchmarks.speed.harness import Comparison, Timing, remove, timed

NIGHTS, ROWS = 1000, 2000
SCRIPT = """
import json, pathlib, sys, time
from phenotype_lib.ingest import ingest
from phenotype_lib.maintenance.cleanup import clean_up
from phenotype_lib.workspace import Workspace

def database_bytes():
    workspace.db.dispose()
    return sum(file.stat().st_size for file in (workspace.root / "db").iterdir())

source, folder = map(pathlib.Path, sys.argv[1:])
workspace, nights, sizes = Workspace(folder / "workspace"), [], []
(incoming := folder / "incoming").mkdir()
files = sorted(source.iterdir())
for night, file in enumerate(files, 1):
    (incoming / file.name).write_bytes(file.read_bytes())
    path = incoming if night % 2 == 0 and not 20 < night < len(files) - 20 else incoming / file.name
    began, cpu = time.perf_counter(), time.process_time()
    report = ingest(workspace, path, name="d", append=night > 1)
    nights.append((time.perf_counter() - began, time.process_time() - cpu))
    if night % (len(files) // 2) == 0:
        sizes.append(database_bytes())
clean_up(workspace, user="benchmark")
print(json.dumps([report["events"], nights, [*sizes, database_bytes()]]))
"""


def run(bench):
    source, folder = bench.kept("nights", write), bench.scratch / "appends"
    whole = timed([sys.executable, "-P", "-c", SCRIPT, source, folder], env=bench.environment)
    events, nights, sizes = json.loads(whole.output)
    assert events == NIGHTS * ROWS
    half, full, cleaned = (f"{size / 1e6:.2f} MB" for size in sizes)
    print(f"Database: {half} halfway, {full} at the end, {cleaned} after cleanup", file=sys.stderr)

    def timing(first):
        return Timing(*map(median, zip(*nights[first:][:10:2], strict=True)), whole.megabytes)

    for start, named in enumerate(("file", "folder")):
        last, tenth = timing(NIGHTS - 10 + start), timing(4 + start)
        yield Comparison(f"append {NIGHTS:,}, by its {named}", last, "append 10", tenth, target=0.5)
    remove(folder)


def write(folder):
    rows = pl.concat(frame for _, frame in generator.chunks(NIGHTS * ROWS))
    folder.mkdir()
    for night, part in enumerate(rows.iter_slices(ROWS)):
        day = generator.FIRST_DAY + timedelta(night)
        part.with_columns(date=day).write_csv(folder / f"{day}.csv")
