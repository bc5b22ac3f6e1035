"""Cohorts of ours go out as ATLAS cohorts and come back, on the Eunomia sample."""

import json
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from phenotype_lib.authoring import documents
from phenotype_lib.authoring.counting import count_cohort, read_definition
from phenotype_lib.criteria.leaks import sees_future
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support import peers

AMOXICILLIN, ACETAMINOPHEN = "RxNorm:723", "RxNorm:161"
SINUSITIS, BRONCHITIS, OTITIS = "SNOMED:444814009", "SNOMED:10509002", "SNOMED:65363002"
COHORTS = {
    1: {
        "index": {"first": [AMOXICILLIN]},
        "include": [{"sex": "F"}, {"codes": [SINUSITIS], "min_count": 2}],
        "exclude": [{"codes": [BRONCHITIS], "days": [-365, 0]}],
        "exit": {"days": 30},
    },
    2: {
        "index": {"every": [SINUSITIS], "washout": 365},
        "prior_observation": 180,
        "include": [{"any": [{"codes": [OTITIS]}, {"codes": [BRONCHITIS], "days": [-900, -1]}]}],
        "exit": {"days": 400, "censor": [{"codes": [BRONCHITIS]}], "merge_gap": 30},
    },
    3: {
        "index": {"first": {"codes": [SINUSITIS], "min_count": 3}},
        "include": [{"codes": [ACETAMINOPHEN], "max_count": 1}],
    },
}


@pytest.fixture(scope="module")
def site(public_data, tmp_path_factory):
    """A command line on Eunomia, and the folder of `COHORTS` as it has exported them."""
    folder = tmp_path_factory.mktemp("atlas")
    cli = Command(Workspace(folder / "workspace"))
    cli.json("vocab add", public_data / "eunomia_gibleed")
    cli.json("ingest --name eunomia", public_data / "eunomia_gibleed")
    (folder / "exported").mkdir()
    for number, keys in COHORTS.items():
        (path := folder / "cohort.yaml").write_text(yaml.safe_dump({"name": str(number)} | keys))
        assert cli.json("library import", path)["entries"][0]["kind"] == "cohort"
        cli.json(f"library approve {number}")
        out = folder / "exported" / f"{number}.json"
        cli.json(f"library export {number} --format atlas --out", out)
    return cli, folder / "exported"


def generated(cli, out, *definitions):
    cli.json("generate --dataset eunomia --out", out, *definitions)
    return pl.read_parquet(out / "cohort.parquet")


def assert_same(ours, theirs):
    assert ours["cohort_definition_id"].value_counts()["count"].min() > 20
    assert_frame_equal(ours, theirs.cast(ours.schema), check_row_order=False)


def test_circe_finds_the_same_members_in_an_export(site, public_data, tmp_path):
    peers.require("circe")
    cli, exported = site
    script, out = Path(peers.__file__).with_name("run_circe.py"), tmp_path / "circe.csv"
    cdm = public_data / "eunomia_gibleed"
    python = peers.PEERS / "circe/bin/python"
    subprocess.run([python, "-P", script, cdm, out, *exported.iterdir()], check=True)
    ours = generated(cli, tmp_path / "ours", *COHORTS)
    assert_same(ours, pl.read_csv(out, try_parse_dates=True))


def test_an_export_is_imported_whole_and_finds_the_same_members(site, tmp_path):
    cli, exported = site
    for number in COHORTS:
        entries = cli.json(f"library import --name 1{number}", exported / f"{number}.json")[
            "entries"
        ]
        assert [each["name"] for each in entries if each["kind"] == "cohort"] == [f"1{number}"]
        cli.json(f"library approve 1{number}")
    again = generated(cli, tmp_path / "again", *(f"1{number}" for number in COHORTS))
    again = again.with_columns(pl.col("cohort_definition_id") - 10)
    assert_same(generated(cli, tmp_path / "ours", *COHORTS), again)


def test_a_cohort_is_compared_published_and_taken_in_elsewhere(site, cli, tmp_path):
    home, _ = site
    for days in (30, 60):
        keys = COHORTS[1] | {"name": "users", "exit": {"days": days}}
        (path := tmp_path / "users.yaml").write_text(yaml.safe_dump(keys))
        home.json("library import", path)
        home.json("library approve users")
    changes = home.run("library diff users").stdout
    assert "30 days" in changes and "60 days" in changes
    home.json("library publish", tmp_path / "site")
    assert list((tmp_path / "site").rglob("users-v2-atlas.json"))
    cli.json("library import", tmp_path / "site")
    here, there = (each.json("library show users") for each in (home, cli))
    assert (here["hash"], here["outline"]) == (there["hash"], there["outline"])


def test_what_the_other_side_cannot_say_is_refused_by_name(site, tmp_path):
    cli, exported = site
    keys = COHORTS[1] | {"name": "adults", "include": [{"age": [18, None]}]}
    (path := tmp_path / "adults.yaml").write_text(yaml.safe_dump(keys))
    cli.json("library import", path)
    assert "an age in completed years" in cli.error(
        "library export adults@draft --format atlas --out", tmp_path / "adults.json"
    )
    document = json.loads((exported / "1.json").read_text())
    document["PrimaryCriteria"]["CriteriaList"][0]["DrugExposure"]["LotNumber"] = {"Text": "x"}
    (path := tmp_path / "lots.json").write_text(json.dumps(document))
    assert "LotNumber" in cli.error("library import --prefix new-", path)
    entries = cli.json("library import --prefix new- --partial", path)["entries"]
    assert {entry["kind"] for entry in entries} == {"concept"}


def test_an_exported_ingredient_finds_its_products(site, public_data, tmp_path):
    cli, _ = site
    (path := tmp_path / "drug.csv").write_text(f"concept,code\nantibiotic,{AMOXICILLIN}\n")
    cli.json("library import", path)
    cli.json("library export antibiotic@draft --format atlas --out", out := tmp_path / "set.json")
    [item] = json.loads(out.read_text())["items"]
    assert item["includeDescendants"]
    cdm = public_data / "eunomia_gibleed"
    users = f"""select count(distinct person_id) from '{cdm}/drug_exposure.csv.gz'
        join '{cdm}/concept_ancestor.csv.gz' on drug_concept_id = descendant_concept_id
        where ancestor_concept_id = {item["concept"]["CONCEPT_ID"]}"""
    assert duckdb.sql(users).fetchall() == [(2130,)]


@pytest.mark.parametrize("number", COHORTS)
def test_an_atlas_file_in_the_editor_counts_what_it_generates(site, tmp_path, number):
    cli, file = site[0], site[1] / f"{number}.json"
    keys = documents.open_file(cli.workspace, file.name, file.read_bytes())["definition"]
    outcome = {"outcome": {"codes": ["SNOMED:10509002"], "days": [1, 365]}}
    for document in (keys, keys | outcome):
        assert documents.check(cli.workspace, "cohort", document)["mistake"] is None
    spec = read_definition(cli.workspace, keys | {"dataset": "eunomia"})
    assert spec.allow_future == sees_future(spec)
    found = count_cohort(cli.workspace, spec, user="carl")
    rows = generated(cli, tmp_path / "out", file)
    assert found["patients"] == rows["subject_id"].n_unique() > 0
    assert found.get("episodes", found["patients"]) == rows.height
