"""How the stored data is read, so that given events get the answer that `apply` gives."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.core.codes import SYSTEMS, require_one_case, system_name, system_of
from phenotype_lib.core.codes.systems import OTHER_VERSION
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset, list_datasets
from phenotype_lib.models.model import attributes_needed
from phenotype_lib.models.training_data import training_cohort
from phenotype_lib.scoring.choice import ModelChoice
from phenotype_lib.scoring.request_events import RequestEvents
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class Conventions:
    """Those of the model's own cohort or, for an imported model, of this workspace's datasets."""

    workspace: Workspace
    choice: ModelChoice

    @cached_property
    def cohort(self) -> Cohort | None:
        return training_cohort(self.workspace, self.choice.entry)

    @cached_property
    def datasets(self) -> list[Dataset]:
        return [self.cohort.dataset] if self.cohort else list_datasets(self.workspace)

    def require_known_systems(self, request: RequestEvents, allowed: Sequence[str]) -> None:
        """Any name can be a local system's, so events under a misspelt one would count for nothing.
        So would those of an ICD era that the model has never met."""
        model = self.choice.model
        match = model.setting.index and model.setting.index.match
        listed = set(map(system_of, [*model.codes, *(match.codes if match else ())]))
        sent = set(request.codings.table["system"])
        require_one_case([*listed, *sent], "the model and the events")
        stored = {system for dataset in self.datasets for system in dataset.systems()}
        unmet = {OTHER_VERSION[system] for system in listed & OTHER_VERSION.keys()}
        unmet -= stored if self.cohort else set()
        known = ({*SYSTEMS, *stored} - unmet) | listed | set(map(system_name, allowed))
        if strange := sent - known:
            # A name that is no known system's may be any value of a misplaced column.
            which = ", ".join(sorted(strange)) if strange <= unmet else "an unknown system"
            raise PhenoloopError(
                f"Some events are coded in {which}, which {self.choice.entry.ref} cannot read, so "
                f"they would score as healthy. It reads {', '.join(sorted(listed)) or 'no codes'}. "
                "Mend their `system` or, if they do not matter, name it in allow_missing."
            )

    def age_day(self, request: RequestEvents) -> datetime.date | None:
        """Without an index or `as_of`: the day on which the model's cohort takes ages."""
        model = self.choice.model
        if model.setting.index or "age" not in attributes_needed(model.inputs):
            return None
        if self.cohort:
            dataset = self.cohort.dataset
            day = self.cohort.as_of or dataset.data_end
            if day is None:
                return None  # undated data has no ages
            last = self.cohort.as_of or max(day, dataset.last_event or day)
            if not request.events.select((pl.col("date") > last).any()).item():
                return day
        why = "these events run past its data" if self.cohort else "its cohort is not here"
        raise PhenoloopError(
            f"{self.choice.entry.ref} needs ages and has no index date to take them on, and {why}. "
            "Give the day as `as_of`."
        )
