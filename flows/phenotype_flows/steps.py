"""A Prefect flow for each step. Prefect stores their parameters, so these are paths and names."""

from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from phenotype_flows.executor import open_executor
from phenotype_lib.cohort import build, cohort_by_id
from phenotype_lib.cohort.report import CohortSummary
from phenotype_lib.core.errors import is_passing, private_errors
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.records import Number
from phenotype_lib.ingest import ingest
from phenotype_lib.ingest.report import LoadReport
from phenotype_lib.scoring import apply
from phenotype_lib.scoring.report import ApplyManifest
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.workspace import local_user

if TYPE_CHECKING:  # slow to import, and most runs need neither
    from phenotype_lib.generation.report import GenerateManifest
    from phenotype_lib.publishing.publisher import Publication

RETRY_SECONDS: list[float] = [2, 15]
Result = TypeVar("Result")


class Build(CohortSummary):
    artefact: Number
    """The id of this build."""


def attempt(name: str, workspace: str, work: Callable[[Workspace, Executor], Result]) -> Result:
    """Run `work` as a task, and again after a fault that may pass. A mistake fails at once."""

    @task(
        name=name,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=lambda _task, _run, state: is_passing(state.data),
        persist_result=False,
        cache_policy=NO_CACHE,
    )
    def run() -> Result:
        with private_errors():
            opened = Workspace(workspace)
            with open_executor(opened) as executor:
                return work(opened, executor)

    return run()


@flow(name="phenoloop-ingest", persist_result=False)
def ingest_flow(
    workspace: str,
    path: str | None,
    name: str,
    format: str | None = None,
    options: dict[str, Any] | None = None,
    user: str | None = None,
) -> LoadReport:
    """Load files into a dataset. Returns the quality report."""

    def work(opened: Workspace, executor: Executor) -> LoadReport:
        given = {"user": user} | (options or {})
        return ingest(opened, path, name=name, format=format, executor=executor, **given)

    return attempt("ingest", workspace, work)


@flow(name="phenoloop-build", persist_result=False)
def build_flow(workspace: str, cohort_file: str, as_of: date | None = None) -> Build:
    """Build a cohort and its matrix or, with `as_of`, find whom to score on that day."""

    def work(opened: Workspace, executor: Executor) -> Build:
        built = build(opened, cohort_file, as_of=as_of, matrix=not as_of, executor=executor)
        return Build(**built.summary(), artefact=built.artefact.id)

    return attempt("build", workspace, work)


@flow(name="phenoloop-generate", persist_result=False)
def generate_flow(
    workspace: str,
    definitions: list[str],
    dataset: str,
    out: str,
    partial: bool = False,
    user: str | None = None,
    pipeline: str | None = None,
) -> "GenerateManifest":
    """Write the members of many cohorts. Returns the manifest."""
    from phenotype_lib.generation import generate

    def work(opened: Workspace, executor: Executor) -> "GenerateManifest":
        return generate(
            opened,
            definitions,
            dataset=dataset,
            out=out,
            partial=partial,
            user=user,
            pipeline=pipeline,
            executor=executor,
        )

    return attempt("generate", workspace, work)


@flow(name="phenoloop-apply", persist_result=False)
def apply_flow(
    workspace: str,
    cohort: int | str,
    out: str,
    model: str | None = None,
    concepts: list[str] | None = None,
    allow_missing: list[str] | None = None,
    user: str | None = None,
) -> ApplyManifest:
    """Score a cohort, given by its name or the id of a build. Returns the manifest."""

    def work(opened: Workspace, executor: Executor) -> ApplyManifest:
        return apply(
            opened,
            cohort=cohort_by_id(opened, cohort) if isinstance(cohort, int) else cohort,
            out=out,
            model=model,
            concepts=concepts,
            allow_missing=allow_missing or (),
            user=user,
            executor=executor,
        )

    return attempt("apply", workspace, work)


@flow(name="phenoloop-publish", persist_result=False)
def publish_flow(workspace: str, folder: str, user: str | None = None) -> "Publication":
    """Write the library's site and bundle."""
    from phenotype_lib.publishing import publish

    user = user or local_user()
    return attempt("publish", workspace, lambda opened, _: publish(opened, folder, user=user))
