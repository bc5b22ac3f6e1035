"""Warnings about a built cohort, such as codes that match no event."""

from collections.abc import Iterator

from phenotype_lib.cohort.eligibility import ALIVE_AT_WINDOW
from phenotype_lib.cohort.report import CohortReport, CohortSummary
from phenotype_lib.core.text import some
from phenotype_lib.engine.fields import unit_warnings

OUTDATED = "An earlier version built this cohort, by other rules of observation. Build it again."


def notes_on(report: CohortReport) -> Iterator[str]:
    """Viewers read these, so they hold no count of patients and no code taken from the data."""
    for key, entries in report["unmatched"].items():
        yield f"In {key}, no event has {some(entries, limit=20)}."
    for key in report.get("unmapped", ()):
        yield (
            f"In {key}, the list misses codes that bear the name of one of its drugs and are not "
            "mapped to it. `phenoloop cohorts NAME` shows them. Add those that belong, or "
            "`vocab add` a fuller drug map and build again."
        )
    yield from unit_warnings(report.get("incomparable_events", ()))
    removed = {row["step"]: row["removed_patients"] for row in report["attrition"]}
    if removed.get(ALIVE_AT_WINDOW):
        yield (
            "Those who died between the index and the outcome window are left out. To count "
            "their deaths, start `outcome.days` at 0."
        )
    if report["unknown_patients"]:
        yield "Some listed patients are not in the dataset, and count as having no events."


def all_notes(summary: CohortSummary) -> list[str]:
    """For the workspace's owner: with codes from the data, and counts."""
    lines = [*summary["notes"], *unmapped_lines(summary)]
    for key, count in summary.get("incomparable_events", {}).items():
        lines.append(f"Values that {key} cannot compare: {count:,}.")
    if unknown := summary["unknown_patients"]:
        lines.append(f"Listed patients with no events in {summary['dataset']}: {unknown:,}.")
    return lines


def unmapped_lines(report: CohortReport) -> Iterator[str]:
    for key, names in report.get("unmapped", {}).items():
        yield f"Unmapped, and missing from {key}:"
        yield from (f"  {code}  {name or ''}".rstrip() for code, name in names.items())
