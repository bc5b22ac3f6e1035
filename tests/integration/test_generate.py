"""`generate` against the OHDSI Phenotype Library's own SQL, and on hand-worked cases."""

import json
import tarfile

import polars as pl
import pytest

from phenotype_lib.cohort import build
from phenotype_lib.cohort.export import member_table
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.generation import generate
from phenotype_lib.ingest import ingest
from phenotype_lib.interchange.atlas_keys import KEYS
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.exports import Pickling, write_files
from tests.support.omop import connect, pairs, run_sql, write_cdm

CDM = {
    "concept.csv": """
        concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code,invalid_reason
        5,Aspirin,Drug,RxNorm,Ingredient,S,1191,
    """,
    "person.csv": "person_id,gender_concept_id,year_of_birth\n1,8532,1950\n",
    "observation_period.csv": """
        person_id,observation_period_start_date,observation_period_end_date
        1,2020-01-01,2020-12-31
    """,
    "drug_exposure.csv": """
        person_id,drug_concept_id,drug_exposure_start_date,days_supply
        1,5,2020-02-01,10
        1,5,2020-06-01,10
    """,
    "specimen.csv": "person_id,specimen_concept_id,specimen_date\n",
}
EXPOSURE = {"DrugCodesetId": 0, "GapDays": 0, "Offset": 0}


def features(definition):
    """Each key, with its value where that chooses a meaning."""
    rules = {key: value for key, value in definition.items() if key != "ConceptSets"}
    chooses = ("Type", "Op", "CountColumn", "DateField")
    said = [(k, v) for k, v in pairs(rules) if isinstance(k, str) and v not in ([], {}, None)]
    flags = {key for key, value in pairs(definition["ConceptSets"]) if value is True}
    return flags | {(k, v if k in chooses or isinstance(v, bool) else None) for k, v in said}


def test_a_sample_with_every_feature_gives_the_rows_of_its_sql(cli, public_data, tmp_path):
    with tarfile.open(public_data / "ohdsi_library" / "definitions.tar.xz", "r|xz") as archive:
        files = {m.name.lstrip("./"): archive.extractfile(m).read() for m in archive if m.isfile()}
    sample, seen = {}, set()
    for name in sorted((n for n in files if n.endswith(".json")), key=lambda n: len(files[n])):
        if new := features(definition := json.loads(files[name])) - seen:
            sample[name], seen = definition, seen | new
    assert KEYS.keys() - {key[0] for key in seen} == {"Demographic"}
    write_files(tmp_path, {name: json.dumps(each) for name, each in sample.items()})
    cdm = write_cdm(tmp_path / "cdm", sample.values())
    cli.json("vocab add", cdm)
    cli.json("ingest --name d", cdm)
    cli.json("generate --dataset d --out", tmp_path / "out", tmp_path / "json")
    scripts = [files[name.replace("json", "sql")].decode() for name in sample]
    expected = run_sql(connect(cdm), scripts).fetchall()
    assert sorted(pl.read_parquet(tmp_path / "out/cohort.parquet").rows()) == sorted(expected)
    assert len({row[0] for row in expected}) > 0.8 * len(sample)


@pytest.fixture
def run(workspace, tmp_path):
    add_vocabulary(workspace, write_files(tmp_path / "cdm", CDM))
    ingest(workspace, tmp_path / "cdm", name="d")

    def run(*files):
        generate(workspace, files, dataset="d", out=tmp_path / "out", executor=Pickling())
        return pl.read_parquet(tmp_path / "out/cohort.parquet").cast(pl.String).rows()

    return run


def atlas(path, entry=None, concept=5, **more):
    items = [{"concept": {"CONCEPT_ID": concept}}]
    primary = {
        "CriteriaList": [entry or {"DrugExposure": {"CodesetId": 0}}],
        "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
        "PrimaryCriteriaLimit": {"Type": "All"},
    }
    said = {"ConceptSets": [{"id": 0, "expression": {"items": items}}], "PrimaryCriteria": primary}
    path.write_text(json.dumps(said | {"ExpressionLimit": {"Type": "All"}} | more))
    return path


def test_a_censor_window_and_a_fixed_supply(run, tmp_path):
    window = {"StartDate": "2020-02-05", "EndDate": "2020-05-01"}
    fixed = {"CustomEra": EXPOSURE | {"DaysSupplyOverride": 3}}
    assert run(
        atlas(tmp_path / "7.json", EndStrategy={"CustomEra": EXPOSURE}, CensorWindow=window),
        atlas(tmp_path / "fixed.json", EndStrategy=fixed),
        atlas(tmp_path / "empty table.json", {"Specimen": {"CodesetId": 0}}),
    ) == [
        ("7", "1", "2020-02-05", "2020-02-11"),
        ("1", "1", "2020-02-01", "2020-02-04"),
        ("1", "1", "2020-06-01", "2020-06-04"),
    ]


def test_a_cohort_file_gives_the_members_of_build(run, workspace, tmp_path):
    text = "name: c\ndataset: d\nindex: {last: [RxNorm:1191]}\nprior_observation: 100\n"
    write_files(tmp_path, {"c.yaml": text})
    built = member_table(build(workspace, tmp_path / "c.yaml")).select("patient_id", "index_date")
    found = [row[1:3] for row in run(tmp_path / "c.yaml")]
    assert found == built.cast(pl.String).rows() == [("1", "2020-06-01")]


@pytest.mark.parametrize(
    ("rule", "lacking"),
    [("{domain: death}", "domain death"), ("{codes: [RxNorm:1191], value: above 1 mg}", "`value`")],
)
def test_it_refuses_in_the_words_of_build(run, workspace, tmp_path, rule, lacking):
    text = f"name: c\ndataset: d\nindex: {{last: [RxNorm:1191]}}\nexclude: [{rule}]\n"
    write_files(tmp_path, {"c.yaml": text})
    with pytest.raises(PhenoloopError, match=lacking) as built:
        build(workspace, tmp_path / "c.yaml")
    with pytest.raises(PhenoloopError) as generated:
        run(tmp_path / "c.yaml")
    assert str(built.value) in str(generated.value)


def test_what_cannot_be_run_is_named_and_changes_nothing(run, cli, tmp_path):
    run(atlas(tmp_path / "1.json"))
    before = (tmp_path / "out/cohort.parquet").read_bytes()
    atlas(tmp_path / "2.json", {"DrugExposure": {"Refills": {"Op": "gt", "Value": 1}}})
    atlas(tmp_path / "3.json", {"DrugEra": {"CodesetId": 0}})
    atlas(tmp_path / "4.json", concept=99)
    atlas(tmp_path / "5.json", InclusionRules=[{"name": "no expression"}])
    (tmp_path / "6.json").write_text("{")
    line = ("generate --dataset d --out", tmp_path / "out", tmp_path)
    message = cli.error(*line)
    for cause in ("Refills", "domain drug_era", "(99)", "'expression' is missing", "not JSON"):
        assert cause in message
    assert (tmp_path / "out/cohort.parquet").read_bytes() == before
    done = cli.json(*line, "--partial")
    assert (len(done["refused"]), [each["name"] for each in done["cohorts"]]) == (5, ["1.json"])
