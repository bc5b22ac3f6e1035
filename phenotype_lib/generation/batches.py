"""The one pass: every definition over a batch of shards whose events are read once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.members import Members, find_members
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.timeline import PatientRowIndex

BATCH_EVENTS = 7_000_000
"""Each batch costs the same interpreter time, so they are as large as memory lets several be."""
_ROWS_HELD = 1_000_000


@dataclass(frozen=True)
class Task:
    number: int
    selection: Selection
    listed: ExternalLabels


def batches_of(dataset: Dataset) -> list[list[int]]:
    shards = range(dataset.shards)
    events = sum(segment.rows for shard in shards for segment in dataset.shard(shard).segments)
    number = min(-(-events // BATCH_EVENTS), dataset.shards) or 1
    return [part.tolist() for part in np.array_split(shards, number)]


@dataclass(frozen=True)
class BatchJob:
    folder: str
    dataset: Dataset
    tasks: Sequence[Task]
    needs: Needs
    id_type: pl.DataType

    def __call__(self, shards: Sequence[int]) -> list[Counter[str]]:
        """Writes the members to the store, and returns each task's tallies."""
        records = ShardRecords(self.dataset, shards, self.needs)
        ids = records.people["patient_id"].cast(self.id_type)
        rows = PatientRowIndex(records.people["patient"])
        tallies, held, size = [], [], 0
        for place, task in enumerate(self.tasks, 1):
            members = find_members(task.selection, records, task.listed.among(self.dataset, shards))
            if task.listed.people is None:
                subjects = ids.gather(rows.rows(members.spans.patient))
            else:  # the user's file may name patients without events
                subjects = members.facts()["patient_id"].cast(self.id_type)
            held.append(_table(task.number, subjects, members))
            tallies.append(members.tallies)
            size += len(subjects)
            if size > _ROWS_HELD or place == len(self.tasks):
                path = f"{self.folder}/{place:09}-{shards[0]:09}.parquet"
                self.dataset.store.write_parquet(
                    path, pl.concat(held, rechunk=True), compression="lz4", statistics=False
                )
                held, size = [], 0
        return tallies


def _table(number: int, subjects: pl.Series, members: Members) -> pl.DataFrame:
    """Without an exit, a member leaves on the day of entry. Without an index there are no dates."""
    start = pl.Series(members.spans.start, dtype=pl.Int32).cast(pl.Date)
    if not members.candidates.selection.spec.index:
        start = start.clear(len(start))
    end = start if members.exits is None else pl.Series(members.exits, dtype=pl.Int32).cast(pl.Date)
    return pl.DataFrame(
        {
            "cohort_definition_id": np.full(len(start), number, np.int64),
            "subject_id": subjects,
            "cohort_start_date": start,
            "cohort_end_date": end,
        }
    )
