"""Chart reviews in the browser. `charts` is the one table that holds patient ids."""

from sqlalchemy import (
    JSON,
    Column,
    Date,
    Float,
    ForeignKey,
    Integer,
    String,
    Table,
    UniqueConstraint,
)

from phenotype_lib.workspace.schema import metadata

reviews = Table(
    "chart_reviews",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False, index=True),
    Column("hash", String, nullable=False),
    Column("dataset", String, nullable=False),
    Column("sample", JSON, nullable=False),
    Column("view", JSON, nullable=False),
    Column("repeat", Float, nullable=False),
    Column("user", String, nullable=False),
    Column("started_at", String, nullable=False),
    Column("finished_at", String),
)

charts = Table(
    "charts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("review", ForeignKey("chart_reviews.id"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("patient_id", String, nullable=False),
    Column("index_date", Date),
    Column("stratum", Integer, nullable=False),
    UniqueConstraint("review", "number"),
)

verdicts = Table(
    "chart_verdicts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("chart", ForeignKey("charts.id", ondelete="CASCADE"), nullable=False),
    Column("user", String, nullable=False),
    Column("verdict", String, nullable=False),
    Column("at", String, nullable=False),
    UniqueConstraint("chart", "user"),
)
