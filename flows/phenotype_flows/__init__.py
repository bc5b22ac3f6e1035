"""Prefect flows, their schedules, and the Dask executor."""

import phenotype_lib  # noqa: F401  Its settings must precede the import of Prefect, Ray or Dask.
