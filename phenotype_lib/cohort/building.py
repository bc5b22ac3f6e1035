"""Builds a cohort, or finds that an earlier build still stands."""

import datetime
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from phenotype_lib.cohort import checks
from phenotype_lib.cohort.catalogue import as_asked, as_built, cohort_of, open_cohort
from phenotype_lib.cohort.cohort import KIND, METHOD, SCORING_KIND, Cohort, CohortManifest
from phenotype_lib.cohort.drugs import unmapped_drugs
from phenotype_lib.cohort.export import export_cohort
from phenotype_lib.cohort.external_labels import ExternalLabels, read_external_labels
from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.cohort.report import CohortReport, attrition, outcome_counts, outcome_kind
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.cohort.shard import ShardBuild
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.passes import Job, Pass, alone
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.engine.columns import MatrixColumns
from phenotype_lib.engine.needs import Needs, criteria_of
from phenotype_lib.tables import parse_day
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, artefacts, locks

WAIT_SECONDS = 3600
INDEX_DATES = "index_dates.parquet"
Day = datetime.date | str | None


def build(
    workspace: Workspace,
    spec_path: str | os.PathLike[str],
    *,
    as_of: Day = None,
    out: str | os.PathLike[str] | None = None,
    matrix: bool = True,
    executor: Executor = SERIAL,
    user: str | None = None,
) -> Cohort:
    """Build the cohort of a YAML file, and write its tables to `out` if that is given.

    With `as_of`, it is the unlabelled cohort to score on that day, and is stored beside the
    labelled one. Without `matrix`, only its members are found.
    """
    spec = read_spec(workspace, spec_path)
    cohort = alone(building(workspace, spec, as_of=as_of, matrix=matrix or bool(out)), executor)
    if out:
        export_cohort(workspace, cohort, out, user=user)
    return cohort


def building(
    workspace: Workspace, spec: CohortDefinition, *, as_of: Day, matrix: bool
) -> Job[Cohort]:
    day = parse_day(as_of, "--as-of") if as_of else None
    dataset = open_dataset(workspace, spec.dataset)
    checks.require_dates(spec, dataset, as_of=bool(day))
    listed = read_external_labels(spec, labelled=not day)
    return (yield from _Build(workspace, spec, dataset, listed, day, not day, matrix).job())


def scoring_cohort(
    workspace: Workspace,
    cohort: str | Cohort,
    *,
    as_of: Day = None,
    dataset: str | None = None,
    executor: Executor = SERIAL,
) -> Cohort:
    """The patients that a built cohort's rules select on the latest data, without labels.

    `as_of` hides later events, and leaves out the dead and those whose outcome window has closed.
    `dataset` runs the rules on another dataset.
    """
    built = open_cohort(workspace, cohort) if isinstance(cohort, str) else cohort
    spec, data = built.spec, open_dataset(workspace, dataset or built.spec.dataset)
    day = parse_day(as_of, "--as-of") if as_of else None
    checks.require_dates(spec, data, as_of=bool(day))
    listed = ExternalLabels()
    if spec.index and spec.index.table:
        listed = ExternalLabels(
            built.store.scan(f"{built.artefact.folders[0]}/{INDEX_DATES}").collect()
        )
    job = _Build(workspace, spec, data, listed, day, labelled=False, matrix=False).job()
    return alone(job, executor)


def report_of(
    selection: Selection, dataset: Dataset, totals: Counter[str], listed: ExternalLabels
) -> CohortReport:
    """`totals` is the sum of the shards' tallies."""
    spec, kind, outcome = selection.spec, outcome_kind(selection, listed), selection.outcome
    report = CohortReport(
        name=spec.name,
        dataset=dataset.name,
        as_of=selection.as_of.isoformat() if selection.as_of else None,
        attrition=attrition(selection, dataset, totals),
        outcome_kind=kind,
        outcome=outcome_counts(outcome, kind, totals) if outcome and kind else None,
        unknown_patients=totals["unknown"],
        unmatched=checks.unmatched(spec, dataset.codings.listable),
    )
    if odd := {key: n for key, _ in criteria_of(spec) if (n := totals[f"incomparable {key}"])}:
        report["incomparable_events"] = odd
    return report


