"""OpenCodelists' CSV: one list, one code a row, and no word on the code system."""

import polars as pl

from phenotype_lib.core.codes import system_name, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.reading import ImportContext
from phenotype_lib.interchange.writing import Export, Subject
from phenotype_lib.library.concept_files import OPTIONAL, concepts_in
from phenotype_lib.tables import Table, csv_text, read_table

CODE_COLUMNS = ("code", "icd_code", "icd10_code", "icd", "dmd_id", "snomed_id", "ctv3id", "id")
_DESCRIPTIONS = ("term", "description", "name")
# The NHS pads a three-character ICD-10 code with X.
_FILLER = r"(?i)^([A-Z]\d\d)\.?X$"


def read_codelist(table: Table, context: ImportContext) -> None:
    path, options = context.path, context.options
    column = _code_column(table, context)
    described = next(filter(table.has, _DESCRIPTIONS), "term")
    rows = read_table(path, required=[column], optional=[*dict.fromkeys((*OPTIONAL, described))])
    rows = rows.rename({column: "code", described: "term"}, strict=False)
    system = options.system and system_name(options.system)
    if system and table.has("system"):
        raise PhenoloopError(f"{path.name} has a system column of its own. Leave out --system.")
    if system:
        rows = rows.with_columns(system=pl.lit(system))
    elif not table.has("system") and not rows["code"].str.contains(":").all():
        raise PhenoloopError(
            f"{path.name} does not say which code system it is in. Give it with --system, such as "
            "SNOMED, or ICD10 for WHO's ICD-10 as in OpenCodelists. With ICD10CM, the codes are "
            "read as the US modification, and those that it lacks are named."
        )
    if system == "ICD10CM":
        rows = rows.with_columns(pl.col("code").str.replace(_FILLER, "${1}"))
    if options.children:
        rows = rows.with_columns(pl.col("code").str.strip_suffix("*") + "*")
    rows = rows.with_columns(concept=pl.lit(options.name or path.name.partition(".")[0]))
    context.drafts += [concept.draft() for concept in concepts_in(rows, path)]
    context.skipped_columns(table.columns, read=(column, described, *OPTIONAL))


def _code_column(table: Table, context: ImportContext) -> str:
    name = context.path.name
    if table.has("is_included"):
        raise PhenoloopError(
            f"{name} is an OpenCodelists definition, which holds exclusions and leaves out "
            "descendants. Import the full list: it is the page's Download CSV."
        )
    if table.has("patient_id"):
        raise PhenoloopError(f"{name} holds patients' rows. That is for `phenoloop ingest`.")
    found = [column for column in CODE_COLUMNS if table.has(column)]
    if not found:
        raise PhenoloopError(
            f"{name} has no column of codes. Its header must name concept and code or, for a "
            f"single list, one of {', '.join(CODE_COLUMNS)}."
        )
    return found[0]


def write_codelist(subject: Subject) -> Export:
    """`code,term`, and after them the columns that bring the concept back whole."""
    concept, provenance = subject.concept("A CSV code list"), subject.entry.provenance
    reasons = {each.code: each.reason for each in provenance.decisions if not each.is_stock}
    columns: dict[str, list[str | None]] = {
        "code": [code.partition(":")[2] for code in concept.codes],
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
    return Export(csv_text(frame), tuple(notices))
