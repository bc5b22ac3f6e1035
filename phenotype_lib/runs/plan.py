"""Checks a pipeline before its first step changes anything, and fixes the versions it applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset
from phenotype_lib.library import Entry
from phenotype_lib.library.entries import parse_reference
from phenotype_lib.models.lookup import find, find_concepts
from phenotype_lib.models.model import Model
from phenotype_lib.runs.spec import Pipeline
from phenotype_lib.runs.timetable import list_schedules
from phenotype_lib.scoring.freshness import RECENT_DAYS
from phenotype_lib.scoring.scheduled_output import output_folder, require_unscheduled
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    versions: list[str]
    """`NAME@V` of the model or, where the pipeline has none, of each concept."""
    dataset: str | None
    cohort: str | None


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
    if not (own and pipeline.out and pipeline.out.resolve() == output_folder(own[0].pipeline)):
        return Request(day)
    today = today_in(own[0].timezone)
    if day not in (None, today):
        raise PhenoloopError(
            f"{pipeline.file.name} is scheduled, so {pipeline.out} holds today's scores. "
            f"To score as of {day}, name another folder with --out."
        )
    note = "The pipeline is scheduled, so this run does what a scheduled one would do today."
    return Request(today, if_dated=not day, versions=own[0].versions, notes=[note])


def require_own_folder(workspace: Workspace, pipeline: Pipeline) -> None:
    if pipeline.out:
        require_unscheduled(workspace, pipeline.out, but_for=str(pipeline.file))
    if pipeline.generate:
        require_unscheduled(workspace, pipeline.generate.out, but_for=str(pipeline.file))


def empty_cohort_notes(pipeline: Pipeline, dataset: Dataset, day: date | None) -> list[str]:
    """Nobody may be at risk tonight. But on a day that the data misses, nobody can be found."""
    first, last = dataset.data_start, dataset.data_end
    covered = not (day and first and last) or first <= day <= last + timedelta(RECENT_DAYS)
    if not covered and "recent" not in map(str.casefold, pipeline.allow_missing):
        raise PhenoloopError(
            f"Nobody is in the cohort as of {day}, and the data runs from {first} to {last}. "
            "Nothing was scored. Load newer data, choose another day or, to write empty files, "
            "add allow_missing: [recent]."
        )
    return ["Nobody is in the cohort, so the files of scores have no rows."]


def plan(workspace: Workspace, pipeline: Pipeline, pinned: Sequence[str] | None = None) -> Plan:
    """`pinned` are the versions of an earlier plan, which stand even if newer ones are approved."""
    spec = read_spec(workspace, pipeline.cohort) if pipeline.cohort else None
    loaded = dict.fromkeys(load.name for load in pipeline.loads)
    if spec and loaded and spec.dataset not in loaded:
        raise PhenoloopError(
            f"{pipeline.file.name} loads {', '.join(map(repr, loaded))}, but its cohort reads the "
            f"dataset {spec.dataset!r}, so it would never see the new data. Make the names agree."
        )
    if step := pipeline.generate:
        _require_definitions(workspace, pipeline)
        if loaded and step.dataset not in loaded:
            raise PhenoloopError(
                f"{pipeline.file.name} loads {', '.join(map(repr, loaded))}, but generates cohorts "
                f"from the dataset {step.dataset!r}. Make the names agree."
            )
    named: Sequence[str] = [pipeline.model] if pipeline.model else pipeline.concepts
    if pinned is not None:
        _require_same(pipeline, named, pinned)
        named = list(pinned)
    entries: Sequence[Entry] = []
    if spec and pipeline.model:
        entries = [find(workspace, named[0])]
        Model.of(entries[0]).setting.require_same(entries[0].ref, spec)
    elif pipeline.out:
        entries = find_concepts(workspace, named)
    versions = [entry.ref for entry in entries]
    return Plan(versions, spec.dataset, spec.name) if spec else Plan(versions, None, None)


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


def _require_same(pipeline: Pipeline, named: Sequence[str], pinned: Sequence[str]) -> None:
    fixed = dict(map(parse_reference, pinned))
    wanted = dict(map(parse_reference, named)) or fixed
    if (
        bool(pipeline.out) != bool(pinned)
        or wanted.keys() != fixed.keys()
        or any(version not in (None, fixed[name]) for name, version in wanted.items())
    ):
        raise PhenoloopError(
            f"The schedule applies {', '.join(pinned) or 'nothing'}, and {pipeline.file.name} "
            "now asks for something else. Run `phenoloop schedule` on it again."
        )
