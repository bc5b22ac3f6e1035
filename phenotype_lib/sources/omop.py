"""The OMOP Common Data Model, 5.3 and 5.4. Every row is kept, since OHDSI's SQL sees every row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from phenotype_lib.dataset.layout import DETAILS
from phenotype_lib.sources.layout import Cell, Layout, date_from_parts, first_filled
from phenotype_lib.sources.omop_lookups import PERSON, Lookups, concept_id
from phenotype_lib.sources.source import WHERE, Rows, Source
from phenotype_lib.tables import Table, open_table, text_batches
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import NULLS, NULLS_OR_WORDS, filled
from phenotype_lib.vocabulary.omop import NO_CONCEPT, UNRESOLVED
from phenotype_lib.vocabulary.spelling import whole_number


@dataclass(frozen=True)
class _Kind:
    """One of the model's tables of events."""

    domain: str
    prefix: str
    """Of its concept columns."""
    date: str
    details: Mapping[str, str] = field(default_factory=dict)
    """The columns that are stored as they are."""
    coded: Mapping[str, str] = field(default_factory=dict)
    """Those that hold a concept id."""
    in_visit: bool = True

    def concept_columns(self, table: Table) -> dict[str, str]:
        ids = {"standard": "concept_id", "source": "source_concept_id"}
        ids["record_type"] = "type_concept_id"
        columns = {key: f"{self.prefix}_{ending}" for key, ending in ids.items()} | {**self.coded}
        return {key: column for key, column in columns.items() if table.has(column)}


def _spanning(domain: str, prefix: str, stem: str, **details: str) -> _Kind:
    return _Kind(domain, prefix, f"{stem}_start_date", {"end": f"{stem}_end_date", **details})


def _era(name: str, prefix: str, coded: Mapping[str, str], **details: str) -> _Kind:
    return replace(_spanning(name, prefix, name, **details), coded=coded, in_visit=False)


_UNIT, _QUANTITY = {"unit": "unit_concept_id"}, {"quantity": "quantity"}
_VALUE, _RESULT = {"value": "value_as_number"}, _UNIT | {"result": "value_as_concept_id"}
_RANGE = {"low": "range_low", "high": "range_high"}
# A code's domain picks its table, so ICD codes reach most of them.
_KINDS = {
    "condition_occurrence": _spanning("condition", "condition", "condition"),
    "procedure_occurrence": _Kind("procedure", "procedure", "procedure_date", _QUANTITY),
    "drug_exposure": _spanning("drug", "drug", "drug_exposure", supply="days_supply", **_QUANTITY),
    "device_exposure": _spanning("device", "device", "device_exposure", **_QUANTITY),
    "measurement": _Kind(
        "measurement", "measurement", "measurement_date", _VALUE | _RANGE, _RESULT
    ),
    "observation": _Kind("observation", "observation", "observation_date", _VALUE, _RESULT),
    "specimen": _Kind("specimen", "specimen", "specimen_date", _QUANTITY, _UNIT, in_visit=False),
    "visit_occurrence": _spanning("visit", "visit", "visit"),
    "visit_detail": _spanning("visit_detail", "visit_detail", "visit_detail"),
    "condition_era": _era("condition_era", "condition", {}, quantity="condition_occurrence_count"),
    "drug_era": _era("drug_era", "drug", {}, quantity="drug_exposure_count"),
    "dose_era": _era("dose_era", "drug", _UNIT, value="dose_value"),
    "death": _Kind("death", "cause", "death_date", in_visit=False),
}
TABLES = {name: (kind.prefix, kind.date) for name, kind in list(_KINDS.items())[:6]}
"""The prefix and the date of those that hold diagnoses, procedures, drugs and results."""
_SEXES = {"8507": "M", "8532": "F"}
_STATUS = "condition_status_concept_id"
_POSITIONS = {"32901": "1", "32902": "1", "32903": "1"}  # primary: on admission, any, at discharge
_UNRESOLVED_NOTE = (
    "Some concept ids are in no CONCEPT table, and are stored as OMOP:<id>. To get their codes, "
    "`vocab add` an Athena download and ingest again, with --replace."
)


def read_standard_codes(export: Export) -> Source:
    """The same events, with the standard concepts (SNOMED, RxNorm) as the matrix's codes."""
    return replace(_read(export, "concept_id"), standard_codes=True)


def read_source_codes(export: Export) -> Source:
    return _read(export, "source_concept_id")


def _read(export: Export, shown: str) -> Source:
    tables = [
        (name, table)
        for name, kind in _KINDS.items()
        for path in export.parts(name)
        if (table := open_table(path, required=_required(kind))).has(f"{kind.prefix}_concept_id")
    ]
    if not any(name != "death" for name, _ in tables):
        raise export.lacking(f"table among {', '.join(TABLES)}", "OMOP")
    columns = [(table, _KINDS[name].concept_columns(table)) for name, table in tables]
    lookups = Lookups.of(export, columns, [t for name, t in tables if name == "visit_occurrence"])
    layouts = [(name, table, _layout(name, table, lookups)) for name, table in tables]
    people = _people(export)
    domains = {kind.domain for name, kind in _KINDS.items() if export.named(name)}
    return Source(
        [_rows(*each, shown) for each in layouts if each[0] != "death" or _has_causes(each[1])],
        patients=pl.concat([people, _deaths(export, people)], how="diagonal").lazy(),
        observation=_observation(export, people),
        names=lookups.names(),
        files=export.read,
        notes=[] if lookups.all_known else [_UNRESOLVED_NOTE],
        provides=domains.union(*(layout.fields.keys() & DETAILS for _, _, layout in layouts)),
    )


