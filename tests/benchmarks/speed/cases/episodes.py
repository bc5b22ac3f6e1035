"""`build` and `apply` with values, visits and episodes: readmission after each stay for a common
diagnosis, among those with a high result in the year before."""

import duckdb
import yaml

from phenotype_lib.models.lookup import find
from phenotype_lib.models.model import Model
from tests.benchmarks.speed import generator
from tests.benchmarks.speed.cases import apply, build
from tests.benchmarks.speed.harness import Comparison, remove

NAME, RULE = "stays", "very_high"
KEY = ["patient_id", "index_date"]


def run(bench):
    events = f"{bench.kept('detailed', lambda folder: write_events(bench, folder))}/*.parquet"
    source = bench.kept("detailed-source", lambda folder: write_source(events, folder))
    bench.prepare("ingest", source, "--name", NAME)
    spec, rule = bench.scratch / "stays.yaml", bench.scratch / "rule.yaml"
    stay = {"codes": commonest("ICD9CM", 10), "visit_type": "inpatient"}
    high = {"codes": commonest("CPT4", 5), "value": "above 120 mg/dL", "days": [-365, 0]}
    outcome = stay | {"days": [1, 30], "prior": "keep"}
    cohort = {"index": {"every": stay}, "prior_observation": 0, "include": [high]}
    cohort |= {"features": {"days": [-365, -1]}, "outcome": outcome}
    spec.write_text(yaml.safe_dump({"name": NAME, "dataset": NAME} | cohort))
    rule.write_text(
        yaml.safe_dump({"name": RULE, "codes": high["codes"], "value": "above 180 mg/dL"})
    )

    ours, theirs = bench.scratch / "our-stays", bench.scratch / "their-stays"
    built = bench.phenoloop("build", spec, before=lambda: build.forget(bench))
    bench.prepare("build", spec, "--out", ours)
    bench.prepare("library", "import", rule)
    apply.fit_model(bench, lambda _: 1, cohort=NAME, rules=[RULE])
    applied = bench.phenoloop("apply", NAME, "--out", ours)
    their_build = their_apply = None
    if bench.peers:
        theirs.mkdir()
        their_build = bench.duckdb(build_sql(events, theirs))
        build.assert_same("cohort", "index_date, label", ours, theirs)
        build.assert_same("counts", "index_date, code, count", ours, theirs)
        their_apply = bench.duckdb(apply_sql(Model.of(find(bench.workspace, NAME)), events, theirs))
        apply.assert_same(ours, theirs, key=KEY)
    yield Comparison("build, episodes", built, "DuckDB", their_build, target=bench.goal)
    yield Comparison("apply, episodes", applied, "DuckDB", their_apply, target=bench.goal)
    remove(ours, theirs)


def commonest(system, number):
    return [code for code in generator.ranked_codes() if code.startswith(system)][:number]


def write_events(bench, folder):
    """A patient's day is a visit, and one in eight is a stay. Each procedure has a value."""
    folder.mkdir()
    for (file,) in duckdb.sql(f"FROM glob('{bench.parquet}')").fetchall():
        duckdb.sql(f"""
            COPY (
                SELECT *, hash(patient_id, date) % 1000000000 AS visit_id,
                    if(visit_id % 8 = 0, 'inpatient', 'outpatient') AS visit_type,
                    if(code LIKE 'CPT4%', hash(visit_id, code) % 200, NULL)::DOUBLE AS value,
                    if(code LIKE 'CPT4%', 'mg/dL', NULL) AS unit
                FROM '{file}'
            ) TO '{folder}/{file.rpartition("/")[2]}' (COMPRESSION lz4)
        """)


def write_source(events, folder):
    folder.mkdir()
    parts = "split_part(code, ':', 1) AS system, split_part(code, ':', 2) AS code"
    duckdb.sql(f"COPY (SELECT * EXCLUDE code, {parts} FROM '{events}') TO '{folder}/all.parquet'")


def results_above(events, bound):
    codes = tuple(commonest("CPT4", 5))
    return f"(FROM '{events}' WHERE code IN {codes} AND unit = 'mg/dL' AND value > {bound})"


def build_sql(events, out):
    return f"""
        SET preserve_insertion_order = false;
        SET enable_progress_bar = false;
        CREATE TEMP TABLE cohort AS
        WITH stays AS (
            SELECT DISTINCT patient_id, date AS index_date FROM '{events}'
            WHERE code IN {tuple(commonest("ICD9CM", 10))} AND visit_type = 'inpatient'
        ), labelled AS (
            SELECT *, CASE WHEN index_date + 30 <= DATE '{generator.LAST_DAY}' THEN coalesce(
                lead(index_date) OVER (PARTITION BY patient_id ORDER BY index_date)
                <= index_date + 30, false)::TINYINT END AS label
            FROM stays
        )
        FROM labelled l SEMI JOIN {results_above(events, 120)} r
            ON l.patient_id = r.patient_id AND date BETWEEN index_date - 365 AND index_date;
        COPY cohort TO '{out}/cohort.parquet' (COMPRESSION lz4);
        COPY (
            SELECT patient_id, index_date, code, count(*) AS count
            FROM '{events}' JOIN cohort USING (patient_id)
            WHERE date BETWEEN index_date - 365 AND index_date - 1 GROUP BY ALL
        ) TO '{out}/counts.parquet' (COMPRESSION lz4);
    """


def apply_sql(model, events, out):
    """Like us, it has the concepts from its count matrix, and reads events only for the rule."""
    bit = 1 << [each.name for each in model.inputs].index(RULE)
    found = f"""
        SELECT patient_id, index_date, bit FROM '{out}/counts.parquet' JOIN (
            SELECT code, bit_or(bit) AS bit FROM listed WHERE bit != {bit} GROUP BY code
        ) USING (code)
        UNION ALL
        SELECT patient_id, index_date, {bit} FROM {results_above(events, 180)}
            JOIN '{out}/cohort.parquet' USING (patient_id)
        WHERE date BETWEEN index_date - 365 AND index_date - 1
    """
    return apply.scores_sql(model, found, f"{out}/cohort.parquet", out, key=KEY)
