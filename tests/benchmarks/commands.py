"""Times commands as whole processes, on a small input and on a large one.

python -m tests.benchmarks.commands loop      the demo's hospital, of 2,000 and 200,000 patients
python -m tests.benchmarks.commands library   AHRQ's CCSR: every tenth concept, and all
"""

import subprocess
import tempfile
import time
from pathlib import Path

import click
import polars as pl
import yaml

from phenotype_lib.demo.generate import write_demo
from phenotype_services.cli.common import table
from tests.conftest import PUBLIC_DATA
from tests.support.clusters import PHENOLOOP

LOOP = [
    "--help",
    "ingest events.csv --name psych",
    "vocab search insomnia --dataset psych",
    "build cohort.yaml",
    "cohorts psych --format scipy --out matrix",
    "simulate psych --truth concepts.csv --restarts 1",
    "library import concepts.csv",
    "library approve --all",
    "fit psych",
    "library approve psych",
    "library card psych",
    "apply psych --out scores",
    "apply psych --as-of 2013-06-01 --out scores",
    "library diagnose anxiety --cohort psych",
    "library drift anxiety --since 2013-01-01",
    "count cohort.yaml",
    "generate cohort.yaml --dataset psych --out generated",
    "table1 psych",
    "incidence psych",
    "analysis-table psych --out analysis",
    "recalibrate psych --cohort psych --name local",
    "library validate anxiety insomnia --reference labels.csv",
    "library chart-review anxiety --sensitivity --size 200 --out charts.csv",
    "build timed.yaml",
    "fit timed",
    "elicit psych --simulate --resamples 1",
    "datasets psych --revisions",
    "backup copy",
    "cleanup",
]


def seconds(folder, line, workspace="ours"):
    command = [*PHENOLOOP, "--workspace", workspace, *line.split()]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def show(timings):
    small, large = timings.values()
    print(table(["seconds", *timings], [(line, small[line], large[line]) for line in small]))


@click.group()
def main():
    pass


@main.command()
def loop():
    timings = {}
    for patients in (2_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            write_demo(Path(folder), seed=5, patients=patients)
            write_study(Path(folder))
            timings[f"{patients:,} patients"] = {line: seconds(folder, line) for line in LOOP}
    show(timings)


def write_study(folder):
    """Labels for all patients, and the cohort with a time to event."""
    events = pl.read_csv(folder / "events.csv", infer_schema=False)
    anxious = pl.col("code").str.starts_with("300").any().cast(int)
    events.group_by("patient_id").agg(label=anxious).write_csv(folder / "labels.csv")
    cohort = yaml.safe_load((folder / "cohort.yaml").read_text()) | {"name": "timed"}
    cohort["outcome"]["type"] = "time_to_event"
    (folder / "timed.yaml").write_text(yaml.safe_dump(cohort))


@main.command()
def library():
    path = PUBLIC_DATA / "concepts_ccs" / "CCSR_DX_mapping.csv.gz"
    rows = pl.read_csv(path, infer_schema=False).drop_nulls()
    rows = rows.select(concept="CCSR_category_code", system="vocabulary_id", code="code")
    tenth = rows["concept"].unique(maintain_order=True).gather_every(10)
    libraries = [rows.filter(pl.col("concept").is_in(tenth.implode())), rows]
    sizes = [f"{each['concept'].n_unique()} concepts, {len(each):,} codes" for each in libraries]
    show(dict(zip(sizes, map(library_timings, libraries), strict=True)))


def library_timings(rows):
    name = rows["concept"][0]
    lines = ["import concepts.csv", "approve --all", "list", f"show {name}", "publish site"]
    lines += [f"export {name} --format {format} --out out" for format in ("fhir", "sql")]
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(Path(folder) / "concepts.csv")
        seconds(folder, "library list")  # makes the database
        found = {line: seconds(folder, f"library {line}") for line in lines}
        return found | {"import site": seconds(folder, "library import site", "theirs")}


if __name__ == "__main__":
    main()
