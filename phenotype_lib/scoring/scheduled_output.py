"""Keeps other scores out of the folder that a schedule writes to."""

from pathlib import Path

from sqlalchemy import select

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.runs import schedules


def require_unscheduled(workspace: Workspace, *outs: Path, but_for: str | None = None) -> None:
    """`but_for` is the path of the pipeline that is about to write."""
    with workspace.db.connect() as db:
        pipelines = db.scalars(select(schedules.c.pipeline)).all()
    for pipeline in pipelines:
        taken = {} if pipeline == but_for else output_folders(pipeline)
        for out in outs:
            if what := taken.get(out.resolve()):
                raise PhenoloopError(
                    f"{out} holds the {what} of {pipeline}, which is scheduled. "
                    "Write to another folder."
                )


def output_folders(pipeline: str) -> dict[Path, str]:
    """What each holds. They are read by themselves: a mistake elsewhere in the file must not
    leave them unguarded."""
    from phenotype_lib.tables.documents import load_yaml

    try:
        keys = load_yaml(pipeline).value
    except (PhenoloopError, OSError):  # the pipeline's next run reports that
        return {}
    if not isinstance(keys, dict):
        return {}
    listed = keys.get("cohorts")
    scored = [keys, *(listed if isinstance(listed, list) else [listed])]
    steps = [(keys.get("generate"), "cohorts"), *((step, "scores") for step in scored)]
    return {
        (Path(pipeline).parent / Path(step["out"]).expanduser()).resolve(): what
        for step, what in steps
        if isinstance(step, dict) and isinstance(step.get("out"), str)
    }
