"""Times previews as an editor asks for them: each a small change to the one before.

    python -m tests.benchmarks.previews EVENTS FOLDER [SHARDS]

FOLDER keeps the generated events' workspace for the next run.
"""

import sys
import time
from pathlib import Path

import polars as pl
import yaml

from phenotype_lib import Phenoloop
from phenotype_lib.authoring.counting import count_cohort, read_definition
from phenotype_lib.authoring.recent_reads import RecentReads
from phenotype_lib.dataset import list_datasets
from tests.benchmarks.speed import generator, psych


def changes():
    keys = yaml.safe_load(psych.SPEC.read_text()) | {"dataset": "events"}
    yield "the Psych cohort, with nothing read yet", keys
    keys |= {"prior_observation": 180}
    yield "another number", keys
    keys |= {"exclude": [*keys["exclude"], {"codes": ["ICD9CM:250*"], "days": [-365, 0]}]}
    yield "a further list of codes", keys
    keys |= {"index": {"every": keys["index"]["first"], "washout": 180}, "exit": {"days": 90}}
    yield "every entry as an episode", keys
    keys |= {"include": [{"codes": ["ICD9CM:*"], "min_count": 3}]}
    yield "a rule on all diagnoses", keys


def main(events, folder, shards=None):
    loop = Phenoloop(Path(folder))
    if not list_datasets(loop.workspace):
        frames = pl.concat(frame for _, frame in generator.chunks(int(events)))
        loop.ingest(frames, name="events", shards=shards and int(shards))
    reads = RecentReads()
    for change, keys in changes():
        clock, cpu = time.perf_counter(), time.process_time()
        spec = read_definition(loop.workspace, keys)
        found = count_cohort(loop.workspace, spec, user=loop.user, reads=reads)
        clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
        kept = f"{reads.frames.size / 1e6:4.0f} MB kept"
        print(f"{clock:5.2f} s {cpu:5.2f} CPU-s {kept} {found['patients']:>8,} patients  {change}")


if __name__ == "__main__":
    main(*sys.argv[1:])
