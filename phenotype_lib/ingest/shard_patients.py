"""One shard's patients and observation periods, while a load changes them."""

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.layout import PATIENTS, PERIODS
from phenotype_lib.engine.index_dates import pick_dates, with_first_events
from phenotype_lib.ingest.people import ATTRIBUTES, NEW, STORED
from phenotype_lib.tables.distinct import factorized, places_in

_ATTRIBUTES = ("birth_date", "sex", "death_date")


class ShardPatients:
    """Rows are only ever added, so a patient's integer gives their row."""

    def __init__(self, patients: pl.DataFrame, shard: int, shards: int) -> None:
        self.patients, self.shard, self.shards = patients, shard, shards
        self.touched = np.zeros(patients.height, bool)

    def _rows_of(self, patients: pl.Series) -> np.ndarray:
        return patients.to_numpy() // self.shards

    def remove(self, ids: pl.Series) -> pl.Series:
        """Forgets these patients, and returns the integers of those who were here."""
        leaving = self.patients["patient_id"].is_in(ids.implode()).fill_null(False)
        self._forget(leaving)
        return self.patients["patient"].filter(leaving)

    def _forget(self, leaving: pl.Series) -> None:
        self.touched |= leaving.to_numpy()
        self.patients = self.patients.with_columns(
            pl.when(~leaving).then(pl.col("patient_id", *_ATTRIBUTES)).name.keep(),
            listed=pl.col("listed") & ~leaving,
        )

    def numbers_of(self, ids: pl.Series) -> pl.Series:
        """The `patient` of each id. Those who are new are added."""
        distinct, places = factorized(ids)
        rows = places_in(self.patients["patient_id"], distinct)
        if rows.has_nulls():
            self._add(distinct.filter(rows.is_null()).sort())
            rows = places_in(self.patients["patient_id"], distinct)
        return self.patients["patient"][rows][places]

    def _add(self, ids: pl.Series) -> None:
        first, size = self.patients.height, self.patients.height + len(ids)
        if size * self.shards >= 2**32:
            raise PhenoloopError("A dataset holds at most four billion patients.")
        numbers = np.arange(first, size, dtype=np.uint32) * self.shards + self.shard
        new = pl.DataFrame({"patient": numbers, "patient_id": ids})
        new = new.with_columns(listed=False, rows=pl.lit(0, pl.Int64))
        self.patients = pl.concat([self.patients, new], how="diagonal", rechunk=True)
        self.touched = np.concatenate([self.touched, np.ones(len(ids), bool)])

    def count(self, added: pl.DataFrame, removed: pl.DataFrame, kept: pl.LazyFrame) -> None:
        """Brings `rows` and `first_event` up to date."""
        gained, lost = (
            np.bincount(self._rows_of(events["patient"]), minlength=self.patients.height)
            for events in (added, removed)
        )
        self.touched |= (gained > 0) | (lost > 0)
        before = self.patients.with_columns(
            pl.col("rows") - pl.Series(lost), pl.when(pl.Series(lost == 0)).then("first_event")
        )
        dated = added.clear() if added["date"].has_nulls() else added
        first = pick_dates(dated, before["patient"], "first")
        self.patients = with_first_events(before, kept).with_columns(
            pl.col("rows") + pl.Series(gained), pl.min_horizontal("first_event", first)
        )

    def set_attributes(self, attributes: pl.DataFrame) -> None:
        if attributes.is_empty():
            return
        attributes = attributes.with_columns(self.numbers_of(attributes["patient_id"]))
        before = self.patients
        stored = before.select("patient", *_ATTRIBUTES, origin=pl.lit(STORED, ATTRIBUTES["origin"]))
        best = (
            pl.concat([stored, attributes.select(stored.columns)])
            .sort("origin", *_ATTRIBUTES, descending=[True, False, False, False])
            .group_by("patient")
            .agg(pl.col(_ATTRIBUTES).first(ignore_nulls=True))
            .sort("patient")
        )
        self.patients = before.with_columns(best)
        for name in _ATTRIBUTES:
            self.touched |= before[name].ne_missing(best[name]).to_numpy()
        self._list(attributes["patient"])

    def with_periods(self, stored: pl.DataFrame, periods: pl.DataFrame) -> pl.DataFrame:
        """All periods. A new one replaces the earlier ones that it overlaps."""
        here = self.patients.drop_nulls("patient_id")
        periods = periods.with_columns(self.numbers_of(periods["patient_id"]))
        new = periods.filter(pl.col("origin") == NEW).select(*PERIODS)
        carried = periods.filter(pl.col("origin") != NEW).select(*PERIODS)
        old = pl.concat([stored.join(here, on="patient", how="semi"), carried]).with_row_index()
        apart = (pl.col("end") < pl.col("start_right")) | (pl.col("end_right") < pl.col("start"))
        overlapped = old.join(new, on="patient").filter(~apart.fill_null(False))
        kept = old.join(overlapped, on="index", how="anti").drop("index")
        result = pl.concat([kept, new]).unique().sort(*PERIODS)
        differing = pl.concat([stored, result]).unique(keep="none")
        self.touched[self._rows_of(differing["patient"])] = True
        self._list(periods["patient"])
        return result

    def _list(self, patients: pl.Series) -> None:
        listed = pl.col("listed") | pl.col("patient").is_in(patients.implode())
        self.patients = self.patients.with_columns(listed=listed)

    def final(self) -> pl.DataFrame:
        """The table to store. Those of whom nothing is left are forgotten."""
        empty = (pl.col("rows") == 0) & ~pl.col("listed") & pl.col("patient_id").is_not_null()
        self._forget(self.patients.select(empty).to_series())
        return self.patients.select(*PATIENTS)
