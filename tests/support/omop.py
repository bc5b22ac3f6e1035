"""A small OMOP database in which ATLAS definitions find members, and their SQL run on it."""

import datetime
import random
from collections import defaultdict

import duckdb
import polars as pl

TABLES = {
    "ConditionOccurrence": ("condition_occurrence", "condition", "condition_start_date"),
    "ProcedureOccurrence": ("procedure_occurrence", "procedure", "procedure_date"),
    "DrugExposure": ("drug_exposure", "drug", "drug_exposure_start_date"),
    "DeviceExposure": ("device_exposure", "device", "device_exposure_start_date"),
    "Measurement": ("measurement", "measurement", "measurement_date"),
    "Observation": ("observation", "observation", "observation_date"),
    "Specimen": ("specimen", "specimen", "specimen_date"),
    "VisitOccurrence": ("visit_occurrence", "visit", "visit_start_date"),
    "VisitDetail": ("visit_detail", "visit_detail", "visit_detail_start_date"),
    "ConditionEra": ("condition_era", "condition", "condition_era_start_date"),
    "DrugEra": ("drug_era", "drug", "drug_era_start_date"),
    "DoseEra": ("dose_era", "drug", "dose_era_start_date"),
}
COHORT = ["cohort_definition_id", "subject_id", "cohort_start_date", "cohort_end_date"]
CHILD = 1_000_000_000
"""A concept's one descendant has its id plus this."""
_LISTS = {"Unit": "unit_concept_id", "ValueAsConcept": "value_as_concept_id"}
_LISTS["ProviderSpecialty"] = "provider_id"
_WHOLE = ("refills", "days_supply", "condition_occurrence_count", "drug_exposure_count", "gap_days")
_REAL = ("value_as_number", "range_low", "range_high", "quantity", "dose_value")


def pairs(node):
    """Every key of a JSON document, with its value."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield key, value
        if isinstance(value, dict | list):
            yield from pairs(value)


def write_cdm(folder, definitions, patients_each=40, seed=0):
    """No two events of a patient start on one day, so that no result hangs on a tie."""
    draw, rows, person = random.Random(seed), defaultdict(list), 0
    for definition in definitions:
        criteria = [(kind, said) for kind, said in pairs(definition) if kind in TABLES]
        sets = {each["id"]: each["expression"]["items"] for each in definition["ConceptSets"]}
        for _ in range(patients_each):
            person += 1
            middle = datetime.date(draw.randint(2015, 2022), 1, 1) + _days(draw.randint(0, 364))
            _add_person(rows, draw, person, middle)
            reach = draw.choice([8, 40, 400])
            for offset in draw.sample(range(-reach, reach), draw.randint(2, 14) * bool(criteria)):
                kind, said = draw.choice(criteria)
                rows[kind].append(_event(draw, kind, said, sets, person, middle + _days(offset)))
                rows[kind][-1][f"{TABLES[kind][0]}_id"] = person * 1000 + offset + 400
            visits = [r for r in rows["VisitOccurrence"][-14:] if r["person_id"] == person]
            for row in (r for kind in TABLES for r in rows[kind][-14:] if r["person_id"] == person):
                if visits:
                    row.setdefault(
                        "visit_occurrence_id", draw.choice(visits)["visit_occurrence_id"]
                    )
    tables = {TABLES[kind][0]: _table(kind, rows[kind]) for kind in TABLES}
    tables |= {name: pl.DataFrame(rows[name]) for name in ("person", "observation_period", "death")}
    tables |= _vocabulary(definitions)
    folder.mkdir(parents=True)
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    return folder


def connect(folder):
    db = duckdb.connect()
    for path in folder.glob("*.parquet"):
        db.read_parquet(str(path)).create(path.stem)
    return db


def run_sql(db, scripts):
    """Circe's SQL for DuckDB, which writes to main.cohort."""
    types = zip(COHORT, ("bigint", "bigint", "date", "date"), strict=True)
    db.execute(f"create or replace table cohort ({', '.join(map(' '.join, types))})")
    for script in scripts:
        with db.cursor() as session:
            session.execute(script)
    return db.table("cohort")


