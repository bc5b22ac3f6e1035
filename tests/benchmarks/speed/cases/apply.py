"""A model of 50 concepts on every patient, from stored events to features and predictions."""

import random
from datetime import timedelta

import duckdb
import numpy as np
import polars as pl
import yaml

from phenotype_lib.models.lookup import find
from phenotype_lib.models.model import Model
from tests.benchmarks.speed import generator
from tests.benchmarks.speed.harness import DATASET, Comparison, remove

NAME = "everyone"
KEY = ["patient_id"]
INDEX = generator.LAST_DAY - timedelta(365)


def run(bench):
    build_cohort(bench)
    yield compare(bench, "apply, 50 concepts", lambda _: 1)
    yield compare(bench, "apply, 10 of them on 2 days", lambda number: 1 if number % 5 else 2)


def compare(bench, work, threshold):
    ours, theirs = bench.scratch / "our-scores", bench.scratch / "their-scores"
    fit_model(bench, threshold)
    timing, peer = bench.phenoloop("apply", NAME, "--out", ours), None
    if bench.peers:
        theirs.mkdir()
        model = Model.of(find(bench.workspace, NAME))
        # Like us, DuckDB starts with its list of patients made.
        patients = theirs / "patients.parquet"
        duckdb.sql(f"COPY (SELECT DISTINCT patient_id FROM '{bench.parquet}') TO '{patients}'")
        peer = bench.duckdb(sql(model, bench.parquet, patients, theirs))
        assert_same(ours, theirs)
    remove(ours, theirs)
    return Comparison(work, timing, "DuckDB", peer, target=bench.goal)


def concepts(threshold):
    """Each has three ICD-9 categories, one of them common, and some drugs and procedures.
    Together they match about 22% of the events."""
    draw, codes = random.Random(0), generator.ranked_codes()
    of = {s: [code for code in codes if code.startswith(s)] for s in generator.SYSTEM_SIZES}
    for number in range(50):
        heads = [draw.choice(of["ICD9CM"][:300]), *draw.sample(of["ICD9CM"], 2)]
        categories = {code.partition(".")[0] for code in heads}
        listed = [code for code in of["ICD9CM"] if code.partition(".")[0] in categories]
        listed += draw.sample(of["RxNorm"], 6) + draw.sample(of["CPT4"], 3)
        yield from ((f"c{number:02}", code, threshold(number)) for code in listed)


def build_cohort(bench):
    spec = bench.scratch / "everyone.yaml"
    outcome = {"codes": generator.ranked_codes()[:1], "days": [1, 365], "prior": "keep"}
    cohort = {"index": {"date": INDEX}, "prior_observation": 0, "outcome": outcome}
    spec.write_text(yaml.safe_dump({"name": NAME, "dataset": DATASET} | cohort))
    bench.prepare("build", spec)


def fit_model(bench, threshold, cohort=NAME, rules=()):
    """By commands alone, which every revision has."""
    rows = pl.DataFrame(list(concepts(threshold)), ["concept", "code", "threshold"], orient="row")
    rows.write_csv(file := bench.scratch / "concepts.csv")
    bench.prepare("library", "import", file)
    bench.prepare("library", "approve", "--all")
    bench.prepare("fit", cohort, "--concepts", ",".join([*rows["concept"].unique().sort(), *rules]))
    bench.prepare("library", "approve", cohort)


def sql(model, events, patients, out):
    found = f"""
        SELECT patient_id, bit FROM '{events}' JOIN (
            SELECT code, bit_or(bit) AS bit FROM listed WHERE threshold = 1 GROUP BY code
        ) USING (code)
        WHERE date < DATE '{INDEX}'
        UNION ALL
        SELECT patient_id, bit FROM '{events}' JOIN listed USING (code)
        WHERE threshold = 2 AND date < DATE '{INDEX}'
        GROUP BY ALL HAVING min(date) < max(date)
    """
    return scores_sql(model, found, patients, out)


def scores_sql(model, found, members, out, key=KEY):
    """The fastest of the forms that we tried: concepts are the bits of one integer."""
    key = ", ".join(key)
    listed = ", ".join(
        f"('{code}', {1 << bit}, {each.phenotype.least or 1})"
        for bit, each in enumerate(model.inputs)
        for code in each.codes
    )
    flags = ", ".join(
        f"(coalesce(bits, 0) >> {bit} & 1)::TINYINT AS {each.name}"
        for bit, each in enumerate(model.inputs)
    )
    score = " + ".join(f"{each.weight!r}::DOUBLE * {each.name}" for each in model.inputs)
    return f"""
        SET preserve_insertion_order = false;
        SET enable_progress_bar = false;
        CREATE TEMP TABLE listed AS FROM (VALUES {listed}) AS t(code, bit, threshold);
        CREATE TEMP TABLE features AS
        WITH held AS (SELECT {key}, bit_or(bit) AS bits FROM ({found}) GROUP BY ALL)
        SELECT {key}, {flags} FROM '{members}' LEFT JOIN held USING ({key});
        COPY features TO '{out}/features.parquet' (COMPRESSION lz4);
        COPY (
            SELECT {key}, 1 / (1 + exp(-({model.intercept!r} + {score}))) AS probability
            FROM features
        ) TO '{out}/predictions.parquet' (COMPRESSION lz4);
    """


def assert_same(*folders, key=KEY):
    def read(folder, table):
        frame = pl.read_parquet(folder / f"{table}.parquet")
        return frame.cast({"patient_id": pl.Int64}).sort(key)

    ours, theirs = (read(folder, "features") for folder in folders)
    assert ours.equals(theirs) and ours.drop(key).sum().to_numpy().all()
    np.testing.assert_allclose(*(read(f, "predictions")["probability"] for f in folders))
