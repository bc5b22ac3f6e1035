"""Prefect flows, their schedules, and the Dask executor."""
