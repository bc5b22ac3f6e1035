"""A dataset as its readers see it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phenotype_lib.core.names import checked_name
from phenotype_lib.dataset import layout, tallies
from phenotype_lib.dataset.codings import Codings, CodingView, read_codes
from phenotype_lib.dataset.drug_map import DrugMaps, current_drug_maps
from phenotype_lib.dataset.files import read, scan_events
from phenotype_lib.dataset.hashes import shard_of
from phenotype_lib.dataset.layout import KIND, Shard
from phenotype_lib.dataset.records import DatasetSummary, Manifest, SystemVolume
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store


@dataclass(frozen=True)
class Dataset:
    """One revision of a dataset. It pickles, and reads only from the store.

    `patient` and `code_id` are integers that keep their meaning across the revisions of one
    snapshot. Patients are numbered densely over all shards, and `patient % shards` is the shard.
    """

    store: Store
    artefact: Artefact
    drug_maps: DrugMaps = ()
    standard: bool | None = None
    """Whether a matrix shows standard codes, where the load's choice is not to stand."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.store, self.artefact, self.drug_maps, self.standard)

    @property
    def name(self) -> str:
        return self.artefact.name

    @property
    def manifest(self) -> Manifest:
        return cast(Manifest, self.artefact.manifest)

    @property
    def shards(self) -> int:
        """The number of shards. Each holds everything about its patients."""
        return len(self.manifest["shards"])

    @property
    def dated(self) -> bool:
        return self.manifest["dated"]

    @property
    def data_start(self) -> date | None:
        return date.fromisoformat(day) if (day := self.manifest["data_start"]) else None

    @property
    def data_end(self) -> date | None:
        return date.fromisoformat(day) if (day := self.manifest["data_end"]) else None

    @property
    def has_observation(self) -> bool:
        return any(shard["periods_path"] for shard in self.manifest["shards"])

    @property
    def columns(self) -> frozenset[str]:
        """Those of `layout.DETAILS` that some event has."""
        segments = (part for shard in self.manifest["shards"] for part in shard["segments"])
        return frozenset(layout.DETAILS) & {name for part in segments for name in part["columns"]}

    @property
    def provides(self) -> frozenset[str]:
        """The `columns`, and the details and domains that its source had but left empty."""
        return self.columns.union(self.manifest.get("provides", ()))

    @property
    def last_event(self) -> date | None:
        """It may lie past `data_end`."""
        days = (part["last"] for shard in self.manifest["shards"] for part in shard["segments"])
        return date.fromisoformat(max(days)) if self.dated else None

    @property
    def span(self) -> int:
        """How many days lie from the first event to the last, with both."""
        parts = [part for shard in self.manifest["shards"] for part in shard["segments"]]
        days = [date.fromisoformat(d) for p in parts for d in (p["first"], p["last"]) if d]
        return (max(days) - min(days)).days + 1 if days else 1

    def shard(self, shard: int) -> Shard:
        return Shard.from_json(self.manifest["shards"][shard])

    def shard_of(self, patient_ids: pl.Series | Iterable[str]) -> NDArray[np.uint16]:
        return shard_of(pl.Series(values=patient_ids, dtype=pl.String), self.shards)

    @property
    def view(self) -> CodingView:
        loaded = self.manifest.get("standard_codes", False)
        standard = loaded if self.standard is None else self.standard
        return CodingView(self.drug_maps, standard, self.manifest["keep_drug_codes"])

    @cached_property
    def codings(self) -> Codings:
        table = read_codes(self.store, self.manifest["codes"])
        if self.has_ingredients:
            counted = tallies.remembered(
                [self.manifest["codes"]], lambda: tallies.by_coding(self._scans())
            )
            table = table.with_columns(pl.col("events", "patients") * 0).update(counted, "code_id")
        return Codings(table, self.view, self.store)

    @cached_property
    def has_ingredients(self) -> bool:
        """Whether it is stored, and was counted, as format 1 had drugs. The next load ends that."""
        segments = (part for n in range(self.shards) for part in self.shard(n).segments)
        return not self.artefact.emptied and any(part.has_ingredients for part in segments)

    def code_names(self) -> pl.DataFrame:
        """`code_id, code, role, domain`: each code that a list can name an event by."""
        return self.codings.names

    def codes(self) -> pl.DataFrame:
        """`code_id, code, system, events, patients` of a matrix's columns. This `code_id` is the
        column's. It may read events to count patients, which `codings.columns` does not."""
        counted = self._counted(self.codings.shown, "shown")
        return self.codings.columns.join(counted, on="code", maintain_order="left")

    def listable_codes(self) -> pl.DataFrame:
        """`code, events, patients` of every code that some event goes by."""
        return self._counted(self.codings.listable, "listable")

    def _counted(self, named: pl.DataFrame, kind: str) -> pl.DataFrame:
        named = named.select("code_id", "code")
        figures = named.join(self.codings.table.drop("code"), on="code_id").group_by("code")
        counted = figures.agg(pl.col("events").sum(), pl.col("patients").max()).sort("code")
        shared = named.filter(pl.col("code").is_duplicated())
        if shared.is_empty() or self.artefact.emptied:
            return counted
        patients = tallies.remembered(
            [self.manifest["codes"], repr(self.view), kind],
            lambda: tallies.patients_by(self._scans(shared["code_id"].unique()), shared),
        )
        return counted.update(patients, "code")

    def _scans(self, code_ids: Iterable[int] | None = None) -> list[pl.LazyFrame]:
        return [self.events(shard, code_ids) for shard in range(self.shards)]

    def systems(self) -> Mapping[str, SystemVolume]:
        """The load's figures, with the events that go by each system's codes today."""
        loaded, today = self.manifest["systems"], self.codings.systems()
        return {name: cast(SystemVolume, {**loaded.get(name, {}), **today[name]}) for name in today}

    def volume(self) -> pl.DataFrame:
        """`system, date, events` for each day with events. `date` is null in undated data. An
        event counts under the system of the code that was loaded, whatever its ingredients."""
        if not self.has_ingredients:
            return read(self.store, self.manifest["days"], layout.DAYS)
        return tallies.remembered(
            [self.manifest["days"]], lambda: tallies.by_day(self._scans(), self.codings.table)
        )

    def dictionary(self) -> pl.DataFrame:
        """`code, name` from the source's own dictionary tables."""
        return read(self.store, self.manifest["names"], layout.NAMES)

    def input_files(self) -> pl.DataFrame:
        """`layout.FILES`, in the order in which they were loaded."""
        if isinstance(files := self.manifest["files"], str):
            return read(self.store, files, layout.FILES)
        rows = [file | {"unreadable": json.dumps(file["unreadable"])} for file in files]
        return pl.DataFrame(rows, layout.FILES)

    def edits(self) -> pl.DataFrame:
        """`patient_id, merged_into` of all who were merged away, or deleted (null)."""
        return read(self.store, self.manifest["edits"], layout.EDITS)

    def edited(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A table with rows for each `patient_id`, after the deletions and merges. Where merged
        patients both have rows, those of the surviving id stand."""
        if not self.manifest["edits"]:
            return rows
        edits, patient = self.edits(), pl.col("patient_id")
        was_edited = patient.is_in(edits["patient_id"].implode())
        rows = rows.sort(was_edited, maintain_order=True).with_columns(
            patient.replace(*edits), was=patient
        )
        stands = pl.col("was") == pl.col("was").first().over("patient_id")
        return rows.drop_nulls("patient_id").filter(stands).drop("was")

    def lacks_edits_of(self, latest: "Dataset") -> bool:
        """Whether a patient has been deleted or merged since this revision."""
        if latest.artefact.id == self.artefact.id or not latest.manifest["edits"]:
            return False
        names = list(layout.EDITS)
        return not latest.edits().join(self.edits(), names, "anti", nulls_equal=True).is_empty()

    def patients(self, shard: int) -> pl.DataFrame:
        """`patient, patient_id, birth_date, sex, death_date`, by `patient`. Sex is F, M or null."""
        patients = self._of_patients(shard, "patient_id", "birth_date", "sex", "death_date")
        return patients.drop_nulls("patient_id") if patients["patient_id"].has_nulls() else patients

    def roster(self, shard: int) -> pl.DataFrame:
        """`patient, listed, rows, first_event`, as `layout.PATIENTS` has them."""
        return self._of_patients(shard, "listed", "rows", "first_event")

    def _of_patients(self, shard: int, *columns: str) -> pl.DataFrame:
        schema = pl.Schema({name: layout.PATIENTS[name] for name in ("patient", *columns)})
        return read(self.store, self.shard(shard).patients_path, schema)

    def observation(self, shard: int) -> pl.DataFrame:
        """`patient, start, end`, sorted. Periods that overlap or touch are joined, and one that
        is still open ends at `data_end`."""
        periods = read(self.store, self.shard(shard).periods_path, layout.PERIODS)
        end = pl.col("end").fill_null(pl.max_horizontal("start", pl.lit(self.data_end, pl.Date)))
        covered = pl.col("end").cum_max().shift().over("patient")
        is_new = (pl.col("start") > covered + pl.duration(days=1)).fill_null(True)
        return (
            periods.with_columns(end)
            .sort("patient", "start")
            .group_by("patient", is_new.cum_sum().alias("period"), maintain_order=True)
            .agg(pl.col("start").min(), pl.col("end").max())
            .drop("period")
        )

    def events(
        self, shard: int, code_ids: Iterable[int] | None = None, columns: Iterable[str] = ()
    ) -> pl.LazyFrame:
        """`patient, code_id, date, count`, and the details in `columns`, null where unknown. Each
        segment is sorted by code, patient and date, and a shard has several after an append.
        `date` is null in undated data."""
        where = None
        if code_ids is not None:
            wanted = pl.Series(values=list(code_ids), dtype=pl.UInt32)
            where = pl.col("code_id").is_in(wanted.implode())
        names = list(dict.fromkeys(("patient", "code_id", "date", "count", *columns)))
        return scan_events(self.store, self.shard(shard).segments, names, where)

    def summary(self) -> DatasetSummary:
        manifest = self.manifest
        return {
            "name": self.name,
            "revision": self.artefact.revision,
            "hash": self.artefact.hash,
            "created_at": self.artefact.created_at,
            "patients": manifest["patients"],
            "events": manifest["events"],
            "dated": manifest["dated"],
            "data_start": manifest["data_start"],
            "data_end": manifest["data_end"],
            "systems": manifest["systems"],
        }


def open_dataset(workspace: Workspace, name: str) -> Dataset:
    """The latest revision. Like those below, it is read through the drug maps of today."""
    name = checked_name(name, KIND)
    return _opened(workspace, [artefacts.require(workspace, KIND, name, made_by="ingest")])[0]


def dataset_by_id(workspace: Workspace, artefact_id: int) -> Dataset:
    return _opened(workspace, [artefacts.by_id(workspace, artefact_id)])[0]


def revisions_of(workspace: Workspace, name: str) -> list[Dataset]:
    """Those that no cleanup has removed, oldest first."""
    found = artefacts.revisions(workspace, KIND, open_dataset(workspace, name).name)
    return _opened(workspace, [each for each in found if not each.emptied])


def list_datasets(workspace: Workspace) -> list[Dataset]:
    return _opened(workspace, artefacts.current(workspace, KIND))


def _opened(workspace: Workspace, found: list[Artefact]) -> list[Dataset]:
    drug_maps = current_drug_maps(workspace)
    return [Dataset(workspace.store, each, drug_maps) for each in found]
