"""Chart reviews in the browser, with their charts and verdicts; and builds from there."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    texts = ("hash", "dataset", "user", "started_at")
    op.create_table(
        "chart_reviews",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("sample", "view")),
        sa.Column("repeat", sa.Float, nullable=False),
        sa.Column("finished_at", sa.String),
    )
    op.create_table(
        "charts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("review", sa.String, sa.ForeignKey("chart_reviews.id"), nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("number", "stratum")),
        sa.Column("patient_id", sa.String, nullable=False),
        sa.Column("index_date", sa.Date),
        sa.UniqueConstraint("review", "number", name=op.f("uq_charts_review_number")),
    )
    chart = sa.ForeignKey("charts.id", ondelete="CASCADE")
    op.create_table(
        "chart_verdicts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("chart", sa.Integer, chart, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("user", "verdict", "at")),
        sa.UniqueConstraint("chart", "user", name=op.f("uq_chart_verdicts_chart_user")),
    )
    _create_builds()


def _create_builds() -> None:
    texts = ("dataset", "cohort", "user", "state", "asked_at")
    numbers = ("version", "shards", "done_shards")
    op.create_table(
        "builds",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        *(sa.Column(name, sa.Integer, nullable=False) for name in numbers),
        *(sa.Column(name, sa.String) for name in ("finished_at", "error")),
        sa.UniqueConstraint("id", name=op.f("uq_builds_id")),
    )
