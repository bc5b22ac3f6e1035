"""Counts how often the test part has been looked at for an outcome.

A patient is in the same part in every cohort, so a look counts under whichever name it was taken.
"""

from sqlalchemy import select
from typing_extensions import TypedDict

from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Number
from phenotype_lib.models.prediction_task import PredictionTask
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.schema.core import audit as trail
from phenotype_lib.workspace.schema.library import names, versions
from phenotype_lib.workspace.workspace import local_user

ACTION = "look at test part"


class Looks(TypedDict):
    """The same model on the same build of a cohort is one look, however often it is read."""

    earlier: Number | None
    """Before this model was saved, so they may have shaped it. None if that was not recorded."""
    total: Number | None
    """None on a published card, which does not change."""


def record_look(
    workspace: Workspace, cohort: Cohort, measured: str, user: str | None = None
) -> None:
    """For test results other than an approval's. `measured` is a hash of what they are of."""
    if cohort.outcome_kind:
        outcome, look = (
            _outcome(PredictionTask.of(cohort.spec)),
            f"{measured} {cohort.artefact.hash}",
        )
        with workspace.db.begin() as db:
            audit.record(db, user or local_user(), ACTION, cohort.name, outcome=outcome, look=look)


def count_looks(workspace: Workspace, task: PredictionTask, *, but_for: str | None = None) -> int:
    """`but_for` is the hash of a model whose own looks do not count."""
    approvals = select(
        versions.c.hash,
        versions.c.provenance["origin"]["cohort_hash"].as_string(),
        versions.c.definition["content"]["setting"],
    ).where(versions.c.name.in_(select(names.c.name).where(names.c.kind == "model")))
    outcome = _outcome(task)
    with workspace.db.connect() as db:
        found = [
            f"{model} {cohort}"
            for model, cohort, setting in db.execute(approvals)
            if cohort and _outcome(PredictionTask.read(setting)) == outcome
        ]
        others = db.scalars(select(trail.c.detail).where(trail.c.action == ACTION))
        found += [detail["look"] for detail in others if detail["outcome"] == outcome]
    return len({look for look in found if look.split()[0] != but_for})


def _outcome(task: PredictionTask) -> str:
    """Its source and codes. Another window or threshold tells of much the same patients."""
    outcome = task.outcome
    codes = sorted(outcome.match.codes) if outcome and outcome.match else []
    return content_hash([outcome and outcome.source, codes, task.labels])[:16]
