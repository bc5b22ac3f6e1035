"""What a patient's own events say: the first, the index, the first rule not met, the outcome.

Facts do not depend on other patients or on where the data ends, so a later build keeps those
of the patients that no load has touched.
"""

import datetime
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.cohort.checks import attributes_needed
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.spec import Spec
from phenotype_lib.dataset import Dataset
from phenotype_lib.features import Evaluator, age_at
from phenotype_lib.features.conditions import Condition, Count, within
from phenotype_lib.features.evaluator import CodeIds
from phenotype_lib.features.timeline import Flags, rows_and_days, rows_of

FACTS = ("patient", "index_date", "first_event", "seen", "failed", "before", "during")


class FactFinder:
    def __init__(
        self, spec: Spec, dataset: Dataset, codes: pl.DataFrame, as_of: datetime.date | None
    ) -> None:
        self.spec, self.dataset, self.as_of = spec, dataset, as_of
        self.evaluator = Evaluator(_questions(spec), codes)
        match = spec.index and spec.index.match
        self.index_ids = CodeIds(codes).of(match) if match else []

    @property
    def shared_date(self) -> datetime.date | None:
        """The date at which ages are taken, if it is the same for all patients."""
        index = self.spec.index
        if index is None:
            return self.as_of or self.dataset.data_end
        return (index.rolling and self.as_of) or index.date

    @cached_property
    def cut_off(self) -> datetime.date | None:
        """The as-of date, if it hides any event."""
        last = self.dataset.last_event
        return self.as_of if self.as_of and last and self.as_of < last else None

    @property
    def dates_that_matter(self) -> list[str]:
        """Facts found under other dates than these cannot be kept."""
        uses_shared_date = self.spec.index or "age" in attributes_needed(self.spec)
        return [str(self.cut_off), str(self.shared_date if uses_shared_date else None)]

    @property
    def age(self) -> pl.Expr:
        today = pl.coalesce("index_date", pl.lit(self.shared_date, pl.Date))
        return age_at(pl.col("birth_date"), today).alias("age")

    def __call__(self, events: ShardEvents, people: pl.DataFrame) -> pl.DataFrame:
        """Those of `people` who have an index date, or need none, with their facts."""
        indexed = self._indexed(people, events)
        aged = indexed.with_columns(self.age) if "age" in attributes_needed(self.spec) else indexed
        answers = self.evaluator.holds(events.with_codes(self.evaluator.code_ids), aged)
        failed = np.full(indexed.height, -1, np.int16)
        for number, criterion in reversed(list(enumerate(self.spec.criteria))):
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
        return match_dates(events.dates(), indexed["patient"], "first", Count()).alias(
            "first_event"
        )

    def _indexed(self, people: pl.DataFrame, events: ShardEvents) -> pl.DataFrame:
        index = self.spec.index
        if index is None or index.date:
            return people.with_columns(index_date=pl.lit(index and self.shared_date, pl.Date))
        if index.match is None:
            return people.with_columns(index_date="listed_date").drop_nulls("index_date")
        matches = events.with_codes(self.index_ids)
        dates = match_dates(matches, people["patient"], index.kind, index.match)
        return people.hstack([dates]).filter(dates.is_not_null())

    def _seen(self, events: ShardEvents, patients: pl.Series) -> Flags:
        """False for a patient who is known only from events after the as-of date."""
        index = self.spec.index
        if self.cut_off is None or (index and not index.date):
            return np.ones(len(patients), np.bool_)
        seen = np.zeros(len(patients) + 1, np.bool_)
        for known in (events.everything()["patient"], self.dataset.listed(events.shard)):
            seen[rows_of(patients, known.to_numpy())] = True
        return seen[:-1]


def match_dates(matches: pl.DataFrame, patients: pl.Series, kind: str, match: Count) -> pl.Series:
    """Each patient's `first` or `last` day with a match, or null. All events given match."""
    met = _days_met(matches, match)
    limits = np.iinfo(np.int32)
    choose, none = (np.minimum, limits.max) if kind == "first" else (np.maximum, limits.min)
    days = np.full(len(patients) + 1, none, np.int32)  # the last is everyone else's
    for rows, day in rows_and_days(met, patients):
        choose.at(days, rows, day)
    dates = pl.Series("index_date", days[:-1])
    return dates.set(dates == none, None).cast(pl.Date)


def _questions(spec: Spec) -> dict[str, Condition]:
    questions = {criterion.key: criterion.condition for criterion in spec.criteria}
    if (outcome := spec.outcome) and outcome.match and outcome.days:
        questions["before"] = within(outcome.match, (None, (outcome.days[0] or 0) - 1))
        questions["during"] = within(outcome.match, outcome.days)
    return questions


def _days_met(events: pl.DataFrame, match: Count) -> pl.DataFrame:
    """The days with a matching event by which a patient's count has reached its threshold."""
    if match.least <= 1:
        return events
    count = pl.col("count").cast(pl.Int64)
    days = events.group_by("patient", "date").agg(count.sum()).sort("patient", "date")
    so_far = count.cum_sum() if match.unit == "events" else count.cum_count()
    return days.filter(so_far.over("patient") >= match.least)
