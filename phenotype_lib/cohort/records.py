"""Reads what the engine may see of some shards' patients on the as-of day."""

import datetime
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.criteria import Index, counts_in
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.as_of import deaths_known_by, ends_known_by, periods_known_by
from phenotype_lib.engine.fields import Named, require_fields, require_no_index_event
from phenotype_lib.engine.matching import Matcher
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.records import NO_PERIODS, Records
from phenotype_lib.engine.timeline import rows_of


def require_answerable(criteria: Named, dataset: Dataset, index: Index | None) -> None:
    """Refuse, by name, a criterion that needs what the dataset or the index lacks."""
    criteria = list(criteria)
    asked = {count.events.domain for _, each in criteria for count in counts_in(each)} - {None}
    domains = {*dataset.code_names()["domain"].unique(), *dataset.provides} if asked else set()
    deaths = (dataset.patients(shard)["death_date"].count() for shard in range(dataset.shards))
    if "death" in asked and any(deaths):
        domains.add("death")
    columns = dataset.provides | ({"date"} if dataset.dated else set())
    require_fields(criteria, columns, domains, f"the dataset {dataset.name!r}")
    if not (index and index.match):
        require_no_index_event(criteria, "these patients' index is no event")


class ShardRecords:
    """Each part is read when it is first asked for, and then kept."""

    def __init__(
        self,
        dataset: Dataset,
        shards: Sequence[int],
        needs: Needs,
        as_of: datetime.date | None = None,
        *,
        all_needed: bool = False,
    ) -> None:
        """`all_needed` says that the caller will read every event anyway."""
        self.dataset, self.needs, self.as_of = dataset, needs, as_of
        self.cut_off = as_of if as_of and as_of < (dataset.last_event or as_of) else None
        self.shards = [ShardEvents(dataset, n, self.cut_off, all_needed) for n in shards]

    @cached_property
    def people(self) -> pl.DataFrame:
        """`patient`, `patient_id` and the attributes."""
        people = pl.concat(self.dataset.patients(each.shard) for each in self.shards)
        return deaths_known_by(people, self.as_of)

    @cached_property
    def stated_periods(self) -> pl.DataFrame:
        if not self.dataset.has_observation:
            return NO_PERIODS
        return pl.concat(self.dataset.observation(each.shard) for each in self.shards)

    def of_patients(self, column: str, patients: pl.Series) -> pl.Series:
        """A column of the roster, and null for a patient whom the dataset lacks."""
        roster = pl.concat(each.roster for each in self.shards)
        rows = pl.Series(rows_of(roster["patient"], patients.fill_null(0).to_numpy()))
        return roster[column].gather(rows.set((rows < 0) | patients.is_null(), None))

    def first_events(self, patients: pl.Series) -> pl.Series:
        """Where no period is stated, observation starts here."""
        first = self.of_patients("first_event", patients)
        if "data_start" in self.dataset.manifest["declared"]:  # earlier ones were recorded later
            return first.clip(self.dataset.data_start)
        return first

    def with_codes(self, code_ids: Sequence[int]) -> pl.DataFrame:
        return pl.concat(each.with_codes(code_ids) for each in self.shards)

    @cached_property
    def records(self) -> Records:
        ids, columns = self.needs.code_ids, sorted(self.needs.columns & self.dataset.columns)
        if columns:
            scans = (each.scan(ids, columns) for each in self.shards)
            compact = pl.col(pl.String).cast(pl.Categorical)
            events = pl.concat((s.with_columns(compact).collect() for s in scans), rechunk=True)
            events = ends_known_by(events, self.as_of)
        else:
            events = self.with_codes(ids)
        return Records(events, self.people, self._periods() if self.needs.periods else NO_PERIODS)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.records, self.needs.known)

    def _periods(self) -> pl.DataFrame:
        """In data that states none, each patient's runs from the first event to the data's end."""
        periods, data_end = self.stated_periods, self.dataset.data_end
        if not self.dataset.has_observation:
            start = self.first_events(self.people["patient"])
            end = pl.min_horizontal("death_date", pl.lit(data_end, pl.Date))
            periods = self.people.select("patient", start=start, end=end).drop_nulls()
        return periods_known_by(periods, self.as_of, data_end)
