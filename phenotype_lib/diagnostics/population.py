"""The patients that a diagnostic looks at: a cohort's, or all of a dataset's."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort import Cohort, open_cohort
from phenotype_lib.cohort.records import ShardRecords, require_answerable
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.records import Number
from phenotype_lib.criteria import ALWAYS, Days
from phenotype_lib.criteria.window_checks import require_reached, require_within
from phenotype_lib.dataset import Dataset, list_datasets, open_dataset
from phenotype_lib.diagnostics.patient_copies import Read
from phenotype_lib.engine import Evaluator, age_at
from phenotype_lib.engine.index_dates import pick_dates
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.records import Records
from phenotype_lib.library import Entry
from phenotype_lib.models.coverage_checks import WINDOW_ADVICE
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class DatasetPatients:
    """A dataset's patients or, with `period`, those with an event in it and only those events.

    A patient's index is the last event: ages are taken there, and a rule's window counts from it.
    """

    dataset: Dataset
    period: tuple[datetime.date, datetime.date] | None = None

    def members(self, shard: int) -> pl.DataFrame:
        patients = self.dataset.patients(shard)
        last = last_days(
            self.events(shard).select("patient", "date").collect(), patients["patient"]
        )
        indexed = patients.with_columns(index_date=last)
        if self.period:
            return indexed.drop_nulls("index_date").with_columns(age_at())
        end = pl.lit(self.dataset.data_end, pl.Date)
        return indexed.with_columns(pl.col("index_date").fill_null(end)).with_columns(age_at())

    def events(self, shard: int, code_ids: list[int] | None = None) -> pl.LazyFrame:
        return self.during(self.dataset.events(shard, code_ids))

    def records(self, shard: int, needs: Needs) -> Records:
        records = ShardRecords(self.dataset, [shard], needs).records
        records.events = self.during(records.events.lazy()).collect()
        return records

    def during(self, events: pl.LazyFrame) -> pl.LazyFrame:
        return events.filter(pl.col("date").is_between(*self.period)) if self.period else events


Population = Cohort | DatasetPatients
"""It pickles. Members and events are as `Evaluator` takes them."""


def read_for(evaluator: Evaluator, population: Population, shard: int) -> Read:
    if evaluator.is_plain:
        return population.events(shard, evaluator.code_ids).collect()
    return population.records(shard, evaluator.needs)


def last_days(events: pl.DataFrame, patients: pl.Series) -> pl.Series:
    """Each patient's, or null."""
    dated = events.drop_nulls("date") if events["date"].has_nulls() else events
    return pick_dates(dated, patients, "last")


def window(population: Population) -> Days:
    return population.spec.days if isinstance(population, Cohort) else ALWAYS


def require_seen(population: Population, entries: Sequence[Entry]) -> None:
    index = population.spec.index if isinstance(population, Cohort) else None
    require_answerable(((e.ref, e.phenotype) for e in entries), population.dataset, index)
    for entry in entries:
        if isinstance(population, Cohort):
            require_within(entry.ref, entry.phenotype, population.spec.days, WINDOW_ADVICE)
        else:
            why = "in a dataset, day 0 is the patient's last event. Add --cohort."
            require_reached(entry.ref, entry.phenotype, 0, why)


class PopulationName(TypedDict):
    dataset: str
    revision: Number
    cohort: str | None


def described(population: Population) -> PopulationName:
    dataset = population.dataset
    return {
        "dataset": dataset.name,
        "revision": dataset.artefact.revision,
        "cohort": population.name if isinstance(population, Cohort) else None,
    }


def choose_population(workspace: Workspace, dataset: str | None, cohort: str | None) -> Population:
    if dataset and cohort:
        raise PhenoloopError("Name a dataset or a cohort, and not both.")
    return (
        open_cohort(workspace, cohort)
        if cohort
        else DatasetPatients(choose_dataset(workspace, dataset))
    )


def choose_dataset(workspace: Workspace, name: str | None) -> Dataset:
    """The named one, or else the workspace's only one."""
    if name:
        return open_dataset(workspace, name)
    datasets = list_datasets(workspace)
    if not datasets:
        raise NotFoundError("This workspace has no dataset. Make one with `phenoloop ingest`.")
    if len(datasets) > 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise PhenoloopError(f"This workspace has several datasets ({names}). Add --dataset.")
    return datasets[0]
