"""Pipelines: their files and schedules, the record of their runs, and a run's report."""

from phenotype_lib.runs.record import Run, get_run, list_runs

__all__ = ["Run", "get_run", "list_runs"]
