"""`run` on 20 cohorts, each with a model of its own, against `run` on one of them."""

import warnings

import polars as pl
import yaml
from polars.testing import assert_frame_equal

from phenotype_flows.connection import standing_server
from phenotype_lib import Phenoloop
from tests.benchmarks.speed import generator, psych
from tests.benchmarks.speed.cases.build import forget
from tests.benchmarks.speed.harness import Comparison, remove

COHORTS = 20


def run(bench):
    (folder := bench.scratch / "pipelines").mkdir()
    entries = list(fitted(Phenoloop(bench.workspace.root), folder))

    def timed(name, listed):
        outs = [entry | psych.LIGHT_USERS | {"out": f"{name}/{entry['model']}"} for entry in listed]
        (file := folder / f"{name}.yaml").write_text(yaml.safe_dump({"cohorts": outs}))
        words = ["run", file, "--as-of", generator.LAST_DAY]
        return bench.phenoloop(*words, before=lambda: forget(bench, "scoring"))

    def compared(work):
        one, many = timed("one", entries[:1]), timed("many", entries)
        return Comparison(work, many, "one of them", one, target=1 / 4)

    yield compared(f"run, {COHORTS} cohorts and models")
    with standing_server(bench.workspace, 0):
        yield compared("the same, with Prefect's server up")
    alone, shared = (folder / name / "psych0" / "predictions.parquet" for name in ("one", "many"))
    assert pl.read_parquet(alone).height
    assert_frame_equal(pl.read_parquet(alone), pl.read_parquet(shared))
    remove(folder)


def fitted(loop, folder):
    """The Psych cohort, entered by 20 different lists of drugs."""
    with warnings.catch_warnings(action="ignore"):  # of code systems that are not generated
        concepts = loop.approve(*loop.import_concepts(psych.SPEC.with_name("concepts.csv")))
    drugs = [code for code in generator.ranked_codes() if code.startswith("RxNorm")]
    spec = yaml.safe_load(psych.SPEC.read_text())
    for number in range(COHORTS):
        name, index = f"psych{number}", {"first": [*spec["index"]["first"], drugs[100 + number]]}
        (file := folder / f"{name}.yaml").write_text(
            yaml.safe_dump(spec | {"name": name, "index": index})
        )
        loop.build(file)
        loop.fit(name, concepts=concepts)
        loop.approve(name)
        yield {"cohort": file.name, "model": name}
