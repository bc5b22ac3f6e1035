"""Turns events into a model's inputs and scores. Fitting, `apply` and the API all read here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.cohort.records import require_answerable
from phenotype_lib.core.codes import system_of
from phenotype_lib.core.executor import Executor
from phenotype_lib.criteria import ALWAYS, Days, Events, Phenotype, counts_in, windows_in
from phenotype_lib.criteria.trees import is_plain
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import ranges
from phenotype_lib.engine.evaluator import needs_index
from phenotype_lib.engine.fields import incomparable_events
from phenotype_lib.engine.records import Records
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.tally import PRESENCE, Tally
from phenotype_lib.engine.timeline import Flags, Integers, Timeline
from phenotype_lib.models.c2y import Floats, sigmoid
from phenotype_lib.models.covariates import covariate_values
from phenotype_lib.models.cox import cumulative_incidence
from phenotype_lib.models.model import BINARY, CODE, CONCEPT, COVARIATE, INPUT_KINDS, Input, Model


@dataclass(frozen=True)
class ModelInputs:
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
    incomparable: Counter[str] = field(default_factory=Counter)
    """By rule: the values that were read and whose unit does not convert to the rule's."""

    def score(self, model: Model) -> Floats:
        """Summed input by input, so that a score never depends on who else is scored."""
        weights = {k: np.array([each.weight for each in model.of_kind(k)]) for k in INPUT_KINDS}
        score = np.full(self.members.height, model.intercept, np.float64)
        score += np.bincount(self.rows, weights[CODE][self.codes], self.members.height)
        for kind, values in ((CONCEPT, self.concepts), (COVARIATE, self.covariates)):
            for weight, column in zip(weights[kind], values.T, strict=True):
                score += weight * column
        return score

    def prediction(self, model: Model) -> Floats:
        """A probability, the risk by the horizon, or a numeric outcome's value."""
        score = self.score(model)
        if model.survival:
            death = self.score(model.of_death) if model.of_death else np.full_like(score, -np.inf)
            return cumulative_incidence(score, death, model.survival.periods)
        return sigmoid(score) if model.outcome == BINARY else score

    def having(self, model: Model, among: Flags) -> list[int]:
        """How many of some members have each of the model's concepts, and then each code."""
        concepts = np.count_nonzero(self.concepts[among], axis=0)
        codes = np.bincount(self.codes[among[self.rows]], minlength=len(model.of_kind(CODE)))
        return [*concepts.tolist(), *codes.tolist()]

    @classmethod
    def joined(cls, parts: Sequence["ModelInputs"]) -> "ModelInputs":
        starts = np.cumsum([0, *(part.members.height for part in parts[:-1])])
        return cls(
            members=pl.concat(part.members for part in parts),
            concepts=np.concatenate([part.concepts for part in parts]),
            rows=np.concatenate([p.rows + start for p, start in zip(parts, starts, strict=True)]),
            codes=np.concatenate([part.codes for part in parts]),
            covariates=np.concatenate([part.covariates for part in parts]),
            volume=np.sum([part.volume for part in parts], axis=0),
            incomparable=sum((part.incomparable for part in parts), Counter()),
        )


