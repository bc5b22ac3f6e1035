"""Lists and rules find an OMOP row by its standard concept, whatever its source wrote."""

import json

import pytest

from phenotype_lib import Phenoloop
from tests.support.exports import write_files

CDM = {
    "concept.csv": """
        concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code,invalid_reason
        1,Ciprofloxacin,Drug,RxNorm,Ingredient,S,2551,
        2,Tablet,Drug,RxNorm,Clinical Drug,S,309309,
        3,Package,Drug,NDC,11-digit NDC,,00093086401,
        4,Product,Drug,NDC,9-digit NDC,,000930864,
        5,Injection,Drug,HCPCS,HCPCS,,J0744,
        6,Eye drops,Drug,RxNorm,Clinical Drug,S,309307,
        11,Heart failure,Condition,SNOMED,Disorder,S,84114007,
        12,Kidney disease,Condition,SNOMED,Disorder,S,709044004,
        13,Heart and kidney disease,Condition,ICD10CM,4-char,,I13.0,
        14,Chronic kidney disease,Condition,ICD10CM,4-char,,N18.9,
        21,History of event,Observation,SNOMED,Finding,S,392521001,
    """,
    "concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id\n1,2\n1,6\n",
    "concept_relationship.csv": """
        concept_id_1,concept_id_2,relationship_id,invalid_reason
        3,2,Maps to,
        13,11,Maps to,
        13,12,Maps to,
        14,12,Maps to,
    """,
    "person.csv": "person_id,gender_concept_id,year_of_birth\n"
    + "".join(f"{n},8532,1950\n" for n in range(1, 7)),
    "drug_exposure.csv": """
        person_id,drug_exposure_start_date,drug_concept_id,drug_source_concept_id,drug_source_value
        1,2020-01-01,2,3,00093086401
        2,2020-01-01,2,0,
        3,2020-01-01,2,4,000930864
        4,2020-01-01,2,5,J0744
        5,2020-01-01,2,0,CIPRO500
        6,2020-01-01,6,0,
    """,
    "condition_occurrence.csv": """
        person_id,condition_start_date,condition_concept_id,condition_source_concept_id
        1,2020-01-01,11,13
        1,2020-01-01,12,13
        2,2020-01-01,12,14
    """,
    "observation.csv": """
        person_id,observation_date,observation_concept_id,value_as_concept_id
        1,2020-01-01,21,11
        2,2020-01-01,21,12
    """,
}


@pytest.fixture(scope="module", params=["omop", "omop-standard"])
def loop(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("omop")
    loop, cdm = Phenoloop(folder / "workspace"), write_files(folder / "cdm", CDM)
    loop.add_vocabulary(cdm, name="athena")
    loop.ingest(cdm, name="d", format=request.param)
    return loop


def members(loop, **rule):
    cohort = loop.build({"name": "c", "dataset": "d", "include": [rule]})
    return "".join(sorted(cohort.patients["patient_id"]))


def import_set(loop, path, concept, less, **options):
    items = [{"concept": {"CONCEPT_ID": concept}, "includeDescendants": True}]
    items.append({"concept": {"CONCEPT_ID": less}, "isExcluded": True})
    path.write_text(json.dumps({"items": items}))
    loop.approve(*loop.import_concepts(path, **options))


def test_a_drug_is_found_whatever_its_source_code(loop):
    assert members(loop, codes=["RxNorm:309309"]) == "12345"
    assert members(loop, codes=["RxNorm:2551"]) == "123456"
    counts = loop.cohort("c").counts
    assert counts.filter(code="RxNorm:2551")["patient_id"].n_unique() == 6


def test_an_ingredient_less_its_eye_drops(loop, tmp_path):
    import_set(loop, tmp_path / "systemic.json", 1, less=6)
    assert members(loop, concept="systemic") == "12345"


def test_a_code_that_also_maps_to_an_excluded_concept_counts(loop, tmp_path):
    import_set(loop, tmp_path / "heart.json", 11, less=12, source_codes=True)
    assert "ICD10CM:I13.0" in str(loop.show("heart")["codes"])
    assert members(loop, concept="heart") == "1"


def test_two_histories_are_told_apart_by_their_value(loop):
    history = ["SNOMED:392521001"]
    assert members(loop, codes=history, result="SNOMED:709044004") == "2"
    assert members(loop, codes=history) == "12"
