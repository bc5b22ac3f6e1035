"""Tells a corrected file from a new extract that was saved under the name of an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.files import scan_events
from phenotype_lib.dataset.hashes import shard_of
from phenotype_lib.dataset.layout import EVENTS, WRITTEN
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.executor import Executor
from phenotype_lib.ingest.coding import Coding
from phenotype_lib.ingest.inputs import Loaded
from phenotype_lib.ingest.intake import Intake
from phenotype_lib.ingest.spill import Part, Workplace, parts_for, read_events
from phenotype_lib.ingest.survey import Read

EVENT = ["patient_id", "code_key", "date"]


@dataclass(frozen=True)
class Corrections:
    intake: Intake
    earlier: Dataset
    place: Workplace
    coding: Coding
    executor: Executor

    def among(self, reads: Sequence[Read]) -> dict[int, str]:
        """The ids and names of the stored files that a new version replaces."""
        options = self.intake.options
        said = options.changed_files
        if said == "add" or (options.replaced_range() and not said):
            return {}
        latest = {(file.path, file.part): file for file in self.intake.known}
        versions = (
            (read, latest.get((read.input.file.path, read.input.file.part))) for read in reads
        )
        return {
            old.id: read.input.name
            for read, old in versions
            if old and (said or self._corrects(read, old))
        }

    def _corrects(self, read: Read, old: Loaded) -> bool:
        """A version that repeats most of the last one's rows corrects it, and one that follows it
        in time adds to it. Anything else is for the user to say, unless a key or range does."""
        options, span = self.intake.options, read.iso_span
        held, repeated = self._compared(read, old)
        mostly_same = repeated * 2 >= held
        starts_later, ends_later = (
            bool(span and old.span) and span[n] > old.span[n] for n in (0, 1)
        )
        if options.key or options.replace_dates:
            if span == old.span and (mostly_same or options.replace_dates):
                return True
            # As a new extract, it would undo the later ones that have replaced some of its rows.
            if held >= old.events or max(self.intake.present(), default=-1) < old.id:
                return False
        # A window that has moved on repeats most rows too, and is no reason to lose the others.
        elif mostly_same and not (starts_later and ends_later):
            return True
        elif not repeated and ends_later:
            return False
        raise PhenoloopError(
            f"{read.input.name} was loaded before, and now repeats {repeated:,} of its {held:,} "
            "stored events. Give --changed-files correct if it replaces them all, "
            "--changed-files add if it is a new extract, or --replace-dates if they overlap."
        )

    def _compared(self, read: Read, old: Loaded) -> tuple[int, int]:
        """The old version's stored events, and how many of them the new one has."""
        spills, shards = [survey.events for survey in read.surveys], self.place.shards
        parts = [(shard, parts_for(spills, shard)) for shard in range(shards)]
        step = partial(_compare, self.earlier, shards, self.coding.keys, old.id)
        held, repeated = zip(*self.executor.map(step, parts, "Comparing"), strict=True)
        return sum(held), sum(repeated)


def _compare(
    earlier: Dataset, shards: int, keys: pl.Series, file: int, task: tuple[int, list[Part]]
) -> tuple[int, int]:
    shard, parts = task
    old = stored_events(earlier, shards, keys, file, shard)
    new = read_events(earlier.store, parts).frame()
    repeated = old.join(new, on=EVENT, how="semi", nulls_equal=True)
    return old.height, repeated.height


def stored_events(
    earlier: Dataset, shards: int, keys: pl.Series, file: int, shard: int
) -> pl.DataFrame:
    """The `EVENT` columns of one file's rows in one of the load's `shards`."""
    # When the shards are being split, the new shard n takes its patients from n modulo the old.
    stored = shard % earlier.shards
    patients = earlier.patients(stored)
    patients = patients.filter(shard_of(patients["patient_id"], shards) == shard)
    segments = [segment for segment in earlier.shard(stored).segments if file in segment.files]
    return (
        scan_events(earlier.store, segments, list(EVENTS))
        .filter(pl.col("file") == file, ~pl.col("extra"))
        .join(patients.lazy(), on="patient")
        .select("patient_id", "date", code_key=pl.lit(keys).gather(WRITTEN))
        .collect()
    )
