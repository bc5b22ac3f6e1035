"""Builds one shard of a cohort. This is the step that the executor spreads."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from phenotype_lib.cohort import follow_up
from phenotype_lib.cohort.cohort import part_path
from phenotype_lib.cohort.counts import SCHEMA, count_codes
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.members import Members, find_members
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.cohort.split import split_of
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.columns import MatrixColumns
from phenotype_lib.engine.fields import incomparable_events
from phenotype_lib.engine.index_dates import INDEX_EVENT
from phenotype_lib.engine.needs import Needs, criteria_of
from phenotype_lib.engine.timeline import Timeline


@dataclass(frozen=True)
class ShardBuild:
    folder: str
    dataset: Dataset
    needs: Needs
    selection: Selection
    columns: MatrixColumns | None
    """None where no matrix is wanted."""

    def __call__(self, work: tuple[int, ExternalLabels]) -> dict[str, int]:
        """Write the shard's members and counts, and return its tallies."""
        (shard, listed), selection = work, self.selection
        records = ShardRecords(
            self.dataset, [shard], self.needs, selection.as_of, all_needed=bool(self.columns)
        )
        found = find_members(selection, records, listed)
        members = found.table()
        columns = ("patient", "patient_id", "index_date", "label", split_of(members["patient_id"]))
        optional = ("exit_date", *INDEX_EVENT, *follow_up.COLUMNS)
        further = [name for name in optional if name in members.columns]
        self._write("members", shard, members.select(*columns, "age", "sex", *further))
        if self.columns:
            self._write("counts", shard, self._count(records.shards[0], members, self.columns))
        return tallies_of(found, members)

    def _count(
        self, events: ShardEvents, members: pl.DataFrame, columns: MatrixColumns
    ) -> pl.DataFrame:
        if not members["patient"].count():
            return pl.DataFrame(schema=SCHEMA)
        seen = Timeline.of(events.everything(), members, self.selection.spec.days)
        return count_codes(columns(seen))

    def _write(self, part: str, shard: int, frame: pl.DataFrame) -> None:
        path = part_path(self.folder, part, shard)
        # A part is always read whole, and one row group arrives as one array.
        options = {"compression": "lz4", "statistics": False, "row_group_size": frame.height + 1}
        self.dataset.store.write_parquet(path, frame, **options)
        self.dataset.store.flush(path)  # now, while other shards keep the cores busy


def tallies_of(found: Members, members: pl.DataFrame) -> Counter[str]:
    """A shard's part of the cohort's report. `members` is the table of those `found`."""
    selection, records = found.candidates.selection, found.candidates.records
    known, people = records.people, found.candidates.people
    tallies = Counter(found.tallies)
    tallies["members"] += members.height
    tallies["unknown"] = people["patient_id"].filter(people["patient"].is_null()).n_unique()
    tallies.update(members.select(pl.len(), **selection.tallies).row(0, named=True))
    for attribute in selection.spec.attributes:
        tallies[f"with_{attribute}"] = known[attribute.replace("age", "birth_date")].count()
    if "unit" in records.needs.columns:
        odd = incomparable_events(criteria_of(selection.spec), records.records, records.needs.known)
        tallies.update({f"incomparable {key}": count for key, count in odd.items()})
    tallies["with_death"] = known["death_date"].count()
    return tallies
