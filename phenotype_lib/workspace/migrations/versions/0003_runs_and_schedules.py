"""Who started a run and what it changed; and the schedules, with the time at which each is due."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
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
