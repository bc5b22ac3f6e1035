"""The OMOP Common Data Model, 5.3 and 5.4."""

from collections.abc import Sequence

import polars as pl

from phenotype_lib.sources.layout import Cell, Layout, date_from_parts, first_filled, looked_up
from phenotype_lib.sources.source import WHERE, Rows, Source
from phenotype_lib.tables import Table, open_table, text_batches
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import NULLS, NULLS_OR_WORDS, filled
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.vocabulary.athena import read_concepts
from phenotype_lib.vocabulary.omop import UNRESOLVED
from phenotype_lib.vocabulary.spelling import spelled, whole_number

# Each table's prefix and date. A code's domain picks its table, so ICD codes reach most of them.
TABLES = {
    "condition_occurrence": ("condition", "condition_start_date"),
    "procedure_occurrence": ("procedure", "procedure_date"),
    "drug_exposure": ("drug", "drug_exposure_start_date"),
    "device_exposure": ("device", "device_exposure_start_date"),
    "measurement": ("measurement", "measurement_date"),
    "observation": ("observation", "observation_date"),
}
_CONCEPT_TABLES = ("concept", "2b_concept")  # ids above two billion are a site's own
_NO_CONCEPT = ("0", *NULLS_OR_WORDS)
_SEXES = {"8507": "M", "8532": "F"}
_PERSON = whole_number(pl.col("person_id"))
_UNRESOLVED_NOTE = (
    "Some concept ids are in no CONCEPT table, and are stored as OMOP:<id>. To get their codes, "
    "`vocab add` an Athena download and ingest again, with --replace."
)


def read_source_codes(export: Export) -> Source:
    """The codes as they were recorded (ICD, NDC); the standard concept where there is none."""
    return _read(export, ("source_concept_id", "concept_id"))


def read_standard_codes(export: Export) -> Source:
    """The standard concepts (SNOMED, RxNorm); the recorded code where it is unmapped."""
    return _read(export, ("concept_id", "source_concept_id"))


def _read(export: Export, preference: Sequence[str]) -> Source:
    tables = []
    for name, (prefix, date) in TABLES.items():
        for path in export.parts(name):
            table = open_table(path, required=["person_id", date, f"{prefix}_concept_id"])
            columns = filter(table.has, (f"{prefix}_{ending}" for ending in preference))
            ids = [filled(whole_number(pl.col(column)), _NO_CONCEPT) for column in columns]
            tables.append((name, table, pl.coalesce(ids)))
    if not tables:
        raise export.lacking(f"table among {', '.join(TABLES)}", "OMOP")
    used = pl.concat(
        rows.select(concept.alias("id")).unique()
        for _, table, concept in tables
        for rows in text_batches(table, concept.meta.root_names(), checked_later=True)
    )
    concepts = _concepts(export, used.drop_nulls().unique())
    people = _people(export)
    return Source(
        [_events(name, table, concept, concepts) for name, table, concept in tables],
        patients=pl.concat([people, _deaths(export, people)], how="diagonal").lazy(),
        observation=_observation(export, people),
        names=concepts.select("system", "code", "name").drop_nulls().lazy(),
        files=export.read,
        notes=[] if concepts["known"].all() else [_UNRESOLVED_NOTE],
    )


def _concepts(export: Export, used: pl.DataFrame) -> pl.DataFrame:
    """`id`, `system`, `code` and `name`, from the export's CONCEPT or else the workspace's."""
    used = used.with_columns(concept_id=pl.col("id").cast(pl.Int64, strict=False))
    ids = used["concept_id"].drop_nulls()
    own = [path for name in _CONCEPT_TABLES for path in export.parts(name)]
    export.read += own
    found = [read_concepts(path, ids).collect() for path in own]
    found.append(load_vocabulary(export.workspace).omop.concepts(ids))
    rows = used.join(pl.concat(found).unique("concept_id", keep="first"), "concept_id", "left")
    # Some concepts of a standard system, such as nine-digit NDCs, are no codes of it.
    code = spelled(pl.col("vocabulary_id"), pl.col("concept_code"))
    parts = code.fill_null(f"{UNRESOLVED}:" + pl.col("id")).str.splitn(":", 2)
    return rows.select(
        "id",
        "name",
        system=parts.struct[0],
        code=parts.struct[1],
        known=pl.col("vocabulary_id").is_not_null(),
    ).sort("id")


def _events(name: str, table: Table, concept: pl.Expr, concepts: pl.DataFrame) -> Rows:
    prefix, date = TABLES[name]
    system, code = (looked_up(concept, concepts["id"], concepts[n]) for n in ("system", "code"))
    if table.has(text := f"{prefix}_source_value"):
        # Its vocabulary is unstated, so it is kept as a local code.
        value = filled(pl.col(text), NULLS if name == "measurement" else NULLS_OR_WORDS)
        system, code = system.fill_null(text), code.fill_null(value)
    fields = {"patient_id": _PERSON, "date": pl.col(date)}
    if table.has(key := f"{name}_id"):
        fields["key"] = whole_number(pl.col(key))
    return Layout(fields, [Cell(code, system, verbatim=False)]).rows(
        table, part=f"{name} by {concept.meta.root_names()[0]}"
    )


def _people(export: Export) -> pl.DataFrame:
    birth = ["year_of_birth", "month_of_birth", "day_of_birth"]
    person = export.frame("person", ["person_id"], [*birth, "birth_datetime", "gender_concept_id"])
    year, month, day = (whole_number(pl.col(part)).replace("0", None) for part in birth)
    return person.select(
        *WHERE,
        patient_id=_PERSON,
        birth_date=first_filled("birth_datetime", date_from_parts(year, month, day)),
        sex=whole_number(pl.col("gender_concept_id")).replace_strict(_SEXES, default=None),
    )


def _deaths(export: Export, people: pl.DataFrame) -> pl.DataFrame:
    deaths = export.frame("death", ["person_id", "death_date"])
    return _among(people, deaths.select(*WHERE, "death_date", patient_id=_PERSON))


def _observation(export: Export, people: pl.DataFrame) -> pl.LazyFrame | None:
    start, end = "observation_period_start_date", "observation_period_end_date"
    periods = export.frame("observation_period", ["person_id", start, end])
    if periods.is_empty():
        return None
    return _among(people, periods.select(*WHERE, patient_id=_PERSON, start=start, end=end)).lazy()


def _among(people: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A subset of a database may keep the periods of everyone. PERSON says who is in it."""
    return rows.join(people, on="patient_id", how="semi") if people.height else rows
