"""The library. Only rows of names and drafts are ever changed or deleted."""

from sqlalchemy import JSON, Column, ForeignKey, ForeignKeyConstraint, Integer, String, Table

from phenotype_lib.workspace.schema import metadata


def _content() -> list[Column]:
    return [
        Column("hash", String, nullable=False),
        Column("size", Integer, nullable=False),
        Column("authors", JSON, nullable=False),
        Column("saved_at", String, nullable=False),
        Column("definition", JSON, nullable=False),
        Column("provenance", JSON, nullable=False),
    ]


names = Table(
    "library_names",
    metadata,
    Column("name", String, primary_key=True),
    Column("kind", String, nullable=False),
)

drafts = Table(
    "library_drafts",
    metadata,
    Column("name", ForeignKey(names.c.name), primary_key=True),
    # "none", "pending", or "void" after an edit during review.
    Column("review", String, nullable=False),
    # The patterns that are expanded once more when the draft is submitted or approved.
    Column("wildcards", JSON, nullable=False),
    *_content(),
)

versions = Table(
    "library_versions",
    metadata,
    Column("name", ForeignKey(names.c.name), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("approver", String, nullable=False),
    Column("approved_at", String, nullable=False),
    *_content(),
)

deprecations = Table(
    "library_deprecations",
    metadata,
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("by", String, nullable=False),
    Column("at", String, nullable=False),
    Column("reason", String, nullable=False),
    ForeignKeyConstraint(["name", "version"], [versions.c.name, versions.c.version]),
)

releases = Table(
    "library_releases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, index=True),
    Column("version", Integer, nullable=False),
    Column("by", String, nullable=False),
    Column("at", String, nullable=False),
    # Whether each text, by its id, may leave. A later row overrules an earlier one.
    Column("decided", JSON, nullable=False),
    ForeignKeyConstraint(["name", "version"], [versions.c.name, versions.c.version]),
)

history = Table(
    "library_history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, index=True),
    Column("version", Integer),
    Column("hash", String, nullable=False),
    Column("action", String, nullable=False),
    Column("user", String, nullable=False),
    Column("at", String, nullable=False),
    Column("text", String, nullable=False),
)

attachments = Table(
    "library_attachments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, index=True),
    Column("hash", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("user", String, nullable=False),
    Column("at", String, nullable=False),
    Column("content", JSON, nullable=False),
)
