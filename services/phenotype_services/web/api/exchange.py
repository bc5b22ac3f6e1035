"""Definitions in other tools' formats."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, Field

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.exporting import export
from phenotype_lib.interchange.importing import ImportReport, import_path
from phenotype_lib.interchange.writing import ExportedFile
from phenotype_lib.library import DraftConflictError
from phenotype_lib.workspace import Workspace
from phenotype_services.web.access import Curator, Space, Viewer
from phenotype_services.web.fields import MAX_UPLOAD, PREFIX, Body, Name, Overwriting, Ref
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(f"{PREFIX}/library", "Import and export")


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[^/\\\x00-\x1f]{1,60}\.[A-Za-z]{2,7}", name):
        raise ValueError(
            "The file's name must end in its format, such as .csv, .json or .yaml. Before that "
            "it may have up to 60 characters, and no folder"
        )
    return name


FileName = Annotated[str, AfterValidator(_file_name)]


class Importing(Overwriting):
    filename: FileName
    """Its ending tells the format, and its stem names a list that has no name of its own."""
    name: Name | None = None
    """For a file with one definition."""
    prefix: Annotated[str, Field(max_length=100)] = ""
    """Goes before every name."""
    system: Name | None = None
    """The code system of a list that does not state it."""
    children: bool = False
    """Read each code of such a list as a prefix."""
    source_codes: bool = False
    """ATLAS: add the codes that map to the set."""
    partial: bool = False
    """Go on without what cannot be resolved."""


class Exporting(Body):
    format: Literal["fhir", "atlas", "csv", "sql"]
    sql_schema: Literal["events", "omop"] = "events"
    cohort: Name | None = None
    """SQL: keep to this cohort's patients and feature window."""
    partial: bool = False
    """ATLAS: leave out codes that have no concept id."""


async def _file(request: Request) -> bytes:
    """Whatever its media type: FastAPI would parse a file that is sent as JSON."""
    return await request.body()


_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY = {"requestBody": {"required": True, "content": _FILE}}
FileContent = Annotated[bytes, Depends(_file)]


@contextmanager
def uploaded(workspace: Workspace, filename: str, content: bytes) -> Iterator[Path]:
    """A private file for the length of the block. Errors do not name its folder."""
    with workspace.scratch() as folder:
        (path := folder / filename).write_bytes(content)
        try:
            yield path
        except DraftConflictError:
            raise
        except PhenoloopError as error:
            raise type(error)(str(error).replace(f"{folder}/", "")) from None


@router.post(
    "",
    status_code=201,
    max_body_size=MAX_UPLOAD,
    openapi_extra=FILE_BODY,
)
def import_file(
    workspace: Space,
    caller: Curator,
    options: Annotated[Importing, Query()],
    content: FileContent,
) -> ImportReport:
    """Import a concepts file, rules, a FHIR ValueSet, an ATLAS set or a code list as drafts."""
    if options.filename == "bundle.json":
        raise PhenoloopError(
            "A published library brings approved versions, so only `phenoloop library import` "
            "takes one."
        )
    with uploaded(workspace, options.filename, content) as path:
        chosen = options.model_dump(exclude={"filename"})
        return import_path(workspace, path, user=caller.name, **chosen).to_json()


@router.get("/{ref:name}/export")
def export_entry(
    workspace: Space, caller: Viewer, ref: Ref, options: Annotated[Exporting, Query()]
) -> ExportedFile:
    """The `text` of the file, and `notices` on what its format could not carry."""
    chosen = options.model_dump(exclude={"sql_schema"})
    return export(workspace, ref, user=caller.name, schema=options.sql_schema, **chosen)
