"""Missing data must not score as healthy."""

import uuid

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept
from phenotype_lib.scoring import apply
from phenotype_lib.scoring.data_shift_checks import MissingDataError
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import INDEX_CODE, PSYCH, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import hospital_library, released
from tests.support.models import released_model, written

CODE = pl.col("code")
DIAGNOSIS = CODE.str.starts_with("ICD9CM")
DRUG = CODE.str.starts_with("RxNorm") & (CODE != INDEX_CODE)
NUMBER = pl.col("patient_id").str.strip_prefix("p").cast(pl.Int32)
SIZE = 1200


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("guard"))
    features = PSYCH["features"] | {"covariates": ["age"]}
    hospital_library(workspace, SIZE, features=features, prior_observation=0)
    return workspace


@pytest.fixture(scope="module")
def elsewhere():
    return hospital_tables(SIZE, seed=1)


def apply_to(hospital, out, tables, change=lambda events: events, **options):
    name = uuid.uuid4().hex
    make_dataset(hospital, **tables | {"events": change(tables["events"])}, name=name)
    return apply(hospital, cohort="psych", dataset=name, out=out, **options)


def recoded(which, code):
    return lambda events: events.with_columns(
        code=pl.when(which).then(pl.lit(code)).otherwise(CODE)
    )


@pytest.mark.parametrize("patients", [3, 10, 40, 300])
def test_whole_data_of_any_size_passes(hospital, tmp_path, patients):
    manifest = apply_to(hospital, tmp_path, hospital_tables(patients, seed=patients))
    assert manifest["patients"] == patients and manifest["warnings"] == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda events: events.filter(~DIAGNOSIS), "ICD9CM has no events"),
        (lambda events: events.filter(~DRUG), "RxNorm has under 5% as many"),
        (lambda events: events.filter(~DIAGNOSIS | (NUMBER % 2 == 0)), "ICD9CM has about 50% as"),
        (recoded(DRUG & (NUMBER % 2 == 0), "NDC:00002143380"), "RxNorm is mapped for about 70%"),
        (recoded(CODE == "ICD9CM:401.9", "ICD9CM:999.12"), "ICD9CM is mapped for about 70%"),
        (recoded(DIAGNOSIS & (NUMBER % 3 == 0), "ICD10CM:F41.9"), "ICD9CM has about 70% as many"),
    ],
)
def test_a_breach_stops_it_and_the_last_outputs_stand(hospital, elsewhere, tmp_path, change, cause):
    apply(hospital, cohort="psych", out=tmp_path)
    before = written(tmp_path)
    with pytest.raises(MissingDataError, match=cause):
        apply_to(hospital, tmp_path, elsewhere, change)
    assert written(tmp_path).equals(before)


def test_an_allowed_breach_is_written_on_the_manifest(hospital, elsewhere, tmp_path):
    def without_drugs(events):
        return events.filter(~DRUG)

    with pytest.raises(MissingDataError, match="--allow-missing RxNorm"):
        apply_to(hospital, tmp_path, elsewhere, without_drugs, allow_missing=["ICD9CM"])
    manifest = apply_to(hospital, tmp_path, elsewhere, without_drugs, allow_missing=["rxnorm"])
    assert manifest["warnings"][0].startswith("Allowed: RxNorm")


def test_ages_that_have_gone_missing_stop_it(hospital, elsewhere, tmp_path):
    with pytest.raises(MissingDataError, match="age of far fewer"):
        apply_to(hospital, tmp_path, elsewhere | {"patients": elsewhere["patients"].head(100)})


def test_a_feed_that_stopped_lately_is_found_although_the_volume_hides_it(hospital, tmp_path):
    tables, as_of = hospital_tables(4000, seed=2), "2012-06-30"
    assert apply_to(hospital, tmp_path, tables, as_of=as_of)["warnings"] == []
    lost = DIAGNOSIS & (pl.col("date") > "2012-05-25")
    with pytest.raises(MissingDataError, match="ICD9CM has all but stopped"):
        apply_to(hospital, tmp_path, tables, lambda events: events.filter(~lost), as_of=as_of)


def test_an_early_day_is_no_breach_and_an_extract_cut_short_is(workspace, tmp_path):
    months = [f"{year}-{month:02}-01" for year in range(2010, 2015) for month in range(1, 13)]
    rows = [(f"p{n}", day, "ICD9CM:311") for n in range(200) for day in months]
    rows += [(f"p{n}", months[n % 48 + 6], INDEX_CODE) for n in range(200)]
    events = pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")
    make_dataset(workspace, events)
    cohort = make_cohort(workspace, index=PSYCH["index"], prior_observation=0)
    released_model(workspace, cohort, [("depression", Concept(("ICD9CM:311",)), 1.0)])
    assert apply(workspace, cohort="psych", as_of="2011-06-01", out=tmp_path)["patients"] > 40
    make_dataset(workspace, events.filter(pl.col("date") >= "2013"), name="short")
    with pytest.raises(MissingDataError, match="as many of the model's events"):
        apply(workspace, cohort="psych", dataset="short", as_of="2014-06-01", out=tmp_path)


def test_a_concept_alone_needs_one_of_its_systems(hospital, tmp_path):
    released(hospital, "snomed", ["SNOMED:44054006"])
    with pytest.raises(MissingDataError, match="no SNOMED events, so snomed finds nobody"):
        apply(hospital, cohort="psych", concepts=["snomed"], out=tmp_path)


def test_a_local_system_in_another_letter_case_stops_it(workspace, tmp_path):
    make_dataset(workspace, "patient_id|code\na|LAB:a1c\nb|ICD9CM:250.00", name="hospital")
    make_cohort(workspace, "name: all\ndataset: hospital")
    released(workspace, "diabetes", ["ICD9CM:250.00", "lab:a1c"])
    with pytest.raises(PhenoloopError, match="both LAB and lab"):
        apply(workspace, cohort="all", concepts=[], out=tmp_path)
