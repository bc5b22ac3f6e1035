"""Run in ohdsi-circepy's environment: `run_circe.py CDM_FOLDER OUT.csv ID.json...`."""

import sys
from pathlib import Path

import ibis
from circe.api import build_cohort, cohort_expression_from_json

cdm, out, *definitions = map(Path, sys.argv[1:])
database = ibis.duckdb.connect()
for path in cdm.glob("*.csv.gz"):
    table = f"read_csv('{path}', normalize_names = true, sample_size = -1)"
    database.raw_sql(f"create table {path.name.partition('.')[0]} as from {table}")
with out.open("w") as rows:
    rows.write("cohort_definition_id,subject_id,cohort_start_date,cohort_end_date\n")
    for path in definitions:
        expression = cohort_expression_from_json(path.read_text())
        members = build_cohort(expression, backend=database, cdm_schema="main")
        for row in members.select("person_id", "start_date", "end_date").to_pyarrow().to_pylist():
            days = (str(row[key])[:10] for key in ("start_date", "end_date"))
            rows.write(",".join((path.stem, str(row["person_id"]), *days)) + "\n")
