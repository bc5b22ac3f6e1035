"""The steps of the attrition table, and the labels of the patients who pass them all."""

import datetime

import polars as pl

from phenotype_lib.cohort import eligibility
from phenotype_lib.cohort.eligibility import DEATH, INDEX, Step, day_number
from phenotype_lib.criteria import CohortDefinition, Outcome
from phenotype_lib.criteria.wording import sentence
from phenotype_lib.dataset import Dataset

START, END, FIRST_EVENT = (pl.col(name).cast(pl.Int32) for name in ("start", "end", "first_event"))


def with_observation(
    indexed: pl.DataFrame, periods: pl.DataFrame, data_end: datetime.date | None
) -> pl.DataFrame:
    """Add the `start` and `end` of the observation period around each index date.

    They are null for a patient with no period, and enclose nothing where the index falls
    outside all of the patient's periods. A period that lasts until the data ends is taken to go on.
    """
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
        own_start = FIRST_EVENT
        if "data_start" in dataset.manifest["declared"]:  # earlier dates were recorded afterwards
            own_start = own_start.clip(day_number(dataset.data_start))
        self.observed_from = pl.coalesce(START, own_start, INDEX)
        self.observed_until = pl.min_horizontal(END, DEATH, self.data_end)
        still_open = eligibility.at_scoring(spec.outcome, as_of)
        self.steps = self._entry() + self._criteria() + self._follow_up() + still_open

    @property
    def left_at(self) -> pl.Expr:
        """The number of the first step that a patient fails; null for a member."""
        failures = [pl.when(~step.keeps).then(number) for number, step in enumerate(self.steps)]
        return pl.coalesce(*failures, pl.lit(None, pl.Int32))

    def _entry(self) -> list[Step]:
        steps = eligibility.at_entry(self.as_of, in_data=pl.col("seen"))
        if days := self.spec.prior_observation:
            enough = INDEX - self.observed_from >= days
            steps.append(Step(f"observed for {days} days before the index", enough))
        return steps

    def _criteria(self) -> list[Step]:
        return [
            Step(f"{key.partition('[')[0]}: {sentence(criterion)}", pl.col("failed") != number)
            for number, (key, criterion, _) in enumerate(self.spec.inclusions)
        ]

    def _follow_up(self) -> list[Step]:
        outcome = self.spec.outcome
        steps = eligibility.at_window(outcome, self.as_of)
        if outcome and outcome.match and outcome.prior == "exclude":
            steps.append(Step("no outcome before its window", ~pl.col("before")))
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
        if outcome.days is None or outcome.source == "table":
            return pl.col("listed_label")
        happened = self._died_in_window(outcome) if outcome.source == "death" else pl.col("during")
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
        flags = {"labelled": pl.col("label").is_not_null(), "positive": pl.col("label") == 1}
        if outcome.days:
            flags["died_in_window"] = self._died_in_window(outcome)
            flags["left_in_window"] = self._left(outcome)
        return {key: flag.sum() for key, flag in flags.items()}

    @staticmethod
    def _died_in_window(outcome: Outcome) -> pl.Expr:
        first, last = outcome.days or (None, None)
        died = (first or 0) <= DEATH - INDEX
        return (died if last is None else died & (last >= DEATH - INDEX)).fill_null(False)
