"""A FHIR export of Conditions, with about a ninth of the events."""

from tests.benchmarks.speed.cases import sources

GAIN = 5
"""The target against the first release."""


def run(bench):
    yield sources.ingested(bench, "FHIR")
