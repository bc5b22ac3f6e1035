"""The steps of the attrition table, and the labels of the patients who pass them all."""

import datetime
from dataclasses import dataclass

import polars as pl

from phenotype_lib.cohort.spec import Outcome, Spec
from phenotype_lib.dataset import Dataset

# Dates as day numbers, to which a window's ends can be added.
INDEX, DEATH = pl.col("index_date").cast(pl.Int32), pl.col("death_date").cast(pl.Int32)
BIRTH = pl.col("birth_date").cast(pl.Int32)
START, END = pl.col("start").cast(pl.Int32), pl.col("end").cast(pl.Int32)


@dataclass(frozen=True)
class Step:
    text: str
    keeps: pl.Expr


def _day(date: datetime.date | None) -> pl.Expr:
    return pl.lit(date, pl.Date).cast(pl.Int32)


def with_observation(
    indexed: pl.DataFrame, periods: pl.DataFrame, data_end: datetime.date | None
) -> pl.DataFrame:
    """Add the `start` and `end` of the observation period around each index date.

    They are null for a patient with no period, and enclose nothing where the index falls
    outside all of the patient's periods. A period that lasts until the data ends is taken to go on.
    """
    index = pl.col("index_date")
    around = (
        indexed.select("patient", "index_date")
        .join(periods, on="patient")
        .filter(
            index >= pl.col("start"), pl.col("end") >= pl.min_horizontal(index, pl.lit(data_end))
        )
        .group_by("patient")
        .agg(pl.col("start", "end").max())
    )
    has_periods = pl.col("patient").is_in(periods["patient"].implode())
    outside = pl.when(has_periods).then("index_date")
    return indexed.join(around, on="patient", how="left", maintain_order="left").with_columns(
        pl.col("start", "end").fill_null(outside)
    )


class Selection:
    """Works on one row per patient: the attributes, the facts and the observation period."""

    def __init__(
        self, spec: Spec, dataset: Dataset, as_of: datetime.date | None, *, labelled: bool
    ) -> None:
        self.spec, self.as_of = spec, as_of
        self.outcome = spec.outcome if labelled else None
        self.data_end = _day(dataset.data_end)
        self.observed_from = pl.coalesce(START, _day(dataset.data_start))
        self.observed_until = pl.min_horizontal(END, DEATH, self.data_end)
        self.steps = self._entry() + self._criteria() + self._follow_up() + self._still_open()

    @property
    def left_at(self) -> pl.Expr:
        """The number of the first step that a patient fails; null for a member."""
        failures = [pl.when(~step.keeps).then(number) for number, step in enumerate(self.steps)]
        return pl.coalesce(*failures, pl.lit(None, pl.Int32))

    def _entry(self) -> list[Step]:
        spec, steps = self.spec, []
        if self.as_of:
            begun = (_day(self.as_of) >= pl.coalesce(INDEX, BIRTH)).fill_null(True)
            steps.append(Step(f"in the data by {self.as_of}", pl.col("seen") & begun))
        if spec.index and spec.index.date:
            alive = ((BIRTH <= INDEX) & (DEATH >= INDEX)).fill_null(True)
            steps.append(Step("alive on the index date", alive))
        if days := spec.prior_observation:
            enough = INDEX - self.observed_from >= days
            steps.append(Step(f"observed for {days} days before the index", enough))
        return steps

    def _criteria(self) -> list[Step]:
        return [
            Step(criterion.text, pl.col("failed") != number)
            for number, criterion in enumerate(self.spec.criteria)
        ]

    def _follow_up(self) -> list[Step]:
        steps, outcome = [], self.spec.outcome
        if outcome and outcome.days and outcome.kind != "table" and outcome.prior == "exclude":
            died = (INDEX + (outcome.days[0] or 0) > DEATH).fill_null(False)
            before = died if outcome.kind == "death" else pl.col("before")
            steps.append(Step("no outcome before its window", ~before))
        # Nobody knows yet how long a patient who is scored today will be followed.
        if (days := self.spec.required_follow_up) and not self.as_of:
            enough = self.observed_until - INDEX >= days
            if outcome and outcome.kind == "death":  # or no death would remain
                enough |= self._died_in_window(outcome) & (INDEX + days <= self.data_end)
            steps.append(Step(f"observed for {days} days after the index", enough))
        return steps

    def _still_open(self) -> list[Step]:
        if not self.as_of:
            return []
        today, outcome = _day(self.as_of), self.spec.outcome
        steps = [Step(f"alive on {self.as_of}", (today < DEATH).fill_null(True))]
        if outcome and outcome.days and (last := outcome.days[1]) is not None:
            steps.append(Step(f"outcome window open on {self.as_of}", INDEX + last >= today))
        return steps

    @property
    def label(self) -> pl.Expr:
        outcome = self.outcome
        if outcome is None:
            return pl.lit(None, pl.Int8)
        if outcome.days is None or outcome.kind == "table":
            return pl.col("listed_label")
        happened = self._died_in_window(outcome) if outcome.kind == "death" else pl.col("during")
        if outcome.follow_up == "ignore":
            return happened.cast(pl.Int8)
        last = INDEX + outcome.days[1]
        known = last <= self.data_end
        if outcome.follow_up == "observed":
            followed = last <= self.observed_until
            # A death ends the observation, and is the very thing to be observed.
            known &= (followed | happened) if outcome.kind == "death" else followed
        return pl.when(known).then(happened).cast(pl.Int8)

    @property
    def tallies(self) -> dict[str, pl.Expr]:
        """What the attrition table says of the members' outcomes."""
        if (outcome := self.outcome) is None:
            return {}
        label = pl.col("label")
        flags = {
            "labelled_patients": label.is_not_null(),
            "unlabelled_patients": label.is_null(),
            "positive_patients": label == 1,
        }
        if outcome.days:
            died = self._died_in_window(outcome)
            last = self.data_end
            if outcome.days[1] is not None:
                last = pl.min_horizontal(INDEX + outcome.days[1], last)
            flags["died_in_window_patients"] = died
            flags["left_in_window_patients"] = (last > END) & ~died
        return {key: flag.sum() for key, flag in flags.items()}

    @staticmethod
    def _died_in_window(outcome: Outcome) -> pl.Expr:
        first, last = outcome.days or (None, None)
        died = (first or 0) <= DEATH - INDEX
        return (died if last is None else died & (last >= DEATH - INDEX)).fill_null(False)
