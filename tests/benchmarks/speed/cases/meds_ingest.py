"""The first half of `meds`, alone."""

from tests.benchmarks.speed.cases import sources


def run(bench):
    yield sources.ingested(bench, "MEDS")
