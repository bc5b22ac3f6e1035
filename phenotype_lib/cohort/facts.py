"""What a patient's own events say: the index date, the first rule not met, and the outcome.

Facts do not depend on other patients or on where the data ends, so a later build keeps those
of the patients that no load has touched.
"""

import datetime

import numpy as np
import polars as pl

from phenotype_lib.cohort.checks import attributes_needed
from phenotype_lib.cohort.spec import Spec
from phenotype_lib.dataset import Dataset
from phenotype_lib.features import Evaluator, age_at
from phenotype_lib.features.conditions import Condition, Count, within
from phenotype_lib.features.evaluator import CodeIds

FACTS = ("patient", "index_date", "seen", "failed", "before", "during")


def visible_events(
    dataset: Dataset, shard: int, code_ids: list[int] | None, as_of: datetime.date | None
) -> pl.LazyFrame:
    events = dataset.events(shard, code_ids)
    return events.filter(pl.col("date") <= as_of) if as_of else events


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

    @property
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

    def __call__(self, shard: int, people: pl.DataFrame) -> pl.DataFrame:
        """Those of `people` who have an index date, or need none, with their facts."""
        code_ids = sorted({*self.index_ids, *self.evaluator.code_ids})
        events = visible_events(self.dataset, shard, code_ids, self.cut_off).collect()
        indexed = self._indexed(people, events).with_columns(self.age)
        answers = self.evaluator.holds(events, indexed)
        failed = np.full(indexed.height, -1, np.int16)
        for number, criterion in reversed(list(enumerate(self.spec.criteria))):
            failed[answers[:, number] == criterion.excludes] = number
        outcome = dict(zip(self.evaluator.names, map(pl.Series, answers.T), strict=True))
        return indexed.with_columns(
            seen=self._seen(shard),
            failed=failed,
            before=outcome.get("before", False),
            during=outcome.get("during", False),
        ).drop("age")

    def _indexed(self, people: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        index = self.spec.index
        if index is None or index.date:
            return people.with_columns(index_date=pl.lit(index and self.shared_date, pl.Date))
        if index.match is None:
            return people.with_columns(index_date="listed_date").drop_nulls("index_date")
        found = index_dates(events, index.kind, index.match, self.index_ids)
        return people.join(found, on="patient", maintain_order="left")

    def _seen(self, shard: int) -> pl.Expr:
        """False for a patient who is known only from events after the as-of date."""
        index = self.spec.index
        if self.cut_off is None or (index and not index.date):
            return pl.lit(True)
        events = visible_events(self.dataset, shard, None, self.cut_off)
        seen = events.select(pl.col("patient").unique()).collect()["patient"]
        return pl.col("patient").is_in(pl.concat([seen, self.dataset.listed(shard)]).implode())


def index_dates(events: pl.DataFrame, kind: str, match: Count, code_ids: list[int]) -> pl.DataFrame:
    """`patient` and `index_date`: the `first` or `last` day with a match."""
    days = _days_met(events.lazy().filter(pl.col("code_id").is_in(code_ids)), match)
    date = pl.col("date").min() if kind == "first" else pl.col("date").max()
    return days.group_by("patient").agg(index_date=date).collect()


def _questions(spec: Spec) -> dict[str, Condition]:
    questions = {criterion.key: criterion.condition for criterion in spec.criteria}
    if (outcome := spec.outcome) and outcome.match and outcome.days:
        questions["before"] = within(outcome.match, (None, (outcome.days[0] or 0) - 1))
        questions["during"] = within(outcome.match, outcome.days)
    return questions


def _days_met(events: pl.LazyFrame, match: Count) -> pl.LazyFrame:
    """The days with a matching event by which a patient's count has reached its threshold."""
    if match.least <= 1:
        return events
    count = pl.col("count").cast(pl.Int64)
    days = events.group_by("patient", "date").agg(count.sum()).sort("patient", "date")
    so_far = count.cum_sum() if match.unit == "events" else count.cum_count()
    return days.filter(so_far.over("patient") >= match.least)
