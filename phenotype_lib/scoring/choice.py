"""What is applied, and to whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.cohort import Cohort, open_cohort, scoring_cohort
from phenotype_lib.cohort.building import Day
from phenotype_lib.core.codes import require_one_case
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.records import Number
from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.library import Entry, get_draft
from phenotype_lib.library.provenance import Baseline
from phenotype_lib.models.coverage_checks import require_in_window, systems_in
from phenotype_lib.models.lookup import find, find_concepts, with_pins
from phenotype_lib.models.model import Input, Model
from phenotype_lib.models.prediction_task import mismatch
from phenotype_lib.models.training_data import require_no_day_counts
from phenotype_lib.workspace import Workspace


class ModelUsed(TypedDict):
    name: str
    version: Number | None
    ref: str
    hash: str
    kind: str
    outcome: str
    calibrated: bool
    intercept: float
    horizon: NotRequired[Number]
    """For a time to event: the day by which `probability` is the risk."""


@dataclass(frozen=True)
class ScoringChoice:
    """Concepts and rules alone."""

    entries: Sequence[Entry]
    inputs: Sequence[Input]
    pinned: Sequence[Entry]
    """The entries, and the versions that they pin."""

    @property
    def is_draft(self) -> bool:
        return any(entry.version is None for entry in self.entries)

    @property
    def warnings(self) -> list[str]:
        """They leave the workspace, so they quote nobody's text."""
        ended = [entry.ref for entry in self.pinned if entry.deprecation]
        return [f"{ref} is deprecated. `phenoloop library show {ref}` says why." for ref in ended]


@dataclass(frozen=True)
class ModelChoice(ScoringChoice):
    model: Model

    @property
    def entry(self) -> Entry:
        return self.entries[0]

    @property
    def baseline(self) -> Baseline:
        return self.entry.provenance.baseline

    @property
    def used(self) -> ModelUsed:
        entry, model = self.entry, self.model
        used = ModelUsed(
            name=entry.name,
            version=entry.version,
            ref=entry.ref,
            hash=entry.hash,
            kind=model.kind,
            outcome=model.outcome,
            calibrated=model.calibrated,
            intercept=model.intercept,
        )
        if model.survival:
            used["horizon"] = model.survival.horizon
        return used


def choose_model(workspace: Workspace, ref: str, *, draft: bool) -> ModelChoice:
    entry = find(workspace, ref, draft=draft)
    model = Model.of(entry)
    return ModelChoice([entry], model.inputs, with_pins(workspace, [entry]), model)


def choose_concepts(
    workspace: Workspace, cohort: Cohort, refs: Sequence[str], *, draft: bool
) -> ScoringChoice:
    entries = find_concepts(workspace, refs, draft=draft)
    inputs = list(map(Input.pinning, entries))
    require_in_window(cohort.spec, inputs)
    return ScoringChoice(entries, inputs, with_pins(workspace, entries))


def choose_for(
    workspace: Workspace, cohort: Cohort, ref: str | None, *, draft: bool
) -> ModelChoice:
    """A model that was made for the cohort's question; by default the one named after it."""
    try:
        choice = choose_model(workspace, ref or cohort.name, draft=draft)
    except NotFoundError as error:
        if ref:
            raise
        if get_draft(workspace, cohort.name):
            raise NotFoundError(f"{error} To try it first, add --draft.") from None
        raise NotFoundError(
            f"No model in use is named after the cohort {cohort.name!r}. Make one with "
            "`phenoloop fit`, name another with --model, or apply concepts alone with --no-model."
        ) from None
    model, ref = choice.model, choice.entry.ref
    model.setting.require_same(ref, cohort.spec)
    if cohort.outcome_kind and cohort.outcome_kind != model.outcome:
        raise mismatch(ref, cohort.spec, "outcome", model.outcome, cohort.outcome_kind)
    return choice


def choose(
    workspace: Workspace,
    cohort: Cohort,
    model: str | None,
    concepts: Sequence[str] | None,
    *,
    draft: bool = False,
) -> ScoringChoice:
    if concepts is None:
        return choose_for(workspace, cohort, model, draft=draft)
    if model:
        raise PhenoloopError("A model brings its own concepts. Name a model or concepts.")
    return choose_concepts(workspace, cohort, concepts, draft=draft)


def built(workspace: Workspace, cohort: str | Cohort) -> Cohort:
    return open_cohort(workspace, cohort) if isinstance(cohort, str) else cohort


def require_readable(choice: ScoringChoice, dataset: Dataset) -> None:
    listed = (system for each in choice.inputs for system in each.systems)
    present = systems_in(dataset.systems())
    require_one_case([*listed, *present], "the definitions and the dataset")
    if isinstance(choice, ModelChoice) and not dataset.dated:
        require_no_day_counts(choice.entry, choice.model)


def population(
    workspace: Workspace, cohort: Cohort, *, as_of: Day, dataset: str | None, executor: Executor
) -> Cohort:
    """The cohort as built, or what its rules select on another day or dataset."""
    if as_of or dataset not in (None, cohort.dataset.name):
        as_of = as_of or cohort.as_of
        return scoring_cohort(workspace, cohort, as_of=as_of, dataset=dataset, executor=executor)
    today = open_dataset(workspace, cohort.dataset.name)
    if today.artefact.hash != cohort.dataset.artefact.hash:
        raise PhenoloopError(
            f"The dataset {cohort.dataset.name!r} has changed since the cohort {cohort.name!r} was "
            "built. Run `phenoloop build` again, or score the new data with --as-of."
        )
    return cohort.through(today.drug_maps)
