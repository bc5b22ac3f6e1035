"""Pipelines: their files, the record of their runs, and the report that a run leaves."""

from phenotype_lib.runs.record import Run, get_run, list_runs

__all__ = ["Run", "get_run", "list_runs"]
