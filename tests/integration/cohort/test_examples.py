"""Each of examples/phenotypes, built from a public sample, equals SQL on the sample's own files."""

import shutil
from pathlib import Path

import duckdb
import pytest

from phenotype_lib.cohort import build
from phenotype_lib.ingest import ingest
from phenotype_lib.workspace import Workspace

EXAMPLES = Path(__file__).parents[3] / "examples" / "phenotypes"
VIEWS = """
CREATE TABLE people AS SELECT subject_id, dob::DATE AS born, dod::DATE AS died FROM patients;
CREATE TABLE stays AS
    SELECT subject_id, hadm_id, admittime::DATE AS admitted, least(dischtime::DATE, died) AS left_on
    FROM admissions JOIN people USING (subject_id);
CREATE TABLE dx AS SELECT stays.subject_id, icd9_code AS code, left_on AS day
    FROM diagnoses_icd JOIN stays USING (hadm_id);
CREATE TABLE rx AS SELECT subject_id, drug, ndc, startdate::DATE AS day,
    greatest(startdate::DATE, enddate::DATE) AS until FROM prescriptions;
CREATE TABLE labs AS SELECT subject_id, itemid, valuenum::DOUBLE AS value, charttime::DATE AS day
    FROM labevents;
CREATE TABLE claims AS SELECT desynpuf_id, clm_thru_dt::DATE AS day, stay
    FROM (SELECT *, true AS stay FROM inpatient
        UNION ALL BY NAME SELECT *, false AS stay FROM outpatient
        UNION ALL BY NAME SELECT *, false AS stay FROM carrier)
    WHERE concat_ws(' ', '', icd9_dgns_cd_1, icd9_dgns_cd_2, icd9_dgns_cd_3, icd9_dgns_cd_4,
        icd9_dgns_cd_5) LIKE '% 428%';
"""
DIABETES = """
WITH facts AS (SELECT subject_id,
    (SELECT count(*) FROM dx
        WHERE subject_id = p.subject_id AND code SIMILAR TO '250.[13]') AS type1,
    (SELECT count(DISTINCT day) FROM dx
        WHERE subject_id = p.subject_id AND code SIMILAR TO '250[^1][02]') AS type2,
    (SELECT min(day) FROM rx WHERE subject_id = p.subject_id AND drug LIKE '%Insulin%') AS insulin,
    (SELECT min(day) FROM rx WHERE subject_id = p.subject_id
        AND regexp_matches(drug, '(?i)metformin|glipizide|glyburide|glitazone')) AS tablets,
    EXISTS (FROM labs WHERE subject_id = p.subject_id AND (itemid = '50852' AND value >= 6.5
        OR itemid IN ('50931', '50809') AND value > 200)) AS abnormal
    FROM people AS p)
SELECT subject_id FROM facts WHERE type1 = 0 AND CASE
    WHEN type2 = 0 THEN tablets IS NOT NULL AND abnormal
    WHEN insulin IS NULL THEN tablets IS NOT NULL OR abnormal
    WHEN tablets IS NULL THEN type2 >= 2
    ELSE tablets < insulin END
"""
KIDNEYS = """
WITH high AS (FROM labs WHERE itemid = '50912' AND value >= 1.5)
SELECT subject_id, min(b.day) AS day FROM high AS a JOIN high AS b USING (subject_id)
JOIN people USING (subject_id) WHERE b.day - a.day >= 90
GROUP BY subject_id, born HAVING min(b.day) >= born + INTERVAL 18 YEAR
"""
READMISSION = """
SELECT subject_id, left_on,
    EXISTS (FROM stays WHERE subject_id = s.subject_id AND admitted - s.left_on BETWEEN 1 AND 30)
FROM stays AS s JOIN people USING (subject_id) WHERE died IS NULL OR died > left_on
"""
NEW_USERS = """
WITH RECURSIVE fills AS (FROM rx WHERE drug = 'Warfarin'),
spells AS (
    SELECT subject_id, day AS start, until FROM fills AS f WHERE NOT EXISTS
        (FROM fills WHERE subject_id = f.subject_id AND f.day - day BETWEEN 1 AND 180)
    UNION SELECT subject_id, start, fills.until FROM spells JOIN fills USING (subject_id)
    WHERE fills.day BETWEEN start AND spells.until + 7 + 30)
SELECT subject_id, start, least(max(until) + 7, min(died),
    (SELECT min(day) FROM dx
        WHERE subject_id = spells.subject_id AND code LIKE '578%' AND day >= start))
FROM spells JOIN people USING (subject_id) GROUP BY subject_id, start
"""
HEART_FAILURE = """
SELECT desynpuf_id, min(day) FROM claims AS c WHERE stay OR EXISTS
    (FROM claims WHERE desynpuf_id = c.desynpuf_id AND NOT stay AND c.day - day BETWEEN 1 AND 730)
GROUP BY desynpuf_id HAVING min(day) <= coalesce(
    (SELECT min(bene_death_dt::DATE) FROM bene WHERE desynpuf_id = c.desynpuf_id), min(day))
"""


@pytest.fixture(scope="module")
def samples(public_data, tmp_path_factory):
    """A workspace and a database, each with both samples."""
    folder, claims = tmp_path_factory.mktemp("mimic"), public_data / "synpuf_claims_500"
    for file in public_data.glob("mimic3_demo*/*.csv.gz"):
        shutil.copy(file, folder)
    workspace = Workspace(tmp_path_factory.mktemp("examples") / "workspace")
    ingest(workspace, folder, name="mimic")
    ingest(workspace, claims, name="claims")
    with duckdb.connect() as database:
        for file in (*folder.iterdir(), *claims.glob("*.csv.gz")):
            database.read_csv(str(file), all_varchar=True).create_view(file.name.partition(".")[0])
        yield workspace, database.execute(VIEWS)


@pytest.mark.parametrize(
    ("name", "columns", "query"),
    [
        ("type-2-diabetes", [], DIABETES),
        ("chronic-kidney-disease", ["index_date"], KIDNEYS),
        ("readmission", ["index_date", "label"], READMISSION),
        ("new-users", ["index_date", "exit_date"], NEW_USERS),
        ("heart-failure-claims", ["index_date"], HEART_FAILURE),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_example_equals_sql(samples, name, columns, query):
    workspace, database = samples
    members = build(workspace, EXAMPLES / f"{name}.yaml").patients()
    expected = sorted(database.sql(query).fetchall())
    assert len(expected) >= 3
    assert sorted(members.select("patient_id", *columns).rows()) == expected
