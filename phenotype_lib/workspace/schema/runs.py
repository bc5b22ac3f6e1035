"""Runs of pipelines."""

from sqlalchemy import JSON, Column, Integer, String, Table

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
)
