"""Stops a load that would store the same events twice, as overlapping extracts do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.files import scan_events
from phenotype_lib.dataset.layout import EVENT_ORDER, Segment
from phenotype_lib.ingest.inputs import Loaded
from phenotype_lib.ingest.load_plan import LoadPlan
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.workspace.store import Store

# Of a file's events on the days that earlier files cover, the share that may repeat theirs.
# Among the files of one load it is higher: the parts of a split export share identical rows.
OF_STORED, OF_SAME_LOAD = 0.25, 0.9
# Fewer repeats than this may be chance, unless they are most of the dataset or all of a file.
MIN_REPEATS = 50
COUNTS = pl.Schema(
    {"file": pl.UInt32, "stored": pl.Int64, "same_load": pl.Int64, "overlapping": pl.Int64}
)
_READING = ("value", "result")
_EARLIER = pl.Schema({"file": pl.UInt32, "first": pl.Date, "last": pl.Date, "events": pl.Int64})


def _readings_in(events: pl.DataFrame) -> list[str]:
    return [name for name in _READING if name in events.columns]


@dataclass(frozen=True)
class Repeats:
    """A row repeats another file's if they have the same patient, code, day and reading, and no
    row key. A stored row without a reading is repeated by one with any."""

    earlier: pl.DataFrame
    """For each new `file`: the `first` and `last` day, and the `events`, of those before it."""
    first_file: int
    among_new: bool
    """Whether the load's files are extracts of their own, and so may repeat each other."""

    @classmethod
    def of(cls, plan: LoadPlan, kept: Sequence[Loaded], reads: Reads) -> "Repeats":
        files = [(file.id, file.span, file.events) for file in kept]
        files += [(read.input.file.id, read.iso_span, read.accepted) for read in reads]
        rows = [
            (id, *(map(date.fromisoformat, span) if span else (None, None)), events)
            for id, span, events in files
        ]
        earlier = pl.DataFrame(rows, _EARLIER, orient="row").select(
            "file",
            pl.col("first").cum_min().forward_fill().shift(),
            pl.col("last").cum_max().forward_fill().shift(),
            pl.col("events").cum_sum().shift(fill_value=0),
        )
        among_new = plan.source.separate_extracts and len(reads) > 1
        return cls(earlier.slice(len(kept)), plan.first_file, among_new)

    def count(self, store: Store, added: pl.DataFrame, kept: Sequence[Segment]) -> pl.DataFrame:
        """One shard's `COUNTS`. `added` is sorted, and may hold stored rows that have moved."""
        if added.is_empty() or not (self.first_file or self.among_new):
            return COUNTS.to_frame()
        is_new, counts = pl.col("file") >= self.first_file, pl.col("key").is_null()
        stored = self._held(store, added, kept)
        shared = self._shared(added)
        if not (stored.any() or shared.any()):
            return COUNTS.to_frame()
        oldest = pl.col("file").min().over(*EVENT_ORDER, *_readings_in(added))
        suspects = added.with_columns(held=stored).filter(stored | shared)
        suspects = suspects.with_columns(oldest=oldest).filter(is_new, counts)
        was_stored = pl.col("held") | (pl.col("oldest") < self.first_file)
        repeated = suspects.group_by("file").agg(
            stored=was_stored.sum(),
            same_load=(~was_stored & (pl.col("oldest") < pl.col("file")) & self.among_new).sum(),
        )
        covered = pl.col("date").is_between("first", "last") | pl.col("date").is_null()
        overlapping = (
            added.lazy()
            .filter(counts)
            .join(self.earlier.lazy(), on="file")
            .group_by("file")
            .agg(overlapping=covered.sum())
        )
        return (
            overlapping.collect().join(repeated, on="file", how="left").select(*COUNTS).cast(COUNTS)
        )

    def _held(self, store: Store, added: pl.DataFrame, kept: Sequence[Segment]) -> pl.Series:
        """Whether the segments have each added event. Only those with such days are read."""
        flags = pl.repeat(False, added.height, eager=True)
        first, last = added.select(first=pl.min("date"), last=pl.max("date")).row(0)
        near = [
            s
            for s in kept
            if not first or (str(s.first) <= str(last) and str(first) <= str(s.last))
        ]
        if not near:
            return flags
        reading = _readings_in(added)
        same = [*EVENT_ORDER, *reading]
        stored = scan_events(store, near, same)
        stored = stored.filter(pl.col("date").is_between(first, last)) if first else stored
        rows = added.lazy().select(same).with_row_index()
        held = rows.join(stored, on=same, how="semi", nulls_equal=True)
        if reading:
            bare = stored.filter(pl.col(name).is_null() for name in reading)
            held = pl.concat([held, rows.join(bare, on=EVENT_ORDER, how="semi", nulls_equal=True)])
        return flags.scatter(held.collect()["index"].sort(), True)

    @staticmethod
    def _shared(added: pl.DataFrame) -> pl.Series:
        """Whether another of the added files has each event too."""
        same = [pl.col(name).eq_missing(pl.col(name).shift()) for name in EVENT_ORDER]
        follows = added.select(pl.all_horizontal(same)).to_series().to_numpy()
        rows, files = np.flatnonzero(follows), added["file"].to_numpy()
        crossing = rows[files[rows] != files[rows - 1]]
        if not len(crossing):
            return pl.repeat(False, added.height, eager=True)
        events = np.cumsum(~follows)
        is_shared = np.zeros(events[-1] + 1, bool)
        is_shared[events[crossing]] = True
        return pl.Series(is_shared[events])

    def require_few(self, counts: pl.DataFrame, reads: Reads) -> None:
        """`counts` are those of all shards."""
        totals = counts.group_by("file").sum().join(self.earlier, on="file").sort("file")
        for file in totals.iter_rows(named=True):
            read, repeated = reads.of[file["file"]], file["stored"] + file["same_load"]
            possible = min(file["overlapping"], file["events"])
            much = file["stored"] > possible * OF_STORED or repeated > possible * OF_SAME_LOAD
            is_whole = repeated * 2 > file["events"] or repeated == read.accepted > 1
            if much and (repeated >= MIN_REPEATS or is_whole):
                where = "the dataset has" if file["stored"] else "earlier files of this load have"
                raise PhenoloopError(
                    f"{read.input.name} repeats {repeated:,} events that {where}, which would "
                    "count twice. Nothing was stored. If extracts overlap, give --append "
                    "--replace-dates covered; if this one has everything, load it alone, without "
                    "--append; if they did happen twice, give --allow-repeats (in a pipeline: "
                    "replace_dates, allow_repeats)."
                )
