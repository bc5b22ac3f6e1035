"""Keeps other scores out of the folder that a schedule writes to."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.runs import schedules


def require_unscheduled(workspace: Workspace, out: Path, *, but_for: str | None = None) -> None:
    """`but_for` is the path of the pipeline that is about to write."""
    with workspace.db.connect() as db:
        pipelines = db.scalars(select(schedules.c.pipeline)).all()
    for pipeline in pipelines:
        if pipeline != but_for and output_folder(pipeline) == out.resolve():
            raise PhenoloopError(
                f"{out} holds the scores of {pipeline}, which is scheduled. "
                "Write to another folder."
            )


def output_folder(pipeline: str) -> Path | None:
    """Read by itself: a mistake elsewhere in the file must not leave the folder unguarded."""
    from phenotype_lib.tables.documents import load_yaml

    with suppress(PhenoloopError, OSError):  # the pipeline's next run reports that
        if isinstance(out := load_yaml(pipeline).at("out").value, str):
            return (Path(pipeline).parent / Path(out).expanduser()).resolve()
    return None
