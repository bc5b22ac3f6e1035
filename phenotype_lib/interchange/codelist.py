"""Code lists as tables: a concepts file, or one list as OpenCodelists and VSAC publish it."""

from dataclasses import replace

import polars as pl

from phenotype_lib.core.codes import WHO_ICD10, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.reading import ImportContext
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.concept_files import concepts_in, refuse_faults
from phenotype_lib.library.list_columns import read_list
from phenotype_lib.tables import csv_text
from phenotype_lib.tables.folder import without_endings


def read_codelist(context: ImportContext) -> None:
    path, options = context.path, context.options
    listed = read_list(path, options.columns)
    rows = listed.rows
    if listed.table.has("is_included"):
        raise PhenoloopError(
            f"{path.name} is an OpenCodelists definition, which holds exclusions and leaves out "
            "descendants. Import the full list: it is the page's Download CSV."
        )
    if "system" in rows.columns:
        if options.system:
            context.notices.append("The file's own systems hold. --system is for rows without one.")
    elif not options.system and rows.height and not rows["code"].str.contains(":").any():
        raise PhenoloopError(
            f"{path.name} does not say which code system it is in. Give it with --system, such as "
            "SNOMED, or ICD10 for WHO's ICD-10 as in OpenCodelists. With ICD10CM, the codes are "
            "read as the US modification, and those that it lacks are named."
        )
    if "concept" not in rows.columns:
        rows = rows.with_columns(concept=pl.lit(options.name or without_endings(path.name)))
    concepts = concepts_in(rows, path, system=options.system, children=options.children)
    if not options.partial:
        refuse_faults(concepts, path, " Or pass --partial to import the other rows.")
    for concept in concepts:
        draft = concept.draft(context.known.matches)
        notes = context.unresolved(concept.name, concept.faults, "")
        context.drafts.append(replace(draft, provenance=replace(draft.provenance, notes=notes)))
    context.skipped_columns(listed.table.columns, read=listed.read)


def _written(code: str) -> str:
    system, _, text = code.partition(":")
    return text.replace(".", "") if system == WHO_ICD10 else text  # as OpenCodelists has them


def write_codelist(subject: ExportedEntry) -> ExportedFile:
    """`code,term`, and after them the columns that bring the concept back whole."""
    concept, provenance = subject.concept("A CSV code list"), subject.entry.provenance
    reasons = {each.code: each.reason for each in provenance.decisions if not each.is_stock}
    columns: dict[str, list[str | None]] = {
        "code": list(map(_written, concept.codes)),
        "term": [subject.names.get(code) for code in concept.codes],
        "system": [system_of(code) for code in concept.codes],
    }
    notices = []
    if any(reasons.get(code) for code in concept.codes):
        columns["reason"] = [reasons.get(code) for code in concept.codes]
    if (concept.least, concept.unit) != (1, "days"):
        columns["threshold"] = [str(concept.least)] * len(concept.codes)
        columns["unit"] = [concept.unit] * len(concept.codes)
    if concept.least > 1:
        notices.append("The threshold is in a column of its own, which other tools will not apply.")
    if len(set(columns["system"])) > 1:
        notices.append("OpenCodelists takes one code system a list. Split it by its system column.")
    if provenance.rejected or provenance.notes or provenance.patterns:
        notices.append("A code list has no place for notes, patterns or rejected codes.")
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return ExportedFile(csv_text(frame), tuple(notices))