class FeatureExtractor:
    """Reads inputs from one shard's events at a time. It pickles.

    Codes, events and members are as `Evaluator` takes them.
    """

    def __init__(self, inputs: Sequence[Input], codes: pl.DataFrame, days: Days) -> None:
        phenotypes = {each.name: each.phenotype for each in inputs if each.phenotype}
        self.names, self.days, self._rules = list(phenotypes), days, phenotypes
        self.covariates = [each for each in inputs if each.kind == COVARIATE]
        listed = codes.filter(pl.col("code").is_in(list({c for e in inputs for c in e.codes})))
        self.ids: dict[str, list[int]] = {}
        """The codings that go by each code of the inputs."""
        for code, number in listed.select("code", "code_id").unique().sort("code_id").iter_rows():
            self.ids.setdefault(code, []).append(number)
        counts = (count for each in phenotypes.values() for count in counts_in(each))
        used = codes
        if not any(count.events.any_code for count in counts):
            used = codes.join(listed, on="code_id", how="semi")
        self.known = CodeIds(used)
        self._raw = [self.known.of(Events((each.name,))) for each in inputs if each.kind == CODE]
        by_day = {
            name: each
            for name, each in phenotypes.items()
            if needs_dates(each) or not is_plain(each)
        }
        by_total = {name: each for name, each in phenotypes.items() if name not in by_day}
        self.by_day, self._by_total = (
            Evaluator(each, self.known, days) for each in (by_day, by_total)
        )
        evaluated = (self.by_day.code_ids, self._by_total.code_ids, *self._raw)
        self.code_ids = sorted({number for ids in evaluated for number in ids})
        of_system: dict[str, set[int]] = {system: set() for system in systems_of(inputs)}
        for code, ids in self.ids.items():
            of_system[system_of(code)].update(ids)
        read = [sorted(ids.intersection(self.code_ids)) for ids in of_system.values()]
        self._systems = Tally(read, PRESENCE)
        self._from_matrix = False

    @classmethod
    def of(cls, inputs: Sequence[Input], cohort: Cohort) -> "FeatureExtractor":
        """One that `read_shard` lets use the cohort's matrix, if that tells its codings apart."""
        require_answerable(rules_of(inputs), cohort.dataset, cohort.spec.index)
        codings = cohort.dataset.codings
        extractor = cls(inputs, codings.names, cohort.spec.days)
        extractor._from_matrix = cohort.has_matrix and codings.are_columns(extractor.code_ids)
        return extractor

    def read(
        self, events: pl.LazyFrame | pl.DataFrame | Records, members: pl.DataFrame
    ) -> ModelInputs:
        if isinstance(events, Records):
            return self._inputs(members, Timeline.of(events.events, members, self.days), events)
        timeline = Timeline.of(events, members, self.days)
        return self._inputs(members, timeline, timeline)

    def recorded(self, cohort: Cohort, shard: int) -> pl.LazyFrame | Records:
        """What `read` takes."""
        if self.by_day.is_plain:
            return cohort.events(shard, self.code_ids)
        return cohort.records(shard, replace(self.by_day.needs, code_ids=self.code_ids))

    def read_shard(self, cohort: Cohort, shard: int) -> ModelInputs:
        """The count matrix is far smaller than the events, so they are read only for dates."""
        members = cohort.members(shard)
        if not self._from_matrix:
            return self.read(self.recorded(cohort, shard), members)
        totals = dated = _totals(cohort.counts(shard).collect())
        if not self.by_day.is_plain:
            return self._inputs(members, totals, cohort.records(shard, self.by_day.needs))
        if self.by_day.names:
            dated = Timeline.of(cohort.events(shard, self.by_day.code_ids), members, self.days)
        return self._inputs(members, totals, dated)

    def _inputs(
        self, members: pl.DataFrame, totals: Timeline, dated: Timeline | Records
    ) -> ModelInputs:
        flags = np.empty((len(self.names), members.height), np.bool_)
        for evaluator, timeline in ((self._by_total, totals), (self.by_day, dated)):
            places = list(map(self.names.index, evaluator.names))
            flags[places] = evaluator.holds(timeline, members).T
        covariates = covariate_values(members, self.covariates)
        volume = self._volume(totals, members)
        odd = Counter[str]()
        if isinstance(dated, Records):
            odd = incomparable_events(self._rules.items(), dated, self.known)
        return ModelInputs(members, flags.T, *self._present(totals), covariates, volume, odd)

    def _volume(self, timeline: Timeline, members: pl.DataFrame) -> Integers:
        counts = timeline.count
        events = [
            np.concatenate([counts[:0], *(counts[run] for run in timeline.runs_of(ids))]).sum()
            for ids in self._systems.code_sets
        ]
        patients = list(map(RowOwners.of(members).count, self._systems(timeline, members.height)))
        return np.array([patients, events], np.int64).T

    def _present(self, timeline: Timeline) -> tuple[Integers, Integers]:
        if not self._raw:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        pairs = [(each, number) for number, ids in enumerate(self._raw) for each in ids]
        ids, numbers = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        edges = np.searchsorted(ids, np.arange(ids.max(initial=0) + 3))
        has_any = np.flatnonzero((np.diff(edges) > 0).take(timeline.code, mode="clip"))
        code, row = timeline.code.take(has_any), timeline.row.take(has_any)
        place, event = ranges(edges.take(code), edges.take(code + 1))
        cells = row.take(event).astype(np.int64) * len(self._raw) + numbers.take(place)
        return np.divmod(np.unique(cells), len(self._raw))


def needs_dates(phenotype: Phenotype, *, undated: bool = False) -> bool:
    """Whether each code's total cannot decide it. In `undated` data, days are events."""
    hanging = (part for count in counts_in(phenotype) for part in count.events.having)
    return any(map(needs_index, hanging)) or any(
        days != ALWAYS or (count.unit == "days" and (count.least > 1 or count.most) and not undated)
        for count, days in windows_in(phenotype)
    )


def _totals(counts: pl.DataFrame) -> Timeline:
    row, code, count = (counts[name].to_numpy() for name in ("row", "code_id", "count"))
    return Timeline(row, code, np.broadcast_to(0, len(row)), count, dated=False, counted=True)


def rules_of(inputs: Sequence[Input]) -> list[tuple[str, Phenotype]]:
    return [(each.ref, each.phenotype) for each in inputs if each.phenotype]


def systems_of(inputs: Sequence[Input]) -> list[str]:
    return sorted({system for each in inputs for system in each.systems})


def read_cohort(cohort: Cohort, inputs: Sequence[Input], executor: Executor) -> ModelInputs:
    """In the order of `cohort.patients()`."""
    step = partial(FeatureExtractor.of(inputs, cohort).read_shard, cohort)
    return ModelInputs.joined(executor.map(step, cohort.shards, "Reading the model's inputs"))
