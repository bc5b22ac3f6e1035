"""Validating a definition against a file of true labels, which is not kept."""

from typing import Annotated

from fastapi import Query

from phenotype_lib.diagnostics.validate import ValidatedDefinition, validate
from phenotype_services.web.access import Curator, PatientReader, Space, Workers
from phenotype_services.web.api.exchange import FILE_BODY, FileContent, FileName, uploaded
from phenotype_services.web.fields import MAX_UPLOAD, PREFIX, Body, Name, Ref
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(f"{PREFIX}/library", "Library")


class Validating(Body):
    filename: FileName
    """Its ending tells the format. A result replaces that of your last file of this name."""
    column: Name | None = None
    """The labels' column, if it is not `label`."""
    cohort: Name | None = None
    """Judge the file's patients in this cohort, on its feature window."""
    dataset: Name | None = None
    """Judge them on all their events. Default, without `cohort`: the only dataset."""


class Validated(ValidatedDefinition):
    notes: list[str]
    """On the file's patients who were left out, or have no records."""


@router.post(
    "/{ref:name}/validations", status_code=201, max_body_size=MAX_UPLOAD, openapi_extra=FILE_BODY
)
def validate_entry(
    workspace: Space,
    caller: PatientReader,
    _role: Curator,
    content: FileContent,
    workers: Workers,
    ref: Ref,
    options: Annotated[Validating, Query()],
) -> Validated:
    """Sensitivity, specificity, PPV and NPV against the body: a table of `patient_id` and `label`.

    The result stays with the definition, as that of `library validate` does.
    """
    with uploaded(workspace, options.filename, content) as path:
        found = validate(
            workspace,
            [ref],
            reference=path,
            known_as=f"{caller.name}'s upload {options.filename}",
            user=caller.name,
            executor=workers,
            **options.model_dump(exclude={"filename"}),
        )
    return {**found["definitions"][0], "notes": found["notes"]}
