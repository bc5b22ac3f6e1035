"""Builds of library cohorts that were asked for over HTTP, and how far each has come."""

from sqlalchemy import Column, Integer, String, Table

from phenotype_lib.workspace.schema import metadata

builds = Table(
    "builds",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("name", String, nullable=False, index=True),
    Column("version", Integer, nullable=False),
    Column("dataset", String, nullable=False),
    Column("cohort", String, nullable=False),
    Column("user", String, nullable=False),
    Column("state", String, nullable=False),
    Column("shards", Integer, nullable=False),
    Column("done_shards", Integer, nullable=False),
    Column("asked_at", String, nullable=False),
    Column("finished_at", String),
    Column("error", String),
)
