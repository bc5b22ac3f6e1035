"""Turns events into a model's inputs and scores. Fitting, `apply` and the API all read here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from phenotype_lib.codes import system_of
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.executor import Executor
from phenotype_lib.features import Days, Evaluator
from phenotype_lib.features.tally import Tally
from phenotype_lib.features.timeline import Flags, Integers, Timeline
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.covariates import covariate_values
from phenotype_lib.models.model import CODE, CONCEPT, COVARIATE, INPUT_KINDS, Input, Model


@dataclass(frozen=True)
class Reading:
    """Some patients' values of some inputs."""

    members: pl.DataFrame
    concepts: Flags
    """Members × concepts."""
    rows: Integers
    codes: Integers
    """With `rows`, the cells of members × code inputs in which the code is present."""
    covariates: Floats
    volume: Integers
    """Systems × (patients, events), of the inputs' codes inside the feature window."""

    def score(self, model: Model) -> Floats:
        """Summed input by input, so that a score never depends on who else is scored."""
        weights = {k: np.array([each.weight for each in model.of_kind(k)]) for k in INPUT_KINDS}
        score = np.bincount(self.rows, weights[CODE][self.codes], self.members.height)
        score = score + model.intercept
        for kind, values in ((CONCEPT, self.concepts), (COVARIATE, self.covariates)):
            for weight, column in zip(weights[kind], values.T, strict=True):
                score += weight * column
        return score

    @classmethod
    def joined(cls, parts: Sequence["Reading"]) -> "Reading":
        starts = np.cumsum([0, *(part.members.height for part in parts[:-1])])
        return cls(
            members=pl.concat(part.members for part in parts),
            concepts=np.concatenate([part.concepts for part in parts]),
            rows=np.concatenate([p.rows + start for p, start in zip(parts, starts, strict=True)]),
            codes=np.concatenate([part.codes for part in parts]),
            covariates=np.concatenate([part.covariates for part in parts]),
            volume=np.sum([part.volume for part in parts], axis=0),
        )


class Reader:
    """Reads inputs from one shard's events at a time. It pickles.

    `codes` has `code_id` and `code`; events and members are as `Evaluator` takes them.
    """

    def __init__(self, inputs: Sequence[Input], codes: pl.DataFrame, days: Days) -> None:
        phenotypes = {each.name: each.phenotype for each in inputs if each.phenotype}
        used = list({code for each in inputs for code in each.codes})
        used_codes = codes.filter(pl.col("code").is_in(used))
        self.evaluator = Evaluator(phenotypes, used_codes, days)
        self.covariates = [each for each in inputs if each.kind == COVARIATE]
        self.systems = systems_of(inputs)
        self.ids: dict[str, int] = dict(used_codes.select("code", "code_id").iter_rows())
        self.code_ids = sorted(self.ids.values())
        of_system: dict[str, list[int]] = {system: [] for system in self.systems}
        for code, number in self.ids.items():
            of_system[system_of(code)].append(number)
        self._volume = Tally(list(of_system.values()), "events")
        self._raw = [each.name for each in inputs if each.kind == CODE]

    def read(self, events: pl.LazyFrame | pl.DataFrame, members: pl.DataFrame) -> Reading:
        timeline = Timeline.of(events, members, self.evaluator.days)
        volume = self._volume(timeline, members.height)
        return Reading(
            members,
            self.evaluator.holds(timeline, members),
            *self._present(timeline),
            covariate_values(members, self.covariates),
            np.column_stack([np.count_nonzero(volume, axis=1), volume.sum(axis=1)]),
        )

    def read_shard(self, cohort: Cohort, shard: int) -> Reading:
        return self.read(cohort.events(shard, self.code_ids), cohort.members(shard))

    def _present(self, timeline: Timeline) -> tuple[Integers, Integers]:
        if not self._raw:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        column_of = np.full(max(self.code_ids, default=0) + 2, -1, np.int64)
        for column, code in enumerate(self._raw):
            if code in self.ids:
                column_of[self.ids[code]] = column
        column = column_of.take(timeline.code, mode="clip")
        cells = (timeline.row.astype(np.int64) * len(self._raw) + column)[column >= 0]
        return np.divmod(np.unique(cells), len(self._raw))


def systems_of(inputs: Sequence[Input]) -> list[str]:
    return sorted({system for each in inputs for system in each.systems})


def read_cohort(cohort: Cohort, inputs: Sequence[Input], executor: Executor) -> Reading:
    """In the order of `cohort.patients()`."""
    step = partial(Reader(inputs, cohort.dataset.codes(), cohort.spec.days).read_shard, cohort)
    return Reading.joined(executor.map(step, cohort.shards, "Reading the model's inputs"))
