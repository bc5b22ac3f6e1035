"""A shard's entries into a cohort, before any step of its attrition."""

from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import BEFORE, DURING, Selection, with_observation
from phenotype_lib.criteria import Count
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.as_of import ends_known_on
from phenotype_lib.engine.episodes import entries
from phenotype_lib.engine.index_dates import index_columns, with_index
from phenotype_lib.engine.records import Spans
from phenotype_lib.engine.timeline import Flags, Integers, rows_of

_NO_PATIENT = 1 << 32
"""Listed patients whom the dataset lacks are numbered from here."""


class Candidates:
    """They are sorted by patient and day. Each has a span, and a row of `table`. Only the one
    that they are found as is made at once, since many definitions never need the other."""

    def __init__(self, selection: Selection, records: ShardRecords, listed: ExternalLabels) -> None:
        self.selection, self.records = selection, records
        self.people, index = _people(records.people, listed), selection.spec.index
        if index and index.match and not selection.is_plain:
            spans = entries(records.matcher, index, allow_future=selection.spec.allow_future)
            if listed.people is not None:
                spans = spans[rows_of(self.people["patient"], spans.patient) >= 0]
            self.spans = spans
        else:
            indexed = with_index(self.people, index, selection.as_of, self._events_of)
            self._indexed = indexed.drop_nulls("index_date") if index else indexed

    @cached_property
    def spans(self) -> Spans:
        table, number = self._indexed, self._indexed["patient"].cast(pl.Int64)
        if number.has_nulls():
            number = number.fill_null(table["patient_id"].rle_id().cast(pl.Int64) + _NO_PATIENT)
        return Spans.of(number, table["index_date"], table["index_date"])

    @cached_property
    def _indexed(self) -> pl.DataFrame:
        people = self.people[rows_of(self.people["patient"], self.spans.patient)]
        return people.with_columns(index_columns(self.spans, self.records.records))

    @cached_property
    def table(self) -> pl.DataFrame:
        """With what the steps read: attributes, `index_date`, `seen` and the observation period."""
        records, table = self.records, with_observation(self._indexed, self.records)
        first = table["index_date"].clear(table.height)
        if self.selection.spec.prior_observation and not table["has_periods"].all():
            first = records.first_events(table["patient"])
        return table.with_columns(first_event=first, seen=self._seen(table["patient"]))

    def holds(self, key: str, places: Integers, spans: Spans) -> Flags:
        """One of the selection's criteria, for the candidates in these places."""
        if self.selection.is_plain:
            return self._answers[key].take(places)
        sees_ends = self.selection.spec.allow_future or key in (BEFORE, DURING)
        visible = None if sees_ends else ends_known_on(spans.start)
        return self.records.matcher.holds(self.selection.criteria[key], spans, visible)

    @cached_property
    def _answers(self) -> dict[str, Flags]:
        """The array kernel answers all criteria in one pass."""
        selection, table = self.selection, self._indexed
        evaluator = Evaluator(selection.criteria, self.records.needs.known)
        aged = table.with_columns(selection.age) if "age" in selection.spec.attributes else table
        answers = evaluator.holds(self.records.with_codes(evaluator.code_ids), aged)
        return dict(zip(evaluator.names, answers.T, strict=True))

    def _events_of(self, match: Count) -> pl.DataFrame:
        return self.records.with_codes(self.records.needs.known.of(match.events))

    def _seen(self, patients: pl.Series) -> Flags:
        """False for a patient who is known only from events after the as-of date."""
        index, records = self.selection.spec.index, self.records
        if records.cut_off is None or (index and not index.date):
            return np.ones(len(patients), np.bool_)
        seen = records.of_patients("first_event", patients).is_not_null()
        return (seen | records.of_patients("listed", patients).fill_null(False)).to_numpy()


def _people(known: pl.DataFrame, listed: ExternalLabels) -> pl.DataFrame:
    """Those who may become members: the patients of the user's file, or else the dataset's. A
    patient has a row for each listed date."""
    if listed.people is None:
        return known
    people = listed.people.join(known, on="patient_id", how="left")
    if listed.dates is not None and "listed_date" not in people.columns:
        people = people.join(listed.dates, on="patient_id", how="left")
    order = ("patient", "patient_id", *{"listed_date"} & set(people.columns))
    return people.sort(order, nulls_last=True)
