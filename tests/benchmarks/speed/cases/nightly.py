"""A pipeline that finds 1% new events, against the same pipeline starting from nothing.

Both run as Prefect flows. The clock starts once Prefect is imported and its server has answered.
"""

import sys
import warnings
from dataclasses import replace
from datetime import timedelta

import polars as pl
import yaml
from polars.testing import assert_frame_equal

from phenotype_flows.connection import standing_server
from phenotype_lib import Phenoloop
from tests.benchmarks.speed import generator, psych
from tests.benchmarks.speed.harness import DATASET, Comparison, remove, timed

FLOW = """
import datetime, sys, time
from phenotype_flows.connection import connected
from phenotype_flows.pipeline import pipeline_flow
from phenotype_lib.workspace import Workspace
from prefect import flow, task
with connected(Workspace(sys.argv[1])):
    flow(lambda: task(lambda: None)())()  # Prefect's engine loads on first use
    began = time.perf_counter()
    pipeline_flow(*sys.argv[1:3], datetime.date.fromisoformat(sys.argv[3]))
    print(time.perf_counter() - began)
"""


def run(bench):
    folder, workspace = bench.scratch / "nightly", bench.workspace
    incoming = folder / "incoming"
    incoming.mkdir(parents=True)
    approve_model(workspace)

    def flow(name, day):
        pipeline = write_pipeline(folder, name)
        timing = timed([sys.executable, "-c", FLOW, workspace.root, pipeline, day])
        return replace(timing, seconds=float(timing.output), cpu_seconds=None)

    with standing_server(workspace, 0):
        (incoming / generator.HISTORY).hardlink_to(bench.csv / generator.HISTORY)
        flow("nightly", generator.LAST_DAY - timedelta(generator.LATEST_DAYS))
        (incoming / generator.LATEST).hardlink_to(bench.csv / generator.LATEST)
        nightly, full = (flow(name, generator.LAST_DAY) for name in ("nightly", "full"))
    for table in ("features.parquet", "predictions.parquet"):
        ours, theirs = (pl.read_parquet(folder / name / table) for name in ("nightly", "full"))
        assert ours.height
        assert_frame_equal(ours, theirs, check_row_order=False)
    yield Comparison("nightly run, 1% new events", nightly, "the full run", full, target=5)
    remove(folder)


def approve_model(workspace):
    loop = Phenoloop(workspace.root)
    with warnings.catch_warnings(action="ignore"):  # of code systems that are not generated
        concepts = loop.approve(*loop.import_concepts(psych.SPEC.with_name("concepts.csv")))
    loop.build(cohort("for the model", DATASET))
    loop.fit("for the model", concepts=concepts, name="nightly")
    loop.approve("nightly")


def cohort(name, dataset):
    return yaml.safe_load(psych.SPEC.read_text()) | {"name": name, "dataset": dataset}


def write_pipeline(folder, name):
    (folder / f"{name}-cohort.yaml").write_text(yaml.safe_dump(cohort(name, name)))
    load = {"path": "incoming", "name": name, "append": True}
    pipeline = {"ingest": [load], "cohort": f"{name}-cohort.yaml", "model": "nightly", "out": name}
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(pipeline | psych.LIGHT_USERS))
    return folder / f"{name}.yaml"
