"""Checks a pipeline before its first step changes anything, and fixes the versions it applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.library.entries import parse_reference
from phenotype_lib.models.lookup import find, find_concepts
from phenotype_lib.models.model import Model
from phenotype_lib.runs.spec import CohortStep, Pipeline
from phenotype_lib.runs.timetable import list_schedules
from phenotype_lib.scoring.freshness import RECENT_DAYS
from phenotype_lib.scoring.scheduled_output import output_folders, require_unscheduled
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class PlannedStep:
    step: CohortStep
    spec: CohortDefinition
    versions: list[str]
    """`NAME@V` of the model or, where the step has none, of each concept."""


@dataclass(frozen=True)
class Request:
    """What a run is asked for, beyond its file."""

    day: date | None
    if_dated: bool = False
    """Undated data is scored whole, whatever the day."""
    versions: list[str] | None = None
    notes: Sequence[str] = ()


def today_in(timezone: str) -> date:
    return datetime.now(ZoneInfo(timezone)).date()


def by_hand(workspace: Workspace, pipeline: Pipeline, day: date | None) -> Request:
    """Whoever reads a schedule's folder expects today's scores by its versions, and gets those."""
    require_own_folder(workspace, pipeline)
    own = [each for each in list_schedules(workspace) if each.pipeline == str(pipeline.file)]
    scheduled = output_folders(str(pipeline.file)) if own else {}
    if not (out := next((out for out in pipeline.outs if out.resolve() in scheduled), None)):
        return Request(day)
    today = today_in(own[0].timezone)
    if day not in (None, today):
        raise PhenoloopError(
            f"{pipeline.file.name} is scheduled, so {out} holds today's scores. "
            f"To score as of {day}, name another folder with --out."
        )
    note = "The pipeline is scheduled, so this run does what a scheduled one would do today."
    return Request(today, if_dated=not day, versions=own[0].versions, notes=[note])


def require_own_folder(workspace: Workspace, pipeline: Pipeline) -> None:
    generated = [pipeline.generate.out] if pipeline.generate else []
    require_unscheduled(workspace, *pipeline.outs, *generated, but_for=str(pipeline.file))


def empty_cohort_notes(step: CohortStep, cohort: Cohort) -> list[str]:
    """Nobody may be at risk tonight. But on a day that the data misses, nobody can be found."""
    day, first, last = cohort.as_of, cohort.dataset.data_start, cohort.dataset.data_end
    covered = not (day and first and last) or first <= day <= last + timedelta(RECENT_DAYS)
    if not covered and "recent" not in map(str.casefold, step.allow_missing):
        raise PhenoloopError(
            f"Nobody is in the cohort as of {day}, and the data runs from {first} to {last}. "
            "Nothing was scored. Load newer data, choose another day or, to write empty files, "
            "add allow_missing: [recent]."
        )
    return ["Nobody is in the cohort, so the files of scores have no rows."]


def plan(
    workspace: Workspace, pipeline: Pipeline, pinned: Sequence[str] | None = None
) -> list[PlannedStep]:
    """`pinned` are the versions of an earlier plan, step after step. They stand even if newer
    ones are approved."""
    files = dict.fromkeys(step.cohort for step in pipeline.steps)
    specs = {file: read_spec(workspace, file) for file in files if file}
    _require_one_of_each_name(specs)
    for spec in specs.values():
        _require_loaded(pipeline, spec.dataset, f"its cohort {spec.name} reads")
    if pipeline.generate:
        _require_definitions(workspace, pipeline)
        _require_loaded(pipeline, pipeline.generate.dataset, "generates cohorts from")
    named = [step.named for step in pipeline.steps] if pinned is None else _dealt(pipeline, pinned)
    return [
        PlannedStep(step, specs[step.cohort], _versions(workspace, step, specs[step.cohort], refs))
        for step, refs in zip(pipeline.steps, named, strict=True)
        if step.cohort
    ]


def _versions(
    workspace: Workspace, step: CohortStep, spec: CohortDefinition, refs: Sequence[str]
) -> list[str]:
    if not step.model:
        return [entry.ref for entry in find_concepts(workspace, refs)] if step.out else []
    entry = find(workspace, refs[0])
    Model.of(entry).setting.require_same(entry.ref, spec)
    return [entry.ref]


def _require_loaded(pipeline: Pipeline, dataset: str, reader: str) -> None:
    loaded = dict.fromkeys(load.name for load in pipeline.loads)
    if loaded and dataset not in loaded:
        raise PhenoloopError(
            f"{pipeline.file.name} loads {', '.join(map(repr, loaded))}, but {reader} the "
            f"dataset {dataset!r}, so it would never see the new data. Make the names agree."
        )


def _require_one_of_each_name(specs: Mapping[Path, CohortDefinition]) -> None:
    first: dict[str, Path] = {}
    for file, spec in specs.items():
        if (other := first.setdefault(spec.name, file)).resolve() != file.resolve():
            raise PhenoloopError(f"{other} and {file} both build {spec.name!r}. Rename one.")


def require_files(pipeline: Pipeline) -> None:
    for load in pipeline.loads:
        if load.path and not load.path.exists():
            raise PhenoloopError(f"{pipeline.file.name}: cannot find {load.path}. Check the path.")


def _require_definitions(workspace: Workspace, pipeline: Pipeline) -> None:
    for given in pipeline.definitions:
        if not (path := Path(given)).is_absolute():
            find(workspace, given)
        elif not path.exists():
            raise PhenoloopError(
                f"{pipeline.file.name}: cannot find {path}. Check the path, or name a cohort of "
                "the library with its version, as NAME@V."
            )


def _dealt(pipeline: Pipeline, pinned: Sequence[str]) -> list[tuple[str, ...]]:
    """Each step's part of the pinned versions. Those that name nothing took all concepts, so they
    have equal shares of the rest."""
    steps, left = pipeline.steps, iter(pinned)
    sizes = [len(set(step.named)) for step in steps]
    unnamed = [n for n, step in enumerate(steps) if step.out and not step.named]
    share = max(len(pinned) - sum(sizes), 0) // max(len(unnamed), 1)
    parts = [tuple(islice(left, share if n in unnamed else size)) for n, size in enumerate(sizes)]
    if next(left, None) or not all(map(_asks_for, steps, parts)):
        raise PhenoloopError(
            f"The schedule applies {', '.join(dict.fromkeys(pinned)) or 'nothing'}, and "
            f"{pipeline.file.name} now asks for something else. Run `phenoloop schedule` on it "
            "again."
        )
    return parts


def _asks_for(step: CohortStep, pinned: Sequence[str]) -> bool:
    fixed = dict(map(parse_reference, pinned))
    wanted = dict(map(parse_reference, step.named)) or fixed
    return (
        bool(step.out) == bool(pinned)
        and wanted.keys() == fixed.keys()
        and all(version in (None, fixed[name]) for name, version in wanted.items())
    )
