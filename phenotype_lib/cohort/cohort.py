"""A built cohort: its members, their counts and the way they were chosen."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NotRequired, cast

import numpy as np
import polars as pl

from phenotype_lib.cohort.drugs import Unmapped
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.follow_up import follow_up
from phenotype_lib.cohort.notes import OUTDATED, notes_on
from phenotype_lib.cohort.records import ShardRecords, require_answerable
from phenotype_lib.cohort.report import AttritionStep, CohortReport, CohortSummary
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.records import Counted, Countless, Number
from phenotype_lib.criteria import CohortDefinition, Criterion
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.drug_map import DrugMaps
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.columns import MatrixColumns
from phenotype_lib.engine.episodes import repeats
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.records import Records
from phenotype_lib.engine.timeline import Flags, Timeline
from phenotype_lib.workspace.artefacts import Artefact
from phenotype_lib.workspace.store import Store

if TYPE_CHECKING:
    from phenotype_lib.cohort.matrices import CountMatrix, DayMatrix

KIND, SCORING_KIND = "cohort", "scoring"
# Raise it when the same spec and data would give another cohort, so that no old one is reused.
METHOD = 2


class CohortManifest(CohortReport):
    method: NotRequired[Number]
    spec: Countless
    matrix: bool
    drug_map: NotRequired[str]
    """The path of the map through which its dataset's drugs were read."""
    sizes: list[Counted]
    """The members of each shard. A member is an episode."""


def part_path(folder: str, part: str, shard: int) -> str:
    return f"{folder}/{part}-{shard:05}.parquet"


