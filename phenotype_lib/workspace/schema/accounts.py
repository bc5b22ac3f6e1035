"""Who may sign in, and the hashes of the secrets that they hold."""

from sqlalchemy import Boolean, Column, ForeignKey, String, Table

from phenotype_lib.workspace.schema import metadata

accounts = Table(
    "accounts",
    metadata,
    Column("key", String, primary_key=True),  # the name, case-folded
    Column("name", String, nullable=False, unique=True),
    Column("role", String, nullable=False),
    Column("patient_level", Boolean, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("sso", Boolean, nullable=False),
    Column("sso_subject", String, unique=True),
    Column("password_hash", String),
    Column("created_at", String, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("account", ForeignKey("accounts.name"), nullable=False, index=True),
    Column("label", String, nullable=False),
    Column("secret_hash", String, nullable=False, unique=True),
    Column("created_at", String, nullable=False),
    Column("expires_at", String, nullable=False),
)