def _required(kind: _Kind) -> list[str]:
    concept = [] if kind.domain == "death" else [f"{kind.prefix}_concept_id"]
    return ["person_id", kind.date, *concept]


def _rows(name: str, table: Table, layout: Layout, shown: str) -> Rows:
    prefix = _KINDS[name].prefix
    column = f"{prefix}_{shown if table.has(f'{prefix}_{shown}') else 'concept_id'}"
    rows = layout.rows(table, part=f"{name} by {column}")  # stored row keys hold this text
    return replace(rows, shape=partial(_with_a_cause, layout)) if name == "death" else rows


def _has_causes(table: Table) -> bool:
    columns = [name for name in ("cause_concept_id", "cause_source_concept_id") if table.has(name)]
    coded = pl.any_horizontal(concept_id(name).is_not_null() for name in columns).any()
    return any(rows.select(coded).item() for rows in text_batches(table, columns))


def _with_a_cause(layout: Layout, rows: pl.LazyFrame) -> pl.LazyFrame:
    """A death is the patient's attribute. Only its coded cause is an event."""
    own = ~pl.col("system").is_in([UNRESOLVED, "cause_source_value"])
    return layout(rows).filter((pl.col("standard") != NO_CONCEPT) | own)


def _layout(name: str, table: Table, lookups: Lookups) -> Layout:
    kind = _KINDS[name]
    concepts = kind.concept_columns(table)
    standard, source = concepts.pop("standard"), concepts.pop("source", None)
    fields = {
        "patient_id": PERSON,
        "date": pl.col(kind.date),
        "domain": pl.lit(kind.domain),
        "standard": lookups.concept(standard, "code").fill_null(NO_CONCEPT),
        **{key: pl.col(column) for key, column in kind.details.items() if table.has(column)},
        **{key: lookups.concept(column, "text") for key, column in concepts.items()},
    }
    if column := concepts.get("record_type"):  # a list of types to leave out keeps a 0, and no null
        zero = pl.when(whole_number(pl.col(column)) == "0").then(pl.lit(NO_CONCEPT))
        fields["record_type"] = fields["record_type"].fill_null(zero)
    if table.has("value_as_string"):
        fields["result"] = pl.coalesce(fields.get("result"), "value_as_string")
    if table.has(_STATUS):
        fields["position"] = concept_id(_STATUS).replace_strict(_POSITIONS, default=None)
    if table.has(key := f"{name}_id"):
        fields["key"] = whole_number(pl.col(key))
        fields["order"] = fields["key"].cast(pl.Int64, strict=False)
    if kind.in_visit:
        fields |= lookups.setting(table)
    if name == "visit_occurrence":
        fields["visit_type"] = lookups.concept(standard, "text")
    return Layout(fields, [_source_code(name, table, source, lookups)])


def _source_code(name: str, table: Table, column: str | None, lookups: Lookups) -> Cell:
    """The source concept. A row with no concept at all has its source value, as a local code."""
    prefix = _KINDS[name].prefix
    system, code = ([lookups.concept(column, n)] if column else [] for n in ("system", "local"))
    if table.has(text := f"{prefix}_source_value"):
        value = filled(pl.col(text), NULLS if name == "measurement" else NULLS_OR_WORDS)
        value = pl.when(concept_id(f"{prefix}_concept_id").is_null()).then(value)
        system.append(pl.when(value.is_not_null()).then(pl.lit(text)))
        code.append(value)
    none = [pl.lit(part) for part in NO_CONCEPT.split(":")]
    return Cell(pl.coalesce(*code, none[1]), pl.coalesce(*system, none[0]), verbatim=False)


def _people(export: Export) -> pl.DataFrame:
    birth = ["year_of_birth", "month_of_birth", "day_of_birth"]
    person = export.frame("person", ["person_id"], [*birth, "birth_datetime", "gender_concept_id"])
    year, month, day = (whole_number(pl.col(part)).replace("0", None) for part in birth)
    moment = pl.col("birth_datetime")  # OHDSI's ages go by the year, so it has the last word
    agreeing = pl.when(moment.str.contains(year, literal=True) | year.is_null()).then(moment)
    return person.select(
        *WHERE,
        patient_id=PERSON,
        birth_date=first_filled(agreeing, date_from_parts(year, month, day)),
        sex=whole_number(pl.col("gender_concept_id")).replace_strict(_SEXES, default=None),
    )


def _deaths(export: Export, people: pl.DataFrame) -> pl.DataFrame:
    deaths = export.frame("death", ["person_id", "death_date"])
    return _among(people, deaths.select(*WHERE, "death_date", patient_id=PERSON))


def _observation(export: Export, people: pl.DataFrame) -> pl.LazyFrame | None:
    start, end = "observation_period_start_date", "observation_period_end_date"
    periods = export.frame("observation_period", ["person_id", start, end])
    if periods.is_empty():
        return None
    return _among(people, periods.select(*WHERE, patient_id=PERSON, start=start, end=end)).lazy()


def _among(people: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A subset of a database may keep the periods of everyone. PERSON says who is in it."""
    return rows.join(people, on="patient_id", how="semi") if people.height else rows
