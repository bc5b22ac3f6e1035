"""Checks a pipeline before its first step changes anything, and fixes the versions it applies."""

from collections.abc import Sequence
from dataclasses import dataclass

from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.library import Entry
from phenotype_lib.library.entries import parse_reference
from phenotype_lib.models.lookup import find, find_concepts
from phenotype_lib.models.model import Model
from phenotype_lib.models.setting import require_same_setting
from phenotype_lib.runs.spec import Pipeline
from phenotype_lib.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    versions: list[str]
    """`NAME@V` of the model or, where the pipeline has none, of each concept."""
    dataset: str | None


def plan(workspace: Workspace, pipeline: Pipeline, pinned: Sequence[str] | None = None) -> Plan:
    """`pinned` are the versions of an earlier plan, which stand even if newer ones are approved."""
    spec = read_spec(workspace, pipeline.cohort) if pipeline.cohort else None
    loaded = dict.fromkeys(load.name for load in pipeline.loads)
    if spec and loaded and spec.dataset not in loaded:
        raise PhenoloopError(
            f"{pipeline.file.name} loads {', '.join(map(repr, loaded))}, but its cohort reads the "
            f"dataset {spec.dataset!r}, so it would never see the new data. Make the names agree."
        )
    named = [pipeline.model] if pipeline.model else pipeline.concepts
    if pinned is not None:
        _require_same(pipeline, named, pinned)
        named = list(pinned)
    entries: Sequence[Entry] = []
    if spec and pipeline.model:
        entries = [find(workspace, named[0])]
        require_same_setting(Model.of(entries[0]), entries[0].ref, spec)
    elif pipeline.out:
        entries = find_concepts(workspace, named)
    return Plan([entry.ref for entry in entries], spec.dataset if spec else None)


def require_files(pipeline: Pipeline) -> None:
    for load in pipeline.loads:
        if load.path and not load.path.exists():
            raise PhenoloopError(f"{pipeline.file.name}: cannot find {load.path}. Check the path.")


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
