"""Refuses a definition that the data cannot answer, where an empty cohort would hide the cause."""

from collections.abc import Iterable
from functools import cached_property

import polars as pl

from phenotype_lib.cohort import checks
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.icd_transition import require_both_eras
from phenotype_lib.cohort.records import require_answerable
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import CohortDefinition, Events, counts_in
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.needs import criteria_of
from phenotype_lib.vocabulary import Vocabulary
from phenotype_lib.vocabulary.omop import UNRESOLVED


class DataChecks:
    def __init__(self, dataset: Dataset, vocabulary: Vocabulary) -> None:
        self.dataset, self.vocabulary = dataset, vocabulary
        self.names = dataset.code_names()
        self.code_ids = CodeIds(self.names)
        self.people = pl.concat(dataset.patients(shard) for shard in range(dataset.shards))
        known = {"age": "birth_date", "sex": "sex", "death": "death_date"}
        self.totals = {f"with_{key}": self.people[name].count() for key, name in known.items()}

    def require_fit(self, spec: CohortDefinition, listed: ExternalLabels) -> None:
        events = [count.events for _, each in criteria_of(spec) for count in counts_in(each)]
        checks.require_dates(spec, self.dataset, as_of=False)
        checks.require_attributes(spec, self.dataset, self.totals, labelled=True)
        require_answerable(criteria_of(spec), self.dataset, spec.index)
        self._require_resolved(events)
        if any(each.codes and not each.standard_only for each in events):
            require_both_eras(spec, self._codes, self.vocabulary)
            checks.require_same_systems(spec, self._codes)
        if listed.people is not None:
            unknown = listed.people.join(self.people, on="patient_id", how="anti")
            checks.require_same_ids(self.dataset, listed, unknown["patient_id"].n_unique())

    @property
    def warnings(self) -> list[str]:
        if self.dataset.has_observation or not self.dataset.dated:
            return []
        return [
            "The dataset states no observation periods, so each patient's runs from the first "
            "event until death or the end of the data."
        ]

    def id_type(self, files: Iterable[ExternalLabels]) -> pl.DataType:
        """OHDSI's `subject_id` is an integer. It stays text if any id would change."""
        tables = [self.people, *(file.people for file in files if file.people is not None)]
        ids = pl.concat(table["patient_id"] for table in tables)
        same = ids.cast(pl.Int64, strict=False).cast(pl.String).eq_missing(ids)
        return pl.Int64() if same.all() else pl.String()

    def _require_resolved(self, events: Iterable[Events]) -> None:
        stale = self._stored_as_ids
        lists = ((*each.codes, *(each.source or ())) for each in events) if stale else ()
        if missed := sorted(set().union(*map(stale.intersection, lists))):
            raise PhenoloopError(
                f"The dataset was ingested before the vocabulary knew {some(missed)}. "
                "Ingest it again, with --replace."
            )

    @cached_property
    def _codes(self) -> pl.DataFrame:
        return self.dataset.codings.listable

    @cached_property
    def _stored_as_ids(self) -> set[str]:
        """Today's codes of the concepts that are stored as bare ids."""
        bare = self.names["code"].str.extract(f"^{UNRESOLVED}:([0-9]+)$")
        ids = bare.cast(pl.Int64, strict=False).drop_nulls().unique()
        codes = self.vocabulary.omop.coded(ids)["code"]
        return set(codes.filter(~codes.str.starts_with(f"{UNRESOLVED}:")))
