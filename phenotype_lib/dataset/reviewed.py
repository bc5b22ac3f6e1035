"""Takes deleted and merged patients out of the chart reviews."""

from sqlalchemy import bindparam, select

from phenotype_lib.dataset.dataset import Dataset
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.charts import charts, reviews


def drop_edited_charts(workspace: Workspace, dataset: Dataset) -> None:
    """Their verdicts go with them."""
    if not dataset.manifest["edits"]:
        return
    held = select(charts.c.id, charts.c.patient_id).join(reviews)
    with workspace.db.begin() as db:
        rows = db.execute(held.where(reviews.c.dataset == dataset.name)).all()
        edited = set(dataset.edits()["patient_id"]) if rows else set()
        if gone := [{"gone": chart} for chart, patient_id in rows if patient_id in edited]:
            db.execute(charts.delete().where(charts.c.id == bindparam("gone")), gone)
