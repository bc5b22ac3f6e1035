"""How a query reads each layout. Every method gives the lines of one SELECT."""

from phenotype_lib.interchange.sql.codes import code_key
from phenotype_lib.interchange.sql.target import Target
from phenotype_lib.interchange.sql.text import date_digits, indented, literal
from phenotype_lib.sources.omop import TABLES
from phenotype_lib.vocabulary.omop import UNRESOLVED


class EventTable:
    """The plain event table."""

    def __init__(self, target: Target) -> None:
        self.target = target

    def described(self, *, people: bool, cohort: bool) -> list[str]:
        date = " date," if self.target.dated else ""
        return [
            f"events (patient_id,{date} system, code; count is optional)",
            *(["patients (patient_id, birth_date, sex)"] if people else []),
            *(["cohort (patient_id, index_date)"] if cohort else []),
        ]

    def events(self) -> dict[str, list[str]]:
        """Ends with `recorded`: `patient_id`, `event_date`, `code` and `times`."""
        date = '"date"' if self.target.dated else "NULL"
        select = [
            f"SELECT {_text('patient_id')} AS patient_id, CAST({date} AS DATE) AS event_date,",
            '  COALESCE(CAST("count" AS INTEGER), 1) AS times,',
            *indented(code_key('"system"', "code")),
            "FROM events",
        ]
        return {
            "recorded": [
                "-- The table's own count column, if it has one, hides this default.",
                'SELECT e.* FROM (SELECT 1 AS "count") AS defaults CROSS JOIN LATERAL (',
                *indented(select),
                ") AS e",
                "WHERE e.times > 0 AND e.patient_id <> ''"
                + (" AND e.event_date IS NOT NULL" if self.target.dated else ""),
            ]
        }

    def everyone(self, *, people: bool) -> list[str]:
        listed = ["UNION SELECT patient_id FROM people"] if people else []
        return ["SELECT DISTINCT patient_id FROM recorded", *listed]

    def cohort(self) -> list[str]:
        return [
            f"SELECT {_text('patient_id')} AS patient_id, CAST(index_date AS DATE) AS index_date",
            "FROM cohort",
        ]

    def people(self) -> list[str]:
        """`patient_id`, `born` as YYYYMMDD, and `sex`."""
        return [
            f"SELECT {_text('patient_id')} AS patient_id,",
            f"  MIN({date_digits('CAST(birth_date AS DATE)')}) AS born,",
            f"  MIN(CASE WHEN LOWER({_text('sex')}) IN ('f', 'female', 'woman') THEN 'F'",
            f"    WHEN LOWER({_text('sex')}) IN ('m', 'male', 'man') THEN 'M' END) AS sex",
            "FROM patients GROUP BY 1",
        ]


class OmopTables:
    """The OMOP CDM, read as the dataset was; without one, as the ingest format of that name."""

    def __init__(self, target: Target) -> None:
        self.target = target
        ending = "concept_id" if target.schema == "omop-standard" else "source_concept_id"
        usual = {table: f"{prefix}_{ending}" for table, (prefix, _) in TABLES.items()}
        self.first_column = target.omop_tables or usual

    def described(self, *, people: bool, cohort: bool) -> list[str]:
        members = f"cohort, with cohort_definition_id {self.target.cohort_id}"
        return [
            f"OMOP's person, concept, {', '.join(self.first_column)}",
            *([members] if cohort else []),
        ]

    def events(self) -> dict[str, list[str]]:
        rows: list[str] = []
        for table, first in self.first_column.items():
            prefix, date = TABLES[table]
            columns = [f"{prefix}_source_concept_id", f"{prefix}_concept_id"]
            ids = ", ".join(f"NULLIF({c}, 0)" for c in sorted(columns, key=lambda c: c != first))
            local = f"'{prefix}_source_value:' || {_text(f'{prefix}_source_value')}"
            rows += [
                f"{'UNION ALL ' if rows else ''}SELECT person_id, {date},",
                f"  COALESCE({ids}),",
                f"  {local}",
                f"FROM {table}",
            ]
        return {
            "clinical (person_id, event_date, concept_id, source_value)": rows,
            "concept_codes": [
                "SELECT concept_id,",
                *indented(code_key("vocabulary_id", "concept_code")),
                "FROM concept",
                "UNION ALL SELECT DISTINCT CAST(SUBSTR(code, 6) AS BIGINT), code",
                f"FROM code_lists WHERE code SIMILAR TO {literal(f'{UNRESOLVED}:[0-9]+')}",
            ],
            "recorded": [
                "SELECT e.person_id AS patient_id, CAST(e.event_date AS DATE) AS event_date,",
                "  CASE WHEN e.concept_id IS NULL THEN e.source_value ELSE c.code END AS code,",
                "  1 AS times",
                "FROM clinical AS e",
                "LEFT JOIN (",
                "  SELECT * FROM concept_codes WHERE code IN (SELECT code FROM code_lists)",
                ") AS c ON c.concept_id = e.concept_id",
                "WHERE e.event_date IS NOT NULL",
            ],
        }

    def everyone(self, *, people: bool) -> list[str]:
        return ["SELECT person_id AS patient_id FROM person"]

    def cohort(self) -> list[str]:
        return [
            "SELECT subject_id AS patient_id, CAST(MIN(cohort_start_date) AS DATE) AS index_date",
            f"FROM cohort WHERE cohort_definition_id = {self.target.cohort_id:d}",
            "GROUP BY subject_id",
        ]

    def people(self) -> list[str]:
        month, day = (f"COALESCE(NULLIF({part}_of_birth, 0), 1)" for part in ("month", "day"))
        return [
            "SELECT person_id AS patient_id,",
            f"  COALESCE({date_digits('CAST(birth_datetime AS DATE)')},",
            f"    NULLIF(year_of_birth, 0) * 10000 + {month} * 100 + {day}) AS born,",
            "  CASE gender_concept_id WHEN 8532 THEN 'F' WHEN 8507 THEN 'M' END AS sex",
            "FROM person",
        ]


def tables_of(target: Target) -> EventTable | OmopTables:
    return EventTable(target) if target.schema == "events" else OmopTables(target)


def _text(column: str) -> str:
    return f"TRIM(CAST({column} AS VARCHAR))"
