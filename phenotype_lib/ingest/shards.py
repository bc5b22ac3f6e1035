"""The step that brings one shard up to date. It rewrites only the segments that lose rows."""

import uuid
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import layout
from phenotype_lib.dataset.files import read, scan_events
from phenotype_lib.dataset.layout import EVENTS, Segment, Shard, columns_of
from phenotype_lib.ingest import count_changes
from phenotype_lib.ingest.coding import CodeNumbering
from phenotype_lib.ingest.duplicate_events import Repeats
from phenotype_lib.ingest.people import ATTRIBUTES, OBSERVED
from phenotype_lib.ingest.replacing import Replaced
from phenotype_lib.ingest.segments import complete, kept_apart, sort_events, write_segment
from phenotype_lib.ingest.shard_patients import ShardPatients
from phenotype_lib.ingest.spill import Part, read_events, read_parts
from phenotype_lib.workspace.store import Store

MAX_TOTAL = 2_000_000_000
"""The sum of one patient's counts. Cohorts and models add them up in 32 bits."""


@dataclass(frozen=True)
class ShardPlan:
    """What all shards of a load share."""

    store: Store
    folder: str
    shards: int
    first_file: int
    coding: CodeNumbering
    replaced: Replaced
    repeats: Repeats
    leaving: pl.Series
    """The ids of the patients that are deleted or merged away."""


@dataclass(frozen=True)
class ShardInput:
    number: int
    stored: Shard
    events: list[Part]
    attributes: list[Part]
    periods: list[Part]


@dataclass(frozen=True)
class ShardResult:
    shard: Shard
    code_changes: NDArray[np.int32]
    days: count_changes.Days
    changed_patients: int
    left_patients: int
    repeats: pl.DataFrame


def update_shard(plan: ShardPlan, work: ShardInput) -> ShardResult:
    return _Update(plan, work).run()


class _Update:
    def __init__(self, plan: ShardPlan, work: ShardInput) -> None:
        self.plan, self.work, self.store = plan, work, plan.store
        patients = read(self.store, work.stored.patients_path, layout.PATIENTS)
        self.patients = ShardPatients(patients, work.number, plan.shards)
        self.left = self.patients.remove(plan.leaving)
        self.replaced_days: list[pl.DataFrame] = []

    def run(self) -> ShardResult:
        plan, patients = self.plan, self.patients
        kept, removed = self._remove()
        added = self._new_events()
        carried = added.filter(pl.col("file") < plan.first_file) if plan.first_file else added[:0]
        going = plan.replaced.among(added.lazy(), self.store)
        passed_days = self._daily(added.filter(going))
        added = added.filter(~going)
        self._require_summable(added, kept)
        patients.count(added, removed, scan_events(self.store, kept, ("patient", "date")))
        patients.set_attributes(read_parts(self.store, self.work.attributes, ATTRIBUTES))
        periods_path = self._periods()
        held = (
            scan_events(self.store, [segment], ("code_id", "patient")).collect()
            for segment in (kept if added.height or removed.height else ())
        )
        added_days = self._daily(added)
        return ShardResult(
            code_changes=count_changes.code_changes(added, removed, held, len(plan.coding.keys)),
            shard=self._shard(self._add(kept, added), periods_path),
            days=count_changes.Days(
                all=count_changes.combined([added_days], [self._daily(removed)]),
                new=count_changes.combined([added_days, passed_days], [self._daily(carried)]),
                replaced=count_changes.combined([*self.replaced_days, passed_days]),
            ),
            changed_patients=int(patients.touched.sum()),
            left_patients=len(self.left),
            repeats=plan.repeats.count(self.store, added, kept),
        )

    def _require_summable(self, added: pl.DataFrame, kept: list[Segment]) -> None:
        if not (added["count"] > 1).any():
            return
        stored = scan_events(self.store, kept, ("patient", "count"))
        counts = pl.concat([added.lazy().select("patient", "count"), stored])
        totals = counts.group_by("patient").agg(pl.col("count").cast(pl.Int64).sum())
        if totals.select(pl.max("count")).collect().item() > MAX_TOTAL:
            raise PhenoloopError(
                f"One patient's counts would add up to more than {MAX_TOTAL:,}. Nothing was "
                "stored. Check that `count` holds how often an event occurred, and no amount."
            )

    def _path(self, kind: str) -> str:
        return f"{self.plan.folder}/{self.work.number:04}-{kind}-{uuid.uuid4().hex[:8]}.parquet"

    def _daily(self, events: pl.DataFrame) -> pl.DataFrame:
        return count_changes.daily(events, self.plan.coding.systems)

    def _remove(self) -> tuple[list[Segment], pl.DataFrame]:
        """The stored segments without the rows that go, and those rows."""
        departs = pl.lit(False)
        if len(self.left):
            departs |= pl.col("patient").is_in(self.left.implode())
        kept, removed = [], [EVENTS.to_frame().select(columns_of())]
        for segment in self.work.stored.segments:
            if not (len(self.left) or self.plan.replaced.may_touch(segment)):
                kept.append(segment)
                continue
            rows = scan_events(self.store, [segment], columns_of(segment.columns))
            going = self.plan.replaced.among(rows, self.store, also=departs)
            if not going.any():
                kept.append(segment)
                continue
            events = rows.collect()
            removed.append(events.select(columns_of()).filter(going))
            self.replaced_days.append(self._daily(removed[-1].filter(~departs)))
            if not going.all():
                kept.append(write_segment(self.store, self._path("events"), events.filter(~going)))
        return kept, sort_events(pl.concat(removed))

    def _new_events(self) -> pl.DataFrame:
        spilled = read_events(self.store, self.work.events)
        files = spilled.runs["file"]
        events = spilled.rows.with_columns(
            spilled.spread(self.patients.numbers_of(spilled.runs["patient_id"])),
            file=pl.lit(files[0], pl.UInt32) if files.n_unique() == 1 else spilled.spread(files),
        )
        del spilled
        return sort_events(complete(self.plan.coding.coded(events)))

    def _add(self, segments: list[Segment], events: pl.DataFrame) -> list[Segment]:
        if events.is_empty():
            return segments
        staying = kept_apart(segments)
        if joining := segments[staying:]:
            columns = columns_of(events.columns, *(segment.columns for segment in joining))
            older = scan_events(self.store, joining, columns).collect()
            events = sort_events(pl.concat([older, events], how="diagonal"))
        return [*segments[:staying], write_segment(self.store, self._path("events"), events)]

    def _periods(self) -> str | None:
        path = self.work.stored.periods_path
        if not (self.work.periods or (path and len(self.left))):
            return path
        stored = read(self.store, path, layout.PERIODS)
        periods = self.patients.with_periods(
            stored, read_parts(self.store, self.work.periods, OBSERVED)
        )
        return self._write("periods", periods) if periods.height else None

    def _shard(self, segments: list[Segment], periods_path: str | None) -> Shard:
        patients = self.patients.final()
        if not (self.patients.touched.any() or self.work.attributes or self.work.periods):
            return self.work.stored
        path = self._write("patients", patients)
        return Shard(segments, path, periods_path, patients["patient_id"].count())

    def _write(self, kind: str, frame: pl.DataFrame) -> str:
        path = self._path(kind)
        self.store.write_parquet(path, frame, compression="lz4")
        return path
