"""What approvers have released, who started a run and what it changed, and the schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "library_releases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("by", sa.String, nullable=False),
        sa.Column("at", sa.String, nullable=False),
        sa.Column("decided", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["name", "version"], ["library_versions.name", "library_versions.version"]
        ),
    )
    op.add_column("runs", sa.Column("user", sa.String()))
    op.add_column("runs", sa.Column("scheduled", sa.Boolean()))
    op.add_column("runs", sa.Column("flow_run", sa.String()))
    op.add_column("runs", sa.Column("outputs", sa.JSON(none_as_null=True)))
    op.add_column("runs", sa.Column("notes", sa.JSON(none_as_null=True)))
    op.add_column("runs", sa.Column("alerted", sa.Boolean()))
    op.create_table(
        "schedules",
        sa.Column("pipeline", sa.String(), nullable=False),
        sa.Column("cron", sa.String(), nullable=False),
        sa.Column("timezone", sa.String(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("due_at", sa.String(), nullable=False),
        sa.Column("alerted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("pipeline", name=op.f("pk_schedules")),
    )
