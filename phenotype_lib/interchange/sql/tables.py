"""How a query reads each layout of tables."""

from sqlglot import exp

from phenotype_lib.interchange.sql.codes import code_key
from phenotype_lib.interchange.sql.expressions import date_digits, sql, trimmed
from phenotype_lib.interchange.sql.target import EVENT_TABLES, Target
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

    def events(self) -> dict[str, exp.Expr]:
        """The steps `recorded`, with every event's `patient_id` and `event_date`, and `listed`,
        which has these, `times` and `list_id` once for each list that an event is on."""
        dated = "e.event_date IS NOT NULL" if self.target.dated else None
        recorded = sql(
            """/* The table's own count column, if it has one, hides this default. */
            SELECT e.* FROM (SELECT 1 AS "count") AS defaults CROSS JOIN LATERAL (
              SELECT :id AS patient_id, CAST(:date AS DATE) AS event_date,
                COALESCE(CAST("count" AS INTEGER), 1) AS times, :code AS code
              FROM events
            ) AS e WHERE :is_event""",
            id=trimmed("patient_id"),
            date=sql('"date"' if self.target.dated else "NULL"),
            code=code_key(sql('"system"'), sql("code")),
            is_event=exp.and_("e.times > 0", "e.patient_id <> ''", dated),
        )
        listed = "SELECT e.*, l.list_id FROM recorded AS e JOIN code_lists AS l ON l.code = e.code"
        return {"recorded": recorded, "listed": sql(listed)}

    def everyone(self, *, people: bool) -> exp.Expr:
        recorded = sql("SELECT DISTINCT patient_id FROM recorded")
        return exp.union(recorded, "SELECT patient_id FROM people") if people else recorded

    def cohort(self) -> exp.Expr:
        return sql(
            "SELECT :id AS patient_id, CAST(index_date AS DATE) AS index_date FROM cohort",
            id=trimmed("patient_id"),
        )

    def people(self) -> exp.Expr:
        """`patient_id`, `born` as YYYYMMDD, and `sex`."""
        return sql(
            """SELECT :id AS patient_id, MIN(:born) AS born,
              MIN(CASE WHEN LOWER(:sex) IN ('f', 'female', 'woman') THEN 'F'
                WHEN LOWER(:sex) IN ('m', 'male', 'man') THEN 'M' END) AS sex
            FROM patients GROUP BY 1""",
            id=trimmed("patient_id"),
            born=date_digits(sql("CAST(birth_date AS DATE)")),
            sex=trimmed("sex"),
        )


class OmopTables:
    """The OMOP tables that the dataset was read from. A row goes by both its codes."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.tables = target.omop_tables or list(TABLES)

    def described(self, *, people: bool, cohort: bool) -> list[str]:
        members = f"cohort, with cohort_definition_id {self.target.cohort_id}"
        return [
            f"OMOP's person, concept, {', '.join(self.tables)}",
            *([members] if cohort else []),
        ]

    def events(self) -> dict[str, exp.Expr]:
        clinical, *others = map(self._clinical, self.tables)
        return {
            "clinical": exp.union(clinical, *others, distinct=False) if others else clinical,
            "concept_codes": sql(
                """SELECT concept_id, :code AS code FROM concept
                UNION ALL SELECT DISTINCT CAST(SUBSTR(code, 6) AS BIGINT), code
                FROM code_lists WHERE code SIMILAR TO :unresolved""",
                code=code_key(sql("vocabulary_id"), sql("concept_code")),
                unresolved=f"{UNRESOLVED}:[0-9]+",
            ),
            "recorded": sql(
                """SELECT person_id AS patient_id, CAST(event_date AS DATE) AS event_date,
                  origin, source_id, standard_id,
                  CASE WHEN COALESCE(source_id, standard_id) IS NULL THEN source_value END AS local
                FROM clinical WHERE event_date IS NOT NULL"""
            ),
            "wanted": sql(
                "SELECT * FROM concept_codes WHERE code IN (SELECT code FROM code_lists)"
            ),
            "coded": sql(
                """/* A source's record has a row for each standard concept, with the same nth. */
                SELECT e.patient_id, e.event_date, COALESCE(s.code, e.local) AS source,
                  t.code AS standard, COALESCE(CAST(e.source_id AS TEXT),
                    e.origin || CAST(e.standard_id AS TEXT), e.local) AS record,
                  ROW_NUMBER() OVER (PARTITION BY e.patient_id, e.event_date, e.origin,
                    e.source_id, e.standard_id, e.local) AS nth
                FROM recorded AS e LEFT JOIN wanted AS s ON s.concept_id = e.source_id
                LEFT JOIN wanted AS t ON t.concept_id = e.standard_id
                WHERE COALESCE(s.code, t.code, e.local) IS NOT NULL"""
            ),
            "listed": sql(
                """SELECT DISTINCT patient_id, event_date, 1 AS times, l.list_id, record, nth
                FROM (
                  SELECT *, source AS code FROM coded UNION ALL SELECT *, standard FROM coded
                ) AS e JOIN code_lists AS l ON l.code = e.code
                LEFT JOIN code_lists AS x ON x.list_id = -l.list_id AND x.code = e.source
                LEFT JOIN code_lists AS y ON y.list_id = -l.list_id AND y.code = e.standard
                WHERE x.code IS NULL AND y.code IS NULL"""
            ),
        }

    def everyone(self, *, people: bool) -> exp.Expr:
        return sql("SELECT person_id AS patient_id FROM person")

    def cohort(self) -> exp.Expr:
        return sql(
            """SELECT subject_id AS patient_id, CAST(MIN(cohort_start_date) AS DATE) AS index_date
            FROM cohort WHERE cohort_definition_id = :id GROUP BY subject_id""",
            id=self.target.cohort_id,
        )

    def people(self) -> exp.Expr:
        return sql(
            """SELECT person_id AS patient_id,
              COALESCE(:born, NULLIF(year_of_birth, 0) * 10000
                + COALESCE(NULLIF(month_of_birth, 0), 1) * 100
                + COALESCE(NULLIF(day_of_birth, 0), 1)) AS born,
              CASE gender_concept_id WHEN 8532 THEN 'F' WHEN 8507 THEN 'M' END AS sex
            FROM person""",
            born=date_digits(sql("CAST(birth_datetime AS DATE)")),
        )

    def _clinical(self, table: str) -> exp.Select:
        prefix, date = EVENT_TABLES[table]
        ids = {"source_id": f"{prefix}_source_concept_id", "standard_id": f"{prefix}_concept_id"}
        concepts = [sql("NULLIF(:id, 0)", id=exp.column(own)).as_(as_) for as_, own in ids.items()]
        if table == "specimen":  # it has no source concept
            concepts[0] = sql("CAST(NULL AS BIGINT) AS source_id")
        source = f"{prefix}_source_value"
        local = sql(":system || :code AS source_value", system=f"{source}:", code=trimmed(source))
        day = exp.column(date).as_("event_date")
        return exp.select(
            "person_id", day, exp.convert(prefix).as_("origin"), *concepts, local
        ).from_(table)
