"""Sessions and their append-only decision logs."""

from sqlalchemy import JSON, Column, ForeignKey, Integer, String, Table, UniqueConstraint

from phenotype_lib.workspace.schema import metadata

sessions = Table(
    "sessions",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("cohort", String, nullable=False),
    Column("cohort_artefact", ForeignKey("artefacts.id"), nullable=False),
    Column("settings", JSON, nullable=False),
    Column("owner", String, nullable=False),
    Column("created_at", String, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("session", ForeignKey("sessions.id"), primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("request_id", String, nullable=False),
    Column("decision", JSON, nullable=False),
    Column("user", String, nullable=False),
    Column("at", String, nullable=False),
    UniqueConstraint("session", "request_id"),
)
