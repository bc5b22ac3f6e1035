"""The steps of the attrition table, and the labels of the patients who pass them all."""

import datetime
from collections.abc import Iterator

import polars as pl

from phenotype_lib.cohort import eligibility
from phenotype_lib.cohort.eligibility import DEATH, INDEX, Step, day_number
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.core.text import counted
from phenotype_lib.criteria import (
    CohortDefinition,
    Count,
    Criterion,
    Index,
    Observed,
    Outcome,
    has_window,
    within,
)
from phenotype_lib.criteria.trees import asked_for, is_plain
from phenotype_lib.criteria.wording import sentence
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine import age_at
from phenotype_lib.engine.episodes import repeats

START, END, FIRST_EVENT = (pl.col(name).cast(pl.Int32) for name in ("start", "end", "first_event"))
BEFORE, DURING = "before", "during"
"""Whether the outcome's rule holds before its window, and inside it."""


def with_observation(indexed: pl.DataFrame, records: ShardRecords) -> pl.DataFrame:
    """Add `has_periods`, and the `start` and `end` of the period around each index date.

    They are null for a patient with no period, and enclose nothing where the index falls
    outside all of the patient's periods. A period that lasts until the data ends is taken to go on.
    """
    if not records.dataset.has_observation:
        none = pl.lit(None, pl.Date)
        return indexed.with_columns(has_periods=False, start=none, end=none)
    periods, data_end = records.stated_periods, records.dataset.data_end
    stated = pl.col("patient").is_in(periods["patient"].implode()).fill_null(False)
    indexed = indexed.with_columns(has_periods=stated)
    index, member = pl.col("index_date"), ["patient", "index_date"]
    around = (
        indexed.select(member)
        .join(periods, on="patient")
        .filter(
            index >= pl.col("start"), pl.col("end") >= pl.min_horizontal(index, pl.lit(data_end))
        )
        .group_by(member)
        .agg(pl.col("start", "end").max())
    )
    outside = pl.when("has_periods").then("index_date")
    return indexed.join(around, on=member, how="left", maintain_order="left").with_columns(
        pl.col("start", "end").fill_null(outside)
    )


