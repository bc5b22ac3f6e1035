"""What each step's own command would have said beside its figures."""

from typing import Any

Json = dict[str, Any]


def load_notes(report: Json) -> list[str]:
    return report["notes"]


def cohort_notes(summary: Json) -> list[str]:
    return summary.get("notes", [])


def publish_notes(result: Json) -> list[str]:
    return result.get("notes", [])
