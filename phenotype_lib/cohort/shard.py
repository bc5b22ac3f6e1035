"""Builds one shard of a cohort. This is the step that the executor spreads."""

import datetime
from collections import Counter
from dataclasses import dataclass

import polars as pl

from phenotype_lib.cohort.checks import attributes_needed
from phenotype_lib.cohort.cohort import Cohort, part_path
from phenotype_lib.cohort.counts import SCHEMA, carry_over, count_codes
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.facts import FACTS, FactFinder
from phenotype_lib.cohort.listed import Listed
from phenotype_lib.cohort.selection import Selection, with_observation
from phenotype_lib.cohort.split import split_of
from phenotype_lib.dataset import Dataset
from phenotype_lib.features.timeline import Timeline


@dataclass(frozen=True)
class Job:
    folder: str
    finder: FactFinder
    selection: Selection
    matrix: bool
    earlier: Cohort | None
    """A build whose facts stand for every patient that no load has touched since."""

    @property
    def dataset(self) -> Dataset:
        return self.finder.dataset

    def __call__(self, work: tuple[int, Listed]) -> dict[str, int]:
        """Write the shard's facts, members and counts, and return its tallies."""
        shard, listed = work
        known = _known_by(self.dataset.patients(shard), self.finder.as_of)
        people = self._marked(shard, _people(known, listed))
        events = ShardEvents(self.dataset, shard, self.finder.cut_off, all_needed=self.matrix)
        indexed = self._observed(events, people)
        left_at = indexed.with_columns(left_at=self.selection.left_at)["left_at"]
        members = indexed.filter(left_at.is_null()).with_columns(
            self.finder.age, label=self.selection.label
        )
        columns = ("patient", "patient_id", "index_date", "label", split_of(members["patient_id"]))
        self._write("facts", shard, indexed.select(FACTS))
        self._write("members", shard, members.select(*columns, "age", "sex"))
        if self.matrix:
            self._write("counts", shard, self._counts(events, members))
        tallies = Counter(
            people=people.height,
            indexed=indexed.height,
            members=members.height,
            redone=int(people["redo"].sum()),
            unknown=people["patient"].null_count(),
        )
        tallies.update({f"left_at_{n}": size for n, size in left_at.value_counts().iter_rows()})
        tallies.update(members.select(pl.len(), **self.selection.tallies).row(0, named=True))
        for attribute in attributes_needed(self.finder.spec):
            tallies[f"with_{attribute}"] = known[attribute.replace("age", "birth_date")].count()
        tallies["with_death"] = known["death_date"].count()
        return tallies

    def _marked(self, shard: int, people: pl.DataFrame) -> pl.DataFrame:
        """`redo` is true for those whose events must be read."""
        changed = self.dataset.changed_since(self.earlier.dataset, shard) if self.earlier else None
        if changed is None:
            return people.with_columns(redo=True)
        return people.with_columns(redo=pl.col("patient").is_in(changed.implode()).fill_null(True))

    def _observed(self, events: ShardEvents, people: pl.DataFrame) -> pl.DataFrame:
        """Those with an index, their facts and their observation period."""
        if not self.dataset.has_observation:
            indexed = self._with_facts(events, people.with_columns(has_periods=False))
            return indexed.with_columns(start=pl.lit(None, pl.Date), end=pl.lit(None, pl.Date))
        periods = self.dataset.observation(events.shard)
        stated = pl.col("patient").is_in(periods["patient"].implode()).fill_null(False)
        indexed = self._with_facts(events, people.with_columns(has_periods=stated))
        return with_observation(indexed, periods, self.dataset.data_end)

    def _with_facts(self, events: ShardEvents, people: pl.DataFrame) -> pl.DataFrame:
        if not self.earlier or people["redo"].all():
            return self.finder(events, people)
        facts = self.dataset.store.scan(self.earlier.path("facts", events.shard)).collect()
        kept = people.filter(~pl.col("redo")).join(facts, on="patient", maintain_order="left")
        if not people["redo"].any():
            return kept
        both = [kept, self.finder(events, people.filter("redo")).select(kept.columns)]
        return pl.concat(both).sort("patient", "patient_id", nulls_last=True)

    def _counts(self, events: ShardEvents, members: pl.DataFrame) -> pl.DataFrame:
        if not (self.earlier and self.earlier.has_matrix) or members["redo"].all():
            return self._count(events, members)
        were, patient = self.earlier.members(events.shard)["patient"], pl.col("patient")
        stands = ~pl.col("redo") & patient.is_in(were.implode())
        return carry_over(
            self._count(events, members.with_columns(pl.when(~stands).then(patient))),
            self.earlier.counts(events.shard).collect(),
            were,
            members.select(pl.when(stands).then(patient)).to_series(),
        )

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


def _people(known: pl.DataFrame, listed: Listed) -> pl.DataFrame:
    """Those who may become members: the patients of the user's file, or else the dataset's."""
    if listed.people is None:
        return known
    people = listed.people.join(known, on="patient_id", how="left")
    people = people.sort("patient", "patient_id", nulls_last=True)
    if listed.labels is not None and listed.dates is not None:
        people = people.join(listed.dates, on="patient_id", how="left", maintain_order="left")
    return people
