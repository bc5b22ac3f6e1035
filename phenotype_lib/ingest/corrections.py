"""Tells a corrected file from a new extract that was saved under the name of an earlier one."""

from collections.abc import Sequence
from datetime import date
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
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.spill import Part, Workplace, parts_for, read_events
from phenotype_lib.ingest.survey import Read

_EVENT = ["patient_id", "code_key", "date"]


def corrected_files(
    reads: Sequence[Read],
    earlier: Dataset,
    known: Sequence[Loaded],
    place: Workplace,
    coding: Coding,
    options: Options,
    executor: Executor,
) -> dict[int, str]:
    """The ids and names of the stored files that a new version replaces.

    A version that repeats most of the last one's rows corrects it, and one that only follows
    it in time adds to it. Anything else is for the user to say.
    """
    named_overlap = options.key or options.replace_dates
    if options.changed_files == "add" or (named_overlap and not options.changed_files):
        return {}
    latest = {(file.path, file.part): file for file in known}
    corrected = {}
    for read in reads:
        old = latest.get((read.input.file.path, read.input.file.part))
        if old and (
            options.changed_files or _corrects(read, old, earlier, place, coding, executor)
        ):
            corrected[old.id] = read.input.name
    return corrected


def _corrects(
    read: Read, old: Loaded, earlier: Dataset, place: Workplace, coding: Coding, executor: Executor
) -> bool:
    spills = [survey.events for survey in read.surveys]
    # When the shards are being split, the new shard n takes its patients from n modulo the old.
    parts = [(shard, parts_for(spills, shard)) for shard in range(place.shards)]
    step = partial(_compare, earlier, place.shards, coding.keys, old.id)
    rows, repeated, lasts = zip(*executor.map(step, parts, "Comparing"), strict=True)
    last = max(filter(None, lasts), default=None)
    if sum(repeated) * 2 >= sum(rows):
        return True
    if not sum(repeated) and read.span and last and read.span[1] > last:
        return False
    raise PhenoloopError(
        f"{read.input.name} was loaded before, and now repeats {sum(repeated):,} of its "
        f"{sum(rows):,} earlier events. Give --changed-files correct if it replaces them all, "
        "--changed-files add if it holds only further events, or --replace-dates if they overlap."
    )


def _compare(
    earlier: Dataset, shards: int, keys: pl.Series, file: int, task: tuple[int, list[Part]]
) -> tuple[int, int, date | None]:
    shard, parts = task
    stored = shard % earlier.shards
    patients = earlier.patients(stored)
    patients = patients.filter(shard_of(patients["patient_id"], shards) == shard)
    segments = [segment for segment in earlier.shard(stored).segments if file in segment.files]
    old = (
        scan_events(earlier.store, segments, list(EVENTS))
        .filter(pl.col("file") == file, ~pl.col("extra"))
        .join(patients.lazy(), on="patient")
        .select("patient_id", "date", code_key=pl.lit(keys).gather(WRITTEN))
        .collect()
    )
    new = read_events(earlier.store, parts).frame()
    repeated = old.join(new, on=_EVENT, how="semi", nulls_equal=True)
    return old.height, repeated.height, old.select(pl.col("date").max()).item()
