"""What is applied, and to whom."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phenotype_lib.cohort import Cohort, open_cohort, scoring_cohort
from phenotype_lib.dataset import open_dataset
from phenotype_lib.errors import NotFoundError, PhenoloopError
from phenotype_lib.executor import Executor
from phenotype_lib.library import Entry
from phenotype_lib.models.lookup import deprecations, find, find_concepts
from phenotype_lib.models.model import Input, Model
from phenotype_lib.models.setting import require_same_setting
from phenotype_lib.workspace import Workspace

Day = datetime.date | str | None


@dataclass(frozen=True)
class Choice:
    """A model or, where `model` is None, concepts alone."""

    entries: Sequence[Entry]
    inputs: Sequence[Input]
    model: Model | None
    warnings: Sequence[str]

    @property
    def is_draft(self) -> bool:
        return any(entry.version is None for entry in self.entries)

    def model_json(self) -> dict[str, Any] | None:
        if self.model is None:
            return None
        [entry] = self.entries
        named = {key: getattr(entry, key) for key in ("name", "version", "ref", "hash")}
        return named | {key: getattr(self.model, key) for key in ("kind", "outcome", "calibrated")}


def choose_model(workspace: Workspace, ref: str, *, draft: bool) -> Choice:
    entry = find(workspace, ref, draft=draft)
    model = Model.of(entry)
    return Choice([entry], model.inputs, model, deprecations(workspace, entry))


def choose(
    workspace: Workspace,
    cohort: Cohort,
    *,
    model: str | None,
    concepts: Sequence[str] | None = None,
    draft: bool,
) -> Choice:
    if concepts is not None:
        if model:
            raise PhenoloopError("A model brings its own concepts. Name a model or concepts.")
        entries = find_concepts(workspace, concepts, draft=draft)
        warnings = [text for entry in entries for text in deprecations(workspace, entry)]
        return Choice(entries, list(map(Input.pinning, entries)), None, warnings)
    try:
        choice = choose_model(workspace, model or cohort.name, draft=draft)
    except NotFoundError as error:
        if model:
            raise
        raise NotFoundError(
            f"No approved model is named after the cohort. {error} `phenoloop fit` makes a model, "
            "--model names another, --draft tries a draft and --no-model writes features alone."
        ) from None
    require_same_setting(Model.of(choice.entries[0]), choice.entries[0].ref, cohort.spec)
    return choice


def built(workspace: Workspace, cohort: str | Cohort) -> Cohort:
    return open_cohort(workspace, cohort) if isinstance(cohort, str) else cohort


def population(
    workspace: Workspace, cohort: Cohort, *, as_of: Day, dataset: str | None, executor: Executor
) -> Cohort:
    """The cohort as built, or what its rules select on another day or dataset."""
    if as_of or dataset not in (None, cohort.dataset.name):
        return scoring_cohort(workspace, cohort, as_of=as_of, dataset=dataset, executor=executor)
    if open_dataset(workspace, cohort.dataset.name).artefact.hash != cohort.dataset.artefact.hash:
        raise PhenoloopError(
            f"The dataset {cohort.dataset.name!r} has changed since the cohort {cohort.name!r} was "
            "built. Run `phenoloop build` again, or score the new data with --as-of."
        )
    return cohort