@dataclass(frozen=True)
class Cohort:
    """It pickles, so a step can carry it. Every table and array has the rows of `patients()`."""

    artefact: Artefact
    spec: CohortDefinition
    dataset: Dataset
    store: Store

    @property
    def manifest(self) -> CohortManifest:
        return cast(CohortManifest, self.artefact.manifest)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def shards(self) -> range:
        return range(len(self.manifest["sizes"]))

    @property
    def size(self) -> int:
        return sum(self.manifest["sizes"])

    @property
    def patient_count(self) -> int:
        return self.attrition[-1]["patients"]

    @property
    def repeats(self) -> bool:
        """Whether a patient can have several members."""
        return repeats(self.spec.index)

    @property
    def key(self) -> list[str]:
        """The columns that tell members apart in what users read."""
        return ["patient_id", "index_date"] if self.repeats else ["patient_id"]

    @cached_property
    def as_of(self) -> datetime.date | None:
        text = self.manifest["as_of"]
        return datetime.date.fromisoformat(text) if text else None

    @property
    def outcome_kind(self) -> str | None:
        """`binary`, `numeric`, `time_to_event`, or None where the members have no labels."""
        return self.manifest["outcome_kind"]

    @property
    def attrition(self) -> list[AttritionStep]:
        return self.manifest["attrition"]

    @property
    def has_matrix(self) -> bool:
        return self.manifest["matrix"]

    @property
    def outdated(self) -> bool:
        """Whether an earlier version built it, by rules of observation that no longer hold."""
        return self.spec.index is not None and self.manifest.get("method", 1) < METHOD

    @property
    def unmapped(self) -> Unmapped:
        """A local code is a source's free text, so the summary leaves these out."""
        return self.manifest.get("unmapped", {})

    def summary(self) -> CohortSummary:
        """With exact counts."""
        manifest = self.manifest
        summary = CohortSummary(
            name=self.name,
            revision=self.artefact.revision,
            hash=self.artefact.hash,
            built_at=self.artefact.created_at,
            patients=self.patient_count,
            outdated=self.outdated,
            notes=[*notes_on(manifest), *([OUTDATED] if self.outdated else [])],
            unknown_patients=manifest["unknown_patients"],
            dataset=manifest["dataset"],
            as_of=manifest["as_of"],
            outcome_kind=self.outcome_kind,
            outcome=manifest["outcome"],
            attrition=self.attrition,
            unmatched=manifest["unmatched"],
        )
        if self.repeats:
            summary["episodes"] = self.size
        if "incomparable_events" in manifest:
            summary["incomparable_events"] = manifest["incomparable_events"]
        return summary

    def patients(self, *, follow_up: bool = False) -> pl.DataFrame:
        """`member`, `patient`, `patient_id`, `index_date`, `label`, `split`, `age` and `sex`,
        and `exit_date` if the definition has an exit. A patient's episodes lie together, in order.

        `member` numbers the rows. `patient` is the dataset's number, and null for a labelled
        patient that it lacks.

        A time to event adds `follow_up_days` and `event` (0 censored, 1 the outcome, 2 a competing
        death). `follow_up` works them out from the events for any other cohort that
        `has_follow_up`.
        """
        members = self.store.scan([self.path("members", shard) for shard in self.shards])
        table = members.collect().with_row_index("member")
        return table.hstack(self._follow_up()) if follow_up and "event" not in table else table

    @property
    def has_follow_up(self) -> bool:
        """Days of follow-up count from the index, so they cannot place an earlier outcome."""
        if not (self.outcome_kind and (outcome := self.spec.outcome)):
            return False
        opens = outcome.days[0] if outcome.days else None
        return bool(outcome.horizon or not (outcome.table or (opens or 0) < 0))

    def _follow_up(self) -> pl.DataFrame:
        if not (self.has_follow_up and (outcome := self.spec.outcome)):
            raise PhenoloopError(
                f"The cohort {self.name!r} has no follow-up. Give it an `outcome` with `days` "
                "from day 0 on, or labels with `type: time_to_event`, and build it without --as-of."
            )
        needs = Needs.of([outcome.match] if outcome.match else [], self.dataset.code_names())
        return pl.concat(
            follow_up(self.members(n), ShardRecords(self.dataset, [n], needs), outcome)
            for n in self.shards
        )

    def members(self, shard: int) -> pl.DataFrame:
        """One shard's rows of `patients()`."""
        first = sum(self.manifest["sizes"][:shard])
        return (
            self.store.scan(self.path("members", shard)).collect().with_row_index("member", first)
        )

    def events(self, shard: int, code_ids: list[int] | None = None) -> pl.LazyFrame:
        """The dataset's events up to the as-of date, of members and others alike."""
        events = ShardEvents(self.dataset, shard, self.as_of)
        return events.scan() if code_ids is None else events.with_codes(code_ids).lazy()

    def records(self, shard: int, needs: Needs) -> Records:
        """For criteria that are not plain."""
        return ShardRecords(self.dataset, [shard], needs, self.as_of).records

    def timeline(self, shard: int) -> Timeline:
        """The members' events in the feature window, by the matrix's columns."""
        return self.columns(Timeline.of(self.events(shard), self.members(shard), self.spec.days))

    @cached_property
    def columns(self) -> MatrixColumns:
        return MatrixColumns(self.dataset.codings)

    def counts(self, shard: int) -> pl.LazyFrame:
        """`code_id` (of a column), `row` (of the shard's members) and `count`."""
        if not self.has_matrix:
            raise PhenoloopError(
                f"The cohort {self.name!r} was built for scoring alone, and has no count matrix. "
                "Build it with `phenoloop build`."
            )
        return self.store.scan(self.path("counts", shard))

    def matrix(self) -> "CountMatrix":
        from phenotype_lib.cohort.matrices import count_matrix

        return count_matrix(self)

    def day_matrix(self) -> "DayMatrix | None":
        """None on undated data, where days and events are the same."""
        from phenotype_lib.cohort.matrices import day_matrix

        return day_matrix(self) if self.dataset.dated else None

    def holds(self, definitions: Mapping[str, Criterion], *, executor: Executor = SERIAL) -> Flags:
        """Patients × concepts or rules, inside the feature window."""
        require_answerable(definitions.items(), self.dataset, self.spec.index)
        step = partial(
            self._holds, Evaluator(definitions, self.dataset.code_names(), self.spec.days)
        )
        return np.concatenate(executor.map(step, self.shards, "Evaluating definitions"))

    def through(self, drug_maps: DrugMaps) -> "Cohort":
        """The same members, with their events read through other drug maps. If those say anything
        else of its drugs, it has no matrix."""
        if not (drug_maps or self.dataset.drug_maps):
            return self
        dataset = replace(self.dataset, drug_maps=drug_maps)
        if dataset.codings.steps.equals(self.dataset.codings.steps):
            return self
        unbuilt = replace(self.artefact, manifest=self.artefact.manifest | {"matrix": False})
        return replace(self, dataset=dataset, artefact=unbuilt)

    def path(self, part: str, shard: int) -> str:
        return part_path(self.artefact.folders[0], part, shard)

    def _holds(self, evaluator: Evaluator, shard: int) -> Flags:
        if not evaluator.is_plain:
            return evaluator.holds(self.records(shard, evaluator.needs), self.members(shard))
        return evaluator.holds(self.events(shard, evaluator.code_ids), self.members(shard))
