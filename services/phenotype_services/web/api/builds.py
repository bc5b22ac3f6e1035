"""Building the library's cohorts."""

from typing import Annotated

from fastapi import Path, Query, Request
from pydantic import Field
from typing_extensions import TypedDict

from phenotype_lib.authoring import builds
from phenotype_lib.authoring.builds import Build
from phenotype_services.web.access import Curator, Space
from phenotype_services.web.fields import PREFIX, Body, Name
from phenotype_services.web.small_cell_suppression import callers_reader, gated_router

router = gated_router(f"{PREFIX}/builds", "Cohorts")

BuildId = Annotated[str, Path(pattern=r"^\w{1,40}$", description="The build's `id`.")]


class Building(Body):
    ref: Annotated[Name, Field(max_length=250)]
    """An approved cohort of the library, as NAME or NAME@V."""
    dataset: Name
    """Its latest revision is read."""
    cohort: Name | None = None
    """The built cohort's name. Default: the definition's."""


class BuildList(TypedDict):
    builds: list[Build]
    """The last 50, the newest first."""


@router.post("", status_code=202)
def start_build(request: Request, caller: Curator, asked: Building) -> Build:
    """Build an approved cohort on a dataset. It answers at once; ask how far it has come."""
    return request.app.state.builder.start(**asked.model_dump(), user=caller.name)


@router.get("")
def list_builds(
    workspace: Space,
    _caller: Curator,
    ref: Annotated[str | None, Query(description="Only those of this library name.")] = None,
) -> BuildList:
    """The builds that were asked for here. Those of `phenoloop build` are not among them."""
    return {"builds": callers_reader().without_rare_codes(builds.list_builds(workspace, ref))}


@router.get("/{build}")
def show_build(workspace: Space, _caller: Curator, build: BuildId) -> Build:
    """How far it has come. Once it is `completed`, `GET cohorts/NAME` has its counts."""
    return callers_reader().without_rare_codes(builds.get_build(workspace, build))


@router.delete("/{build}")
def cancel_build(workspace: Space, caller: Curator, build: BuildId) -> Build:
    """Stop a build of yours or, as an admin, anyone's. An earlier build of the cohort stays."""
    return builds.cancel_build(workspace, build, user=caller.name, anyones=caller.role == "admin")
