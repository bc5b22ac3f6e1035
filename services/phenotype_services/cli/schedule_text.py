"""Schedules in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from phenotype_services.cli.common import table

if TYPE_CHECKING:
    from phenotype_lib.runs.timetable import Schedule


def schedules_text(schedules: Sequence["Schedule"]) -> str:
    if not schedules:
        return "No schedules. Add one with `phenoloop schedule pipeline.yaml --cron '30 2 * * *'`."
    rows = [
        (s.pipeline, s.cron, s.timezone, applied, s.due_at + " (overdue)" * s.overdue)
        for s in schedules
        for applied in [", ".join(dict.fromkeys(s.versions))]
    ]
    return table(["pipeline", "cron", "time zone", "applies", "due"], rows)
