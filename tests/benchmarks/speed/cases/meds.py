"""MEDS files to the Psych cohort and its matrix: `ingest` and `build`, or ACES and MEDS-Tab."""

import sys

import duckdb
import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.cohort import open_cohort
from phenotype_lib.workspace import Workspace
from tests.benchmarks.speed import psych
from tests.benchmarks.speed.harness import DATASET, Comparison, remove, timed
from tests.support import peers

WORK = "MEDS to cohort and matrix"
SHARD_EVENTS = 2_500_000

# The ACES task has no prior observation, and MEDS-Tab counts back from a patient's last event
# and not from the index. This step gives MEDS-Tab just the members' feature windows, which also
# spares it most of its work. MEDS-Tab 0.2.0 drops the last row of each time (`compute_agg` slices
# up to `max_index`), so that row is written twice.
GLUE = """
import pathlib, sys, polars as pl
data, out = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])
for path in (out / "labels/train").iterdir():
    labels = pl.read_parquet(path).sort("subject_id")
    day = (pl.col("time") - pl.col("prediction_time")).dt.total_days()
    events = pl.scan_parquet(data / "train" / path.name)
    began = events.group_by("subject_id").agg(pl.col("time").min()).collect()
    labels = labels.join(began, on="subject_id", maintain_order="left")
    labels = labels.filter(day <= -365).drop("time")
    labels.write_parquet(path)
    index = labels.lazy().select("subject_id", "prediction_time")
    events = events.join(index, on="subject_id", maintain_order="left")
    events = events.filter(day.is_between(-730, -1)).drop("prediction_time")
    last = events.unique(["subject_id", "time"], keep="last", maintain_order=True)
    events = pl.concat([events, last]).sort("subject_id", "time", maintain_order=True)
    events.sink_parquet(out / "data/train" / path.name, mkdir=True)
"""


def run(bench):
    data = bench.kept("meds", lambda folder: write_meds(bench, folder))
    ours, theirs = bench.scratch / "meds-workspace", bench.scratch / "meds-peers"
    best = []
    for _ in range(bench.repeats):
        remove(ours)
        steps = [["ingest", data, "--name", DATASET], ["build", psych.SPEC]]
        best.append(total(bench.command(ours, *step) for step in steps))
    timing = min(best, key=lambda timing: timing.seconds)
    if not bench.peers:
        yield Comparison(WORK, timing)
        return
    if absent := [peer for peer in ("aces", "meds-tab") if not peers.is_installed(peer)]:
        sys.exit(f"Run tests/install-peer {absent[0]} first.")
    peer = total(peer_commands(data, theirs))
    assert_same(open_cohort(Workspace(ours), "psych"), theirs)
    yield Comparison(WORK, timing, "ACES + MEDS-Tab", peer, target=15)
    remove(ours, theirs)


def total(commands):
    first, *others = map(timed, commands)
    return sum(others, first)


def write_meds(bench, folder):
    shards = -(-bench.events // SHARD_EVENTS)
    events = f"SELECT patient_id AS subject_id, date AS time, code FROM '{bench.parquet}'"
    for shard in range(shards):
        part = duckdb.sql(f"{events} WHERE hash(patient_id) % {shards} = {shard}").pl()
        peers.write_meds_shard(folder, shard, part)


def peer_commands(data, out):
    history = {"depression": (1, None), "excluded": (None, 0), "antipsychotic": (None, 0)}
    task = peers.first_event_task(
        psych.code_lists(),
        index="antidepressant",
        has={None: history},
        outcome="antipsychotic",
        days=(1, 365),
    )
    programs = peers.PEERS / "meds-tab" / "bin"
    folders = [f"input_dir={out}/data", f"output_dir={out}/tab"]
    counts = ["min_code_inclusion_count=1", "window_sizes=[full]", "aggs=[code/count]"]
    return [
        peers.aces_command(task, data, out),
        [programs / "python", "-c", GLUE, data / "data", out],
        [programs / "meds-tab-describe", *folders],
        [
            programs / "meds-tab-tabularize-time-series",
            *folders,
            f"input_label_dir={out}/labels",
            *(f"tabularization.{setting}" for setting in counts),
        ],
    ]


def assert_same(cohort, out):
    """MEDS-Tab counts the days with a code, and ACES labels windows that outlast the data."""
    shards = sorted((out / "labels" / "train").iterdir())
    theirs = pl.concat(map(pl.read_parquet, shards)).with_row_index("place")
    ours = cohort.patients().with_columns(subject_id=pl.col("patient_id").cast(pl.Int64))
    both = ours.join(theirs, on="subject_id", maintain_order="left")
    assert both.height == ours.height == theirs.height > 0
    assert (both["index_date"] == both["prediction_time"].dt.date()).all()
    assert (both["label"] == both["boolean_value"]).all()

    blocks = []
    for shard in shards:
        saved = np.load(out / "tab/tabularize/train" / shard.stem / "full/code/count.npz")
        count, row, column = saved["array"]
        blocks.append(sparse.csr_array((count, (row, column)), tuple(saved["shape"])))
    names = sorted(pl.read_parquet(out / "tab/metadata/codes.parquet")["code"])
    days = cohort.day_matrix()
    column_of = {f"{peers.meds_code(code)}/code": n for n, code in enumerate(days.codes)}
    columns = [column_of[name] for name in names if name.endswith("/code")]
    cells = days.counts.tocoo()
    shape = (cohort.size, len(days.codes))
    with_code = sparse.csc_array(
        (cells.data.astype(int), (cells.row // days.span, cells.col)), shape
    )
    counts = sparse.vstack(blocks, format="csr")[both["place"].to_numpy()]
    assert counts.nnz == cohort.matrix().counts.nnz and not (counts != with_code[:, columns]).nnz
