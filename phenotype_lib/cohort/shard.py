"""Builds one shard of a cohort. This is the step that the executor spreads."""

import datetime
from collections import Counter
from dataclasses import dataclass

import polars as pl

from phenotype_lib.cohort.cohort import part_path
from phenotype_lib.cohort.counts import SCHEMA, count_codes
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.index_and_criteria import CriteriaFinder
from phenotype_lib.cohort.selection import Selection, with_observation
from phenotype_lib.cohort.split import split_of
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.timeline import Timeline


@dataclass(frozen=True)
class ShardBuild:
    folder: str
    finder: CriteriaFinder
    selection: Selection
    matrix: bool

    @property
    def dataset(self) -> Dataset:
        return self.finder.dataset

    def __call__(self, work: tuple[int, ExternalLabels]) -> dict[str, int]:
        """Write the shard's members and counts, and return its tallies."""
        shard, listed = work
        known = _known_by(self.dataset.patients(shard), self.finder.as_of)
        people = _people(known, listed)
        events = ShardEvents(self.dataset, shard, self.finder.cut_off, all_needed=self.matrix)
        indexed = self._observed(events, people)
        left_at = indexed.with_columns(left_at=self.selection.left_at)["left_at"]
        members = indexed.filter(left_at.is_null()).with_columns(
            self.finder.age, label=self.selection.label
        )
        columns = ("patient", "patient_id", "index_date", "label", split_of(members["patient_id"]))
        self._write("members", shard, members.select(*columns, "age", "sex"))
        if self.matrix:
            self._write("counts", shard, self._count(events, members))
        tallies = Counter(
            people=people.height,
            indexed=indexed.height,
            members=members.height,
            unknown=people["patient"].null_count(),
        )
        tallies.update({f"left_at_{n}": size for n, size in left_at.value_counts().iter_rows()})
        tallies.update(members.select(pl.len(), **self.selection.tallies).row(0, named=True))
        for attribute in self.finder.spec.attributes:
            tallies[f"with_{attribute}"] = known[attribute.replace("age", "birth_date")].count()
        tallies["with_death"] = known["death_date"].count()
        return tallies

    def _observed(self, events: ShardEvents, people: pl.DataFrame) -> pl.DataFrame:
        """Those with an index, their facts and their observation period."""
        if not self.dataset.has_observation:
            indexed = self.finder(events, people.with_columns(has_periods=False))
            return indexed.with_columns(start=pl.lit(None, pl.Date), end=pl.lit(None, pl.Date))
        periods = self.dataset.observation(events.shard)
        stated = pl.col("patient").is_in(periods["patient"].implode()).fill_null(False)
        indexed = self.finder(events, people.with_columns(has_periods=stated))
        return with_observation(indexed, periods, self.dataset.data_end)

    def _count(self, events: ShardEvents, members: pl.DataFrame) -> pl.DataFrame:
        if not members["patient"].count():
            return pl.DataFrame(schema=SCHEMA)
        return count_codes(Timeline.of(events.everything(), members, self.finder.spec.days))

    def _write(self, part: str, shard: int, frame: pl.DataFrame) -> None:
        path = part_path(self.folder, part, shard)
        # A part is always read whole, and one row group arrives as one array.
        options = {"compression": "lz4", "statistics": False, "row_group_size": frame.height + 1}
        self.dataset.store.write_parquet(path, frame, **options)


def _known_by(patients: pl.DataFrame, as_of: datetime.date | None) -> pl.DataFrame:
    death = pl.col("death_date")
    return patients.with_columns(pl.when(death <= as_of).then(death)) if as_of else patients


def _people(known: pl.DataFrame, listed: ExternalLabels) -> pl.DataFrame:
    """Those who may become members: the patients of the user's file, or else the dataset's."""
    if listed.people is None:
        return known
    people = listed.people.join(known, on="patient_id", how="left")
    people = people.sort("patient", "patient_id", nulls_last=True)
    if listed.labels is not None and listed.dates is not None:
        people = people.join(listed.dates, on="patient_id", how="left", maintain_order="left")
    return people
