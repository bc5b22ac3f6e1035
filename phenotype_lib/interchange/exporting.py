"""Exports an entry in another tool's format."""

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.disclosure.withholding import withheld, withheld_notes
from phenotype_lib.interchange.atlas import write_atlas
from phenotype_lib.interchange.atlas_cohorts import write_atlas_cohort
from phenotype_lib.interchange.codelist import write_codelist
from phenotype_lib.interchange.formats import EXPORT_FORMATS
from phenotype_lib.interchange.sql import target_of, write_sql
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.catalogue import get
from phenotype_lib.workspace import Workspace, audit


def export(
    workspace: Workspace,
    ref: str,
    *,
    format: str,
    user: str,
    partial: bool = False,
    schema: str = "events",
    cohort: str | None = None,
    cohort_id: int = 1,
    allow: bool = False,
) -> ExportedFile:
    """The text of the file, and notices on what it could not carry.

    `partial` lets an ATLAS set go without codes that have no concept id. `schema` is the layout
    that SQL reads, and `cohort` the one whose index dates and feature window it uses. In OMOP,
    that cohort's rows have the `cohort_definition_id` `cohort_id`.

    The file holds what `publish` would give: released text only. What that would hold back is
    refused, unless `allow` says that the file stays with those who may see patients' data.
    """
    if format not in EXPORT_FORMATS:
        raise PhenoloopError(f"Cannot export {format!r}. Formats: {', '.join(EXPORT_FORMATS)}.")
    if format != "sql" and (cohort or schema != "events"):
        raise PhenoloopError("--schema and --cohort are for --format sql. Leave them out.")
    disclosure = Disclosure(workspace)
    private = get(workspace, ref, or_draft=True)
    objections = disclosure.objections(private)
    if standing := [each for each in objections if not (allow and each.can_allow)]:
        advice = (
            " For use where patients' data may be seen, run `phenoloop library export --allow`."
        )
        raise PhenoloopError(
            f"{private.ref} is held back: {'; '.join(each.reason for each in standing)}."
            + advice * all(each.can_allow for each in standing)
        )
    entry = disclosure.public(private)
    subject = ExportedEntry(entry)
    if format == "fhir":
        from phenotype_lib.interchange.fhir_writer import write_fhir  # slow to load

        result = write_fhir(subject)
    elif format == "atlas" and entry.kind == "cohort":
        result = write_atlas_cohort(subject, disclosure.known.vocabulary.omop)
    elif format == "atlas":
        result = write_atlas(subject, disclosure.known.vocabulary.omop, partial=partial)
    elif format == "yaml":
        from phenotype_lib.interchange.yaml_writer import write_yaml  # slow to load

        result = write_yaml(subject)
    elif format == "csv":
        result = write_codelist(subject)
    else:
        result = write_sql(
            subject, target_of(disclosure.known, schema=schema, cohort=cohort, cohort_id=cohort_id)
        )
    with workspace.db.begin() as db:
        detail = {"format": format, "hash": entry.hash} | ({"allowed": True} if objections else {})
        audit.record(db, user, "library.export", entry.ref, **detail)
    state = [] if entry.state == "approved" else [f"{entry.ref} is not an approved version in use."]
    care = [f"Do not share it: {each.reason}." for each in objections]
    kept = [] if format == "sql" else withheld(disclosure, [private])
    return ExportedFile(result.text, (*state, *care, *withheld_notes(kept), *result.notices))
