"""A dataset, for someone who writes a definition: what it holds, its loads and cohorts."""

from typing import cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort import list_cohorts
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.dataset import Dataset, open_dataset, revisions_of
from phenotype_lib.workspace import Workspace

LOADS = 10


class Load(TypedDict):
    revision: Number
    """The dataset's, after this load."""
    loaded_at: str
    """In UTC."""
    data_end: str | None
    """The last day that the dataset then covered."""
    snapshot: bool
    """Whether it took the place of the whole dataset."""
    added_events: Counted
    """Those that it stored."""
    replaced_events: Counted
    """Earlier ones that an append took out."""
    rejected_events: dict[str, Counted]
    """The rows that it could not store, by reason."""


class CohortOnData(TypedDict):
    cohort: str
    patients: Counted
    """Its members."""
    built_at: str
    """In UTC."""
    current: bool
    """Whether it was built on the data as it is now."""


class Known(TypedDict):
    birth_date: Counted
    """The patients who have one."""
    sex: Counted
    """Those whose sex is female or male."""
    death_date: Counted
    """Those with a recorded death."""


class DataOverview(TypedDict):
    known: Known
    """What it holds of its patients."""
    details: list[str]
    """The further columns of the event table that some event has, such as `value`."""
    states_observation: bool
    """Whether it has observation periods. Else observation starts at a patient's first event."""
    loads: list[Load]
    """The last ten that no cleanup has removed, the newest first."""
    cohorts: list[CohortOnData]
    """The latest build of each cohort on it."""


def overview(workspace: Workspace, name: str) -> DataOverview:
    """With exact counts. It reads no event."""
    dataset = open_dataset(workspace, name)
    known = pl.concat(
        dataset.patients(shard).select(pl.col(*Known.__annotations__).count())
        for shard in range(dataset.shards)
    )
    return DataOverview(
        known=cast(Known, known.sum().row(0, named=True)),
        details=sorted(dataset.columns),
        states_observation=dataset.has_observation,
        loads=list(map(_load, revisions_of(workspace, name)[::-1][:LOADS])),
        cohorts=[
            CohortOnData(
                cohort=cohort.name,
                patients=cohort.patient_count,
                built_at=cohort.artefact.created_at,
                current=cohort.dataset.artefact.hash == dataset.artefact.hash,
            )
            for cohort in list_cohorts(workspace)
            if cohort.dataset.name == dataset.name
        ],
    )


def _load(revision: Dataset) -> Load:
    figures = revision.manifest["load"]
    return Load(
        revision=revision.artefact.revision,
        loaded_at=revision.artefact.created_at,
        data_end=revision.manifest["data_end"],
        snapshot=revision.artefact.revision > 1 and not revision.manifest["appended"],
        added_events=figures["added_events"],
        replaced_events=figures["replaced_events"],
        rejected_events=figures["rejected_events"],
    )
