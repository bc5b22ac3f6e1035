"""Finds each patient's first event, index date, first unmet criterion and outcome."""

import datetime
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.criteria import CohortDefinition, Criterion, within
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine import Evaluator, age_at
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.index_dates import pick_dates, with_index
from phenotype_lib.engine.timeline import Flags, rows_of


class CriteriaFinder:
    def __init__(
        self,
        spec: CohortDefinition,
        dataset: Dataset,
        codes: pl.DataFrame,
        as_of: datetime.date | None,
    ) -> None:
        self.spec, self.dataset, self.as_of = spec, dataset, as_of
        self.evaluator = Evaluator(_criteria(spec), codes)
        match = spec.index and spec.index.match
        self.index_ids = CodeIds(codes).of(match.events) if match else []
        self.age = age_at(as_of or dataset.data_end)

    @cached_property
    def cut_off(self) -> datetime.date | None:
        """The as-of date, if it hides any event."""
        last = self.dataset.last_event
        return self.as_of if self.as_of and last and self.as_of < last else None

    def __call__(self, events: ShardEvents, people: pl.DataFrame) -> pl.DataFrame:
        """Those of `people` who have an index date, or need none, with their facts."""
        index = self.spec.index
        indexed = with_index(people, index, self.as_of, lambda _: events.with_codes(self.index_ids))
        indexed = indexed.drop_nulls("index_date") if index else indexed
        aged = indexed.with_columns(self.age) if "age" in self.spec.attributes else indexed
        answers = self.evaluator.holds(events.with_codes(self.evaluator.code_ids), aged)
        failed = np.full(indexed.height, -1, np.int16)
        for number, criterion in reversed(list(enumerate(self.spec.inclusions))):
            failed[answers[:, number] == criterion.excludes] = number
        outcome = dict(zip(self.evaluator.names, answers.T, strict=True))
        never = np.zeros(indexed.height, np.bool_)
        facts = {"seen": self._seen(events, indexed["patient"]), "failed": failed}
        facts |= {name: outcome.get(name, never) for name in ("before", "during")}
        columns = [pl.Series(name, values) for name, values in facts.items()]
        return indexed.hstack([*columns, self._first_event(events, indexed)])

    def _first_event(self, events: ShardEvents, indexed: pl.DataFrame) -> pl.Series:
        """It stands in for the start of a period, so it is looked for only where one is lacking."""
        if not self.spec.prior_observation or indexed["has_periods"].all():
            return indexed["index_date"].clear(indexed.height).alias("first_event")
        return pick_dates(events.dates(), indexed["patient"], "first").alias("first_event")

    def _seen(self, events: ShardEvents, patients: pl.Series) -> Flags:
        """False for a patient who is known only from events after the as-of date."""
        index = self.spec.index
        if self.cut_off is None or (index and not index.date):
            return np.ones(len(patients), np.bool_)
        seen = np.zeros(len(patients) + 1, np.bool_)
        for known in (events.everything()["patient"], self.dataset.listed(events.shard)):
            seen[rows_of(patients, known.to_numpy())] = True
        return seen[:-1]


def _criteria(spec: CohortDefinition) -> dict[str, Criterion]:
    criteria = {each.key: each.criterion for each in spec.inclusions}
    if (outcome := spec.outcome) and outcome.match and outcome.days:
        criteria["before"] = within(outcome.match, (None, (outcome.days[0] or 0) - 1))
        criteria["during"] = within(outcome.match, outcome.days)
    return criteria