class Selection:
    """Works on a row for each candidate: its attributes, criteria and observation period."""

    def __init__(
        self,
        spec: CohortDefinition,
        dataset: Dataset,
        as_of: datetime.date | None,
        *,
        labelled: bool,
    ) -> None:
        self.spec, self.as_of = spec, as_of
        self.outcome = spec.outcome if labelled else None
        self.data_end = day_number(dataset.data_end)
        self.age = age_at(as_of or dataset.data_end)
        self.observed_from = pl.coalesce(START, FIRST_EVENT, INDEX)
        self.observed_until = pl.min_horizontal(END, DEATH, self.data_end)
        self.criteria = _criteria(spec)
        self.repeats = repeats(spec.index)
        self.is_plain = _is_plain(spec, dataset)
        """Whether the array kernel can find the members."""
        self.at_entry = self._entry()
        self.at_follow_up = self._follow_up() + eligibility.at_scoring(spec.outcome, as_of)

    def steps(self) -> Iterator[tuple[str, str, bool]]:
        """Those after the index, in order: each one's key among the tallies, its text, and
        whether it is shown even if it removes nothing."""
        index, exit = self.spec.index, self.spec.exit
        yield from ((step.text, step.text, step.always_shown) for step in self.at_entry)
        for key, criterion, _ in self.spec.inclusions:
            yield key, f"{key.partition('[')[0]}: {sentence(criterion)}", True
        if index and index.keep != "all":
            yield "keep", f"each patient's {index.keep} entry that meets these rules", True
        if exit:
            yield "exit", "observed on the index date", False
        if exit and exit.merge_gap is not None:
            gap = counted(exit.merge_gap, "day")
            near = f"are at most {gap} apart" if exit.merge_gap else "overlap"
            yield "merge", f"episodes that {near} are one", False
        elif self.repeats:
            yield "same day", "entries on the same day are one", False
        if exit and exit.within:
            yield "within", "has a day inside the cohort's dates", True
        yield from ((step.text, step.text, step.always_shown) for step in self.at_follow_up)

    def _entry(self) -> list[Step]:
        steps = eligibility.at_entry(self.as_of, in_data=pl.col("seen"))
        if _goes_by_periods(self.spec):
            steps = [step for step in steps if step not in eligibility.IN_LIFE]
        if days := self.spec.prior_observation:
            enough = INDEX - self.observed_from >= days
            steps.append(Step(f"observed for {days} days before the index", enough))
        return steps

    def _follow_up(self) -> list[Step]:
        outcome = self.spec.outcome
        steps = eligibility.at_window(outcome, self.as_of)
        if outcome and outcome.match and outcome.prior == "exclude":
            steps.append(Step("no outcome before its window", ~pl.col(BEFORE)))
        # Nobody knows yet how long a patient who is scored today will be followed.
        if (days := self.spec.required_follow_up) and not self.as_of:
            enough = self.observed_until - INDEX >= days
            if outcome and outcome.source == "death":  # or no death would remain
                enough |= self._died_in_window(outcome) & (INDEX + days <= self.data_end)
            steps.append(Step(f"observed for {days} days after the index", enough))
        return steps

    @property
    def label(self) -> pl.Expr:
        outcome = self.outcome
        if outcome is None:
            return pl.lit(None, pl.Int8)
        if outcome.horizon:
            return (pl.col("event") == 1).cast(pl.Int8)
        if outcome.days is None or outcome.source == "table":
            return pl.col("listed_label")
        happened = self._died_in_window(outcome) if outcome.source == "death" else pl.col(DURING)
        return pl.when(self._followed(outcome)).then(happened).cast(pl.Int8)

    def _followed(self, outcome: Outcome) -> pl.Expr:
        """It never depends on whether the outcome came first: that would keep only the cases."""
        if outcome.follow_up == "ignore" or outcome.days is None:
            return pl.lit(True)
        last = INDEX + outcome.days[1]
        followed = last <= self.data_end
        if outcome.follow_up != "data_end":
            followed &= ~self._left(outcome)
        if outcome.follow_up == "observed" and outcome.source != "death":
            followed &= (last <= DEATH).fill_null(True)
        return followed

    def _left(self, outcome: Outcome) -> pl.Expr:
        """Whether the stated period ends before the window, the data and the patient's life do."""
        last = INDEX + pl.lit(outcome.days and outcome.days[1], pl.Int32)
        return (pl.min_horizontal(last, self.data_end, DEATH) > END).fill_null(False)

    @property
    def tallies(self) -> dict[str, pl.Expr]:
        """What the attrition table says of the members' outcomes."""
        if (outcome := self.outcome) is None:
            return {}
        label = pl.col("label")
        flags = {"labelled": label.is_not_null(), "unlabelled": label.is_null()}
        flags |= {"positive": label == 1, "negative": label == 0}
        if outcome.days:
            flags["died_in_window"] = self._died_in_window(outcome)
            flags["left_in_window"] = self._left(outcome)
        tallies = {key: flag.sum() for key, flag in flags.items()}
        if self.repeats:
            who = pl.col("patient_id")
            tallies |= {f"{k} patients": who.filter(flag).n_unique() for k, flag in flags.items()}
        return tallies

    @staticmethod
    def _died_in_window(outcome: Outcome) -> pl.Expr:
        first, last = outcome.days or (None, None)
        died = (first or 0) <= DEATH - INDEX
        return (died if last is None else died & (last >= DEATH - INDEX)).fill_null(False)


def _criteria(spec: CohortDefinition) -> dict[str, Criterion]:
    criteria = {each.key: each.criterion for each in spec.inclusions}
    if (outcome := spec.outcome) and outcome.match and outcome.days:
        criteria[BEFORE] = within(outcome.match, (None, (outcome.days[0] or 0) - 1))
        criteria[DURING] = within(outcome.match, outcome.days)
    return criteria


def _is_plain(spec: CohortDefinition, dataset: Dataset) -> bool:
    """The kernel knows only an index's day, so it stands back where events have ends or visits."""
    index = spec.index
    if spec.exit or (index and index.keep != "all"):
        return False
    if index and (match := index.match):
        is_simple = isinstance(match, Count) and not has_window(match) and match.most is None
        if not is_simple or index.pick == "all" or index != Index(index.pick, match):
            return False
        if dataset.columns & {"end", "supply", "visit"}:
            return False
    return all(map(is_plain, spec.criteria.values()))


def _goes_by_periods(spec: CohortDefinition) -> bool:
    """Whether each entry must lie in an observation period by the definition's own words, as in
    all of ATLAS's. Unless there is an outcome to follow, births and deaths then add no step."""
    if spec.outcome or not (spec.index and spec.index.match):
        return False
    entries = asked_for(spec.index.match)
    return all(any(isinstance(each, Observed) for each in entry.having) for entry in entries)
