"""Artefacts and the audit trail."""

from sqlalchemy import JSON, Column, Integer, String, Table, UniqueConstraint

from phenotype_lib.workspace.schema import metadata

artefacts = Table(
    "artefacts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", String, nullable=False),
    Column("name", String, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("format", Integer, nullable=False),
    Column("hash", String, nullable=False),
    Column("folders", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("manifest", JSON, nullable=False),
    Column("created_at", String, nullable=False),
    UniqueConstraint("kind", "name", "revision"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", String, nullable=False),
    Column("user", String, nullable=False),
    Column("action", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("detail", JSON, nullable=False),
)