@dataclass
class _Build:
    workspace: Workspace
    spec: CohortDefinition
    dataset: Dataset
    listed: ExternalLabels
    as_of: datetime.date | None
    labelled: bool
    matrix: bool

    def __post_init__(self) -> None:
        self.dataset = as_asked(self.dataset, self.spec)
        self.listed = self.listed.edited(self.dataset)

    def job(self) -> Job[Cohort]:
        spec, dataset = self.spec, self.dataset
        kind = KIND if self.labelled else SCORING_KIND
        name = spec.name if dataset.name == spec.dataset else f"{spec.name}\ton\t{dataset.name}"
        busy = f"Another command is still building the cohort {spec.name!r}. Wait for it."
        lock = locks.hold(self.workspace, f"{kind} {name}", busy=busy, wait=WAIT_SECONDS)
        with lock, artefacts.staging(self.workspace, KIND) as folder:
            latest = artefacts.latest(self.workspace, kind, name)
            earlier = cohort_of(self.workspace, latest) if latest else None
            if earlier and self._is_done_by(earlier):
                return earlier
            manifest = yield from self._make(folder)
            made = artefacts.commit(
                self.workspace,
                kind,
                name,
                hash=self.hash,
                folders=[folder],
                manifest=dict(manifest),
                inputs=[dataset.artefact.id],
                replaces=latest,
            )
        return Cohort(made, spec, as_built(dataset, made, spec), self.workspace.store)

    @cached_property
    def hash(self) -> str:
        release = load_vocabulary(self.workspace).release
        meaning = [METHOD, self.spec.to_json(), self.listed.hashes]
        return content_hash([meaning, self.dataset.artefact.hash, release, str(self.as_of)])

    def _is_done_by(self, earlier: Cohort) -> bool:
        return (
            earlier.artefact.hash == self.hash
            and earlier.dataset.artefact.id == self.dataset.artefact.id
            and earlier.has_matrix >= self.matrix
        )

    def _make(self, folder: str) -> Job[CohortManifest]:
        spec, dataset = self.spec, self.dataset
        vocabulary = load_vocabulary(self.workspace, dataset)
        checks.require_countable(spec, dataset, vocabulary)
        needs = Needs.of_cohorts([spec], dataset.code_names())
        selection = Selection(spec, dataset, self.as_of, labelled=self.labelled)
        columns = MatrixColumns(dataset.codings) if self.matrix else None
        step = ShardBuild(folder, dataset, needs, selection, columns)
        work = list(enumerate(self._listed_by_shard()))
        tallies = yield Pass(dataset.artefact.id, step, work, "Building the cohort")
        totals = sum(map(Counter, tallies), Counter[str]())
        checks.require_attributes(spec, dataset, totals, labelled=self.labelled)
        checks.require_same_ids(dataset, self.listed, totals["unknown"])
        manifest: CohortManifest = {
            **report_of(selection, dataset, totals, self.listed),
            "unmapped": unmapped_drugs(spec.criteria.items(), dataset, vocabulary),
            "method": METHOD,
            "spec": spec.to_json(),
            "matrix": self.matrix,
            "sizes": [shard["members"] for shard in tallies],
        }
        if not self.as_of:
            checks.require_usable(manifest)
        if dataset.codings.steps.height:
            manifest["drug_map"] = f"{folder}/drugs.parquet"
            self.workspace.store.write_parquet(manifest["drug_map"], dataset.codings.steps)
        if self.listed.dates is not None:
            self.workspace.store.write_parquet(f"{folder}/{INDEX_DATES}", self.listed.dates)
        return manifest

    def _listed_by_shard(self) -> list[ExternalLabels]:
        shards = range(self.dataset.shards)

        def parts(file: pl.DataFrame | None) -> list[pl.DataFrame | None]:
            if file is None:
                return [None for _ in shards]
            marked = file.with_columns(shard=self.dataset.shard_of(file["patient_id"]))
            found = marked.partition_by("shard", as_dict=True, include_key=False)
            return [found.get((shard,), file.clear()) for shard in shards]

        return list(map(ExternalLabels, parts(self.listed.dates), parts(self.listed.labels)))
