"""The step that sends stored rows through the load again: those of merged patients, and all of
them when a dataset has outgrown its shards or holds drugs as format 1 stored them."""

from dataclasses import dataclass, field

import polars as pl

from phenotype_lib.dataset import layout
from phenotype_lib.dataset.files import read, scan_events
from phenotype_lib.dataset.layout import Shard
from phenotype_lib.ingest.checked_events import CheckedEvents
from phenotype_lib.ingest.coding import CodeNumbering
from phenotype_lib.ingest.people import MERGED, STORED
from phenotype_lib.ingest.spill import Spill, SpillFolder
from phenotype_lib.ingest.validate import key_names, renamed


@dataclass
class SpilledRows:
    """Spilled rows of each kind."""

    events: list[Spill] = field(default_factory=list)
    attributes: list[Spill] = field(default_factory=list)
    periods: list[Spill] = field(default_factory=list)

    def extend(self, other: "SpilledRows") -> None:
        self.events += other.events
        self.attributes += other.attributes
        self.periods += other.periods


def reshard(
    place: SpillFolder,
    coding: CodeNumbering,
    edits: pl.DataFrame,
    key: tuple[str, ...],
    everything: bool,
    shard: Shard,
) -> SpilledRows:
    spilled = SpilledRows()
    edited = pl.col("patient_id").is_in(edits["patient_id"].implode())
    patients = read(place.store, shard.patients_path, layout.PATIENTS).with_columns(
        renamed(edits),
        moves=edited | everything,
        origin=pl.when(edited).then(MERGED).otherwise(STORED),
    )
    patients = patients.drop_nulls("patient_id")
    movers = patients.filter("moves")
    if movers.is_empty():
        return spilled
    moves = pl.col("patient").is_in(movers["patient"].implode())
    for segment in shard.segments:
        rows = scan_events(place.store, [segment], columns := layout.columns_of(segment.columns))
        rows = rows.filter(moves).join(patients.lazy(), on="patient")
        code_key = pl.lit(coding.keys).gather(pl.col("code_id")).alias("code_key")
        given = [name for name in columns if name in layout.OPTIONAL]
        events = rows.select("patient_id", code_key, "file", *given, _rekeyed(key)).collect()
        spilled.events.append(place.spill_events(CheckedEvents.of(events)))
    listed = movers.filter("listed").select(
        "patient_id", "birth_date", "sex", "death_date", "origin"
    )
    periods = read(place.store, shard.periods_path, layout.PERIODS).join(movers, on="patient")
    spilled.attributes.append(place.spill(listed))
    spilled.periods.append(place.spill(periods.select("patient_id", "start", "end", "origin")))
    return spilled


def _rekeyed(key: tuple[str, ...]) -> pl.Expr:
    """A row key that holds the patient's id takes the one that has survived a merge."""
    names = key_names(key)
    if "patient_id" not in names:
        return pl.col("key")
    after = len(names) - 1 - names.index("patient_id")
    parts = pl.col("key").str.extract_groups(rf"(?s)^(.*?)[^\x1f]*((?:\x1f[^\x1f]*){{{after}}})$")
    return pl.concat_str(parts.struct[0], "patient_id", parts.struct[1]).alias("key")
