"""The data that a model was fitted on, which says how to read events that are in no dataset."""

from phenotype_lib.cohort import Cohort, open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.library import Entry
from phenotype_lib.models.feature_extraction import needs_dates
from phenotype_lib.models.model import Model
from phenotype_lib.workspace import Workspace


def training_cohort(workspace: Workspace, entry: Entry) -> Cohort | None:
    """The latest build of the model's cohort. An imported model has none."""
    if not (name := entry.provenance.origin.get("cohort")):
        return None
    try:
        cohort = open_cohort(workspace, name)
    except PhenoloopError:
        return None
    return cohort if Model.of(entry).setting.has_windows_of(cohort.spec) else None


def fitted_undated(entry: Entry) -> bool:
    origin = entry.provenance.origin
    return "history" in origin and not origin["history"]


def require_no_day_counts(entry: Entry, model: Model) -> None:
    """For undated events, of which each would count as a day of its own."""
    needy = [each.name for each in model.inputs if each.phenotype and needs_dates(each.phenotype)]
    if needy and entry.provenance.origin.get("history"):
        raise PhenoloopError(
            f"These events need dates, since {entry.ref} was fitted on distinct days with "
            f"{some(needy)}. Add `date`."
        )
