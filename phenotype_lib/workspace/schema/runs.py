"""Runs of pipelines, and their schedules."""

from sqlalchemy import JSON, Boolean, Column, Integer, String, Table

from phenotype_lib.workspace.schema import metadata

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("pipeline", String, nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("as_of", String),
    Column("started_at", String, nullable=False),
    Column("finished_at", String),
    Column("report", JSON(none_as_null=True)),
    Column("error", String),
    Column("user", String),
    Column("scheduled", Boolean),
    Column("flow_run", String),
    Column("outputs", JSON(none_as_null=True)),
    Column("notes", JSON(none_as_null=True)),
    Column("alerted", Boolean),  # null for a run that is older than the column
)

schedules = Table(
    "schedules",
    metadata,
    Column("pipeline", String, primary_key=True),
    Column("cron", String, nullable=False),
    Column("timezone", String, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("user", String, nullable=False),
    Column("due_at", String, nullable=False),
    Column("alerted", Boolean, nullable=False),
)