def _days(number):
    return datetime.timedelta(number)


def _add_person(rows, draw, person, middle):
    born = {"year_of_birth": middle.year - draw.choice([3, 17, 18, 19, 50, 70])}
    rows["person"].append(
        {"person_id": person, "gender_concept_id": draw.choice([8507, 8532])} | born
    )
    for first, last in draw.choice([[(-900, 600)], [(-370, 20)], [(-800, -5), (3, 500)]]):
        rows["observation_period"].append(
            {
                "observation_period_id": len(rows["observation_period"]),
                "person_id": person,
                "observation_period_start_date": middle + _days(first),
                "observation_period_end_date": middle + _days(last),
                "period_type_concept_id": 0,
            }
        )
    if person % 7 == 1:
        day = middle + _days(draw.choice([8, 410]))
        rows["death"].append({"person_id": person, "death_date": day, "cause_concept_id": 0})


def _event(draw, kind, said, sets, person, day):
    _, prefix, start = TABLES[kind]

    def concept(number):
        ids = [item["concept"]["CONCEPT_ID"] for item in sets.get(number, ())]
        return draw.choice(ids) + draw.choice([0, 0, CHILD]) if ids else 0

    source = next((v for k, v in said.items() if k.endswith("SourceConcept")), None)
    ids = [concept(said.get("CodesetId")), concept(source)]
    ids = ids[::-1] if draw.random() < 0.1 else ids
    row = {"person_id": person, start: day, f"{prefix}_concept_id": ids[0]}
    row[f"{prefix}_source_concept_id"] = ids[1]
    may_be_open = kind in ("ConditionOccurrence", "DrugExposure", "DeviceExposure")
    if "start" in start and not (may_be_open and draw.random() < 0.4):
        row[start.replace("start", "end")] = day + _days(draw.choice([0, 1, 6, 45]))
    bounds = [v for k, v in pairs(said) if k in ("Value", "Extent") and not isinstance(v, str)]
    row |= {name: draw.choice([*bounds, 2]) * draw.choice([0.5, 1, 1, 3]) for name in _REAL}
    row |= {name: draw.choice([None, 0, 1, 30]) for name in _WHOLE}
    for key, name in _LISTS.items():
        row[name] = draw.choice([0, *[each["CONCEPT_ID"] for each in said.get(key) or ()] * 3])
    return row


def _table(kind, rows):
    name, prefix, start = TABLES[kind]
    ids = [f"{name}_id", "person_id", "visit_occurrence_id", *_LISTS.values(), *_WHOLE]
    ids += [f"{prefix}{part}_concept_id" for part in ("", "_source", "_type")]
    dates = dict.fromkeys((start, start.replace("start", "end")), pl.Date)
    return pl.DataFrame(
        rows, dict.fromkeys(ids, pl.Int64) | dict.fromkeys(_REAL, pl.Float64) | dates
    )


def _vocabulary(definitions):
    stated = {
        value["CONCEPT_ID"]: value
        for _, value in pairs(list(definitions))
        if isinstance(value, dict) and "CONCEPT_ID" in value
    }
    keys = ("CONCEPT_NAME", "DOMAIN_ID", "VOCABULARY_ID", "CONCEPT_CLASS_ID", "CONCEPT_CODE")
    own = pl.DataFrame(
        [
            {"concept_id": id_} | {k.lower(): each.get(k) for k in keys}
            for id_, each in stated.items()
        ],
        {"concept_id": pl.Int64} | {key.lower(): pl.String for key in keys},
    ).with_columns(standard_concept=pl.lit("S"), invalid_reason=pl.lit(None, pl.String))
    parent, child = pl.col("concept_id"), pl.col("concept_id") + CHILD
    return {
        "concept": pl.concat([own, own.with_columns(child)]),  # each pair shares one code
        "concept_ancestor": own.select(ancestor_concept_id=parent, descendant_concept_id=child),
        "concept_relationship": own.select(
            "invalid_reason",
            concept_id_1=child,
            concept_id_2=parent,
            relationship_id=pl.lit("Maps to"),
        ),
        "provider": own.select(provider_id=parent, specialty_concept_id=parent),
    }
