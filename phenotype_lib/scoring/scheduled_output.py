"""Keeps other scores out of the folder that a schedule writes to."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.runs import schedules

_OUTPUTS = {"scores": ("out",), "cohorts": ("generate", "out")}


def require_unscheduled(workspace: Workspace, out: Path, *, but_for: str | None = None) -> None:
    """`but_for` is the path of the pipeline that is about to write."""
    with workspace.db.connect() as db:
        pipelines = db.scalars(select(schedules.c.pipeline)).all()
    for pipeline in pipelines:
        for what, keys in _OUTPUTS.items():
            if pipeline != but_for and output_folder(pipeline, keys) == out.resolve():
                raise PhenoloopError(
                    f"{out} holds the {what} of {pipeline}, which is scheduled. "
                    "Write to another folder."
                )


def output_folder(pipeline: str, keys: tuple[str, ...] = ("out",)) -> Path | None:
    """Read by itself: a mistake elsewhere in the file must not leave the folder unguarded."""
    from phenotype_lib.tables.documents import load_yaml

    with suppress(PhenoloopError, OSError):  # the pipeline's next run reports that
        out = load_yaml(pipeline).value
        for key in keys:
            out = out.get(key) if isinstance(out, dict) else None
        if isinstance(out, str):
            return (Path(pipeline).parent / Path(out).expanduser()).resolve()
    return None
