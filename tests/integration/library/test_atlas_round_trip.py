"""An export finds the members that the cohort does, or is refused. `generate` runs both."""

import datetime
import random

import polars as pl
import pytest
import yaml

from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.events import table

ASTHMA, ITS_SOURCE, ASPIRIN = "SNOMED:195967001", "ICD10CM:J45.909", "RxNorm:1191"
CONCEPTS = table("""
    concept_id | domain_id | vocabulary_id | standard_concept | concept_code
    1          | Condition | SNOMED        | S                | 195967001
    2          | Condition | ICD10CM       |                  | J45.909
    3          | Drug      | RxNorm        | S                | 1191
    9201       | Visit     | Visit         | S                | IP
    9202       | Visit     | Visit         | S                | OP
    262        | Visit     | Visit         | S                | ERIP
""").with_columns(concept_name="concept_code", concept_class_id="domain_id", invalid_reason=None)
STAY = {"domain": "visit", "visit_type": "inpatient"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("round-trip"), random.Random(0)
    people = pl.DataFrame({"person_id": range(1, 61)})

    def events(name, concepts, times):
        rows = people.select(pl.col("person_id").repeat_by(times).explode())
        start = [datetime.date(2020, 1, draw.randint(1, 31)) for _ in range(rows.height)]
        end = [day + datetime.timedelta(draw.randint(0, 12)) for day in start]
        own = {
            "start_date": start,
            "end_date": end,
            "concept_id": draw.choices(concepts, k=len(end)),
        }
        return rows.with_columns(pl.Series(f"{name}_{key}", each) for key, each in own.items())

    tables = {
        "concept": CONCEPTS,
        "person": people.with_columns(gender_concept_id=8532, year_of_birth=1950),
        "observation_period": people.with_columns(
            observation_period_start_date=datetime.date(2018, 1, 1),
            observation_period_end_date=datetime.date(2020, 12, 31),
        ),
        "condition_occurrence": events("condition", [1], 4),
        "visit_occurrence": events("visit", [9201, 9202, 262], 3).with_row_index(
            "visit_occurrence_id"
        ),
    }
    (folder / "cdm").mkdir()
    for name, rows in tables.items():
        rows.write_csv(folder / "cdm" / f"{name}.csv")
    cli = Command(Workspace(folder / "workspace"))
    cli.json("vocab add", folder / "cdm")
    cli.json("ingest --name d", folder / "cdm")
    return cli


def export_command(cli, folder, keys):
    name, cohort = folder.name[-20:], {"index": {"first": [ASTHMA]}} | keys
    (folder / "1.yaml").write_text(yaml.safe_dump({"name": name} | cohort))
    cli.json("library import --replace", folder / "1.yaml")
    return f"library export {name}@draft --format atlas --out", folder / "2.json"


@pytest.mark.parametrize(
    "keys",
    [
        {"index": {"last": [ASTHMA], "washout": 7}},
        {"index": {"every": STAY}},
        {"include": [STAY | {"length": "above 2"}]},
    ],
)
def test_an_export_finds_the_same_members(site, tmp_path, keys):
    site.json(*export_command(site, tmp_path, keys))
    site.json("generate --dataset d --out", tmp_path / "out", tmp_path)
    members = pl.read_parquet(tmp_path / "out" / "cohort.parquet")
    ours, theirs = (
        {row[1:] for row in members.filter(cohort_definition_id=number).rows()} for number in (1, 2)
    )
    assert ours == theirs != set()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"include": [{"codes": [ASTHMA], "without": [ITS_SOURCE]}]}, "`without`"),
        ({"include": [{"domain": "drug", "without": [ASPIRIN]}]}, "`without`"),
        (
            {
                "include": [
                    {"domain": "drug", "supply": "above 3", "where": [{"supply": "below 9"}]}
                ]
            },
            "two tests",
        ),
        ({"include": [{"codes": [ASPIRIN], "supply": "at least 2.5"}]}, "would round"),
        ({"exit": {"exposure": {"domain": "drug"}}}, "one list of drugs"),
        (
            {"index": {"every": [ASTHMA], "keep": "last"}, "required_follow_up": 9},
            "once it is chosen",
        ),
    ],
)
def test_what_atlas_would_read_otherwise_is_refused(site, tmp_path, keys, named):
    assert named in site.error(*export_command(site, tmp_path, keys))
