"""MIMIC, OMOP, SynPUF and Synthea in small, and how a folder's format is told."""

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.events import stored_details
from tests.support.exports import load, write_files

MIMIC = {
    "ADMISSIONS.csv": "SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME\n1,10,2150-01-01,2150-01-09 15:00\n",
    "PATIENTS.csv": "SUBJECT_ID,GENDER,DOB,DOD\n1,F,1850-01-01 00:00:00,\n",
    "DIAGNOSES_ICD.csv": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,10,0029\n",
    "PROCEDURES_ICD.csv": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,10,0029\n",
    "CPTEVENTS.csv": "SUBJECT_ID,HADM_ID,CHARTDATE,CPT_CD\n1,10,,99291\n1,10,2150-01-02,G0272\n",
    "PRESCRIPTIONS.csv": """
        SUBJECT_ID,HADM_ID,STARTDATE,DRUG,NDC
        1,10,2150-01-03,Sertraline,00049490041
        1,10,2150-01-03,*NF* Saline,0
        1,10,2150-01-04,Heparin,
        1,10,2150-01-03,,0
    """,
    "D_ICD_DIAGNOSES.csv": "ICD9_CODE,LONG_TITLE\n0029,Our own name\n",
}
CONCEPT = """
    concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code,invalid_reason
    1,Diabetes,Condition,SNOMED,Disorder,S,44054006,
    2,Diabetes type II,Condition,ICD9CM,5-dig,,250.00,
    3,Family history,Observation,ICD9CM,4-dig,,V18.0,
"""
OMOP = {
    "person.csv": """
        person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth
        9007199254740993,8532,1950,3,
    """,
    "death.csv": "person_id,death_date\n9007199254740993,2021-01-01\n",
    "observation_period.csv": """
        person_id,observation_period_start_date,observation_period_end_date
        9007199254740993,2019-01-01,2019-06-30
        9007199254740993,2020-01-01,2020-12-31
        5,2020-01-01,2020-12-31
    """,
    "condition_occurrence.csv": """
        person_id,condition_start_date,condition_concept_id,condition_source_concept_id,condition_source_value
        9007199254740993,2020-01-01,1,2,25000
        9007199254740993,2020-01-02,1,0,DM2
        9007199254740993,2020-01-03,0,,4019
    """,
    "observation.csv": """
        person_id,observation_date,observation_concept_id,observation_source_concept_id
        9007199254740993,2020-01-04,0,3
    """,
}
SOURCE_CODES = ["ICD9CM:250.00", "SNOMED:44054006", "condition_source_value:4019", "ICD9CM:V18.0"]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "export"


def in_order(loaded):
    return [code for _, _, code in loaded.events]


def test_mimic3(workspace, folder):
    loaded = load(workspace, write_files(folder, MIMIC), format="mimic")
    assert loaded.events == [
        ("1", "2150-01-01", "Visit:IP"),
        ("1", "2150-01-02", "HCPCS:G0272"),
        ("1", "2150-01-03", "NDC:00049490041"),
        ("1", "2150-01-03", "drug:NF Saline"),
        ("1", "2150-01-04", "drug:Heparin"),
        ("1", "2150-01-09", "CPT4:99291"),
        ("1", "2150-01-09", "ICD9CM:002.9"),
        ("1", "2150-01-09", "ICD9Proc:00.29"),
    ]
    assert loaded.rejected == {"no code": 1}
    assert loaded.patients == {"1": ("2060-01-01", "F", None)}
    assert loaded.name("ICD9CM:002.9") == "Our own name"
    assert loaded.name("NDC:00049490041") == "Sertraline"


def test_every_way_that_mimic_records_a_death(workspace, folder):
    files = {
        "admissions.csv": """
            subject_id,hadm_id,admittime,dischtime,deathtime,hospital_expire_flag,discharge_location
            1,10,2150-01-01,2150-01-05,,0,HOME
            2,20,2150-01-01,2150-01-05,,0,HOME
            2,21,2150-02-01,2150-02-05,,1,
            3,30,2150-01-01,2150-01-05,,0,DIED
            4,40,2150-01-01,2150-01-05,2150-01-04,1,DIED
            5,50,2150-01-01,2150-01-05,,0,HOME
            6,60,2150-01-01,2150-01-05,,0,HOME
        """,
        "patients.csv": "subject_id,dod,dod_ssn,expire_flag\n1,,,0\n5,,2151-01-01,1\n6,,,1\n",
        "diagnoses_icd.csv": "subject_id,hadm_id,icd9_code\n4,40,0389\n",
    }
    loaded = load(workspace, write_files(folder, files), format="mimic")
    deaths = [loaded.patients[patient][2] for patient in "123456"]
    assert deaths == [None, "2150-02-05", "2150-01-05", "2150-01-04", "2151-01-01", "2150-01-05"]
    assert [e for e in loaded.events if e[2] != "Visit:IP"] == [("4", "2150-01-04", "ICD9CM:038.9")]


def test_mimic_labs(workspace, folder):
    files = {
        "labevents.csv": """
            subject_id,hadm_id,itemid,charttime,value,valuenum,valueuom,ref_range_lower,ref_range_upper
            1,10,50912,2150-01-02 08:00,___,1.4,mg/dL,0.5,1.2
            1,,51464,2150-01-03 08:00,NEG,,,,
        """,
        "d_labitems.csv": "itemid,label,fluid,loinc_code\n50912,Cr,Blood,2160-0\n51464,B,Urine,\n",
    }
    loaded = load(workspace, write_files(folder, files))
    assert stored_details(loaded.dataset, "value", "result", "low", "high", "visit") == [
        (1.4, None, 0.5, 1.2, 10),
        (None, "NEG", None, None, None),
    ]
    assert in_order(loaded) == ["LOINC:2160-0", "labitem:51464"]
    assert loaded.name("labitem:51464") == "B (Urine)"


def test_a_diagnosis_without_its_admission_has_no_date(workspace, folder):
    files = MIMIC | {"DIAGNOSES_ICD.csv": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,11,0029\n"}
    with pytest.raises(PhenoloopError, match="no date"):
        load(workspace, write_files(folder, files))


def test_omop_source_and_standard_codes(workspace, folder):
    write_files(folder, OMOP | {"concept.csv": CONCEPT})
    loaded = load(workspace, folder)
    assert in_order(loaded) == SOURCE_CODES
    assert loaded.patients == {"9007199254740993": ("1950-03-01", "F", "2021-01-01")}
    assert [start for _, start, _ in loaded.periods] == ["2019-01-01", "2020-01-01"]
    assert loaded.name("SNOMED:44054006") == "Diabetes"
    standard = load(workspace, folder, format="omop-standard")
    assert in_order(standard) == ["SNOMED:44054006", *SOURCE_CODES[1:]]


def test_omop_with_a_concept_table_cut_down_to_codes_and_names(workspace, folder):
    concept = write_files(folder, OMOP | {"concept.csv": CONCEPT}) / "concept.csv"
    columns = ["concept_id", "concept_name", "vocabulary_id", "concept_code"]
    pl.read_csv(concept, columns=columns, infer_schema=False).write_csv(concept)
    assert in_order(load(workspace, folder)) == SOURCE_CODES


def test_omop_rows_are_replaced_by_their_id(workspace, folder):
    header = "condition_occurrence_id,person_id,condition_start_date,condition_concept_id\n"
    for rows, append in (
        ("1,1,2020-01-01,5\n2,1,2020-01-02,6\n", False),
        ("2,1,2020-01-02,7\n", True),
    ):
        write_files(folder, {"condition_occurrence.csv": header + rows})
        loaded = load(workspace, folder, key="key", append=append)
    assert in_order(loaded) == ["OMOP:5", "OMOP:7"]


def test_omop_in_parquet_parts(workspace, folder, tmp_path):
    for path in write_files(tmp_path / "csv", OMOP | {"concept.csv": CONCEPT}).iterdir():
        (table := folder / path.stem).mkdir(parents=True)
        types = {"concept_code": pl.String} if path.stem == "concept" else None
        rows = pl.read_csv(path, try_parse_dates=True, schema_overrides=types)
        for number, part in enumerate(rows.iter_slices(2)):
            part.write_parquet(table / f"part-{number}.parquet")
    loaded = load(workspace, folder)
    assert in_order(loaded) == SOURCE_CODES
    assert loaded.patients == {"9007199254740993": ("1950-03-01", "F", "2021-01-01")}


def test_tables_may_be_named_with_a_schema_or_a_number(workspace, folder):
    files = {f"cdm.{name}".replace(".csv", "000.csv"): text for name, text in OMOP.items()}
    files |= {"concept.csv": CONCEPT, "export.jsonl": '{"log": 1}'}
    assert in_order(load(workspace, write_files(folder, files))) == SOURCE_CODES


def test_omop_takes_codes_from_a_vocabulary_added_later(workspace, folder, tmp_path):
    loaded = load(workspace, write_files(folder, OMOP))
    assert in_order(loaded)[:2] == ["OMOP:2", "OMOP:1"]
    assert all(word in loaded.report["notes"][0] for word in ("vocab add", "--replace"))
    add_vocabulary(workspace, write_files(tmp_path / "athena", {"CONCEPT.csv": CONCEPT}))
    assert in_order(load(workspace, folder, replace=True)) == SOURCE_CODES


def test_synpuf(workspace, folder):
    summary = (
        "DESYNPUF_ID,BENE_BIRTH_DT,BENE_DEATH_DT,BENE_SEX_IDENT_CD,"
        "BENE_HI_CVRAGE_TOT_MONS,BENE_SMI_CVRAGE_TOT_MONS\n00A,19300201,{},2,{},0\n"
    )
    files = {
        "DE1_0_2008_Beneficiary_Summary_File_Sample_1.csv": summary.format("", 3),
        "DE1_0_2009_Beneficiary_Summary_File_Sample_1.csv": summary.format("20090501", 5),
        "inpatient.csv": """
            DESYNPUF_ID,CLM_FROM_DT,CLM_THRU_DT,ICD9_DGNS_CD_1,ICD9_PRCDR_CD_1,ICD9_PRCDR_CD_2,HCPCS_CD_1
            00A,20081101,20081105,0029,0029,3893,99213
        """,
        "pde.csv": "DESYNPUF_ID,SRVC_DT,PROD_SRVC_ID\n00A,20090102,00049490041\n",
    }
    loaded = load(workspace, write_files(folder, files))
    stay = ["CPT4:99213", "ICD9CM:002.9", "ICD9Proc:00.29", "ICD9Proc:38.93"]
    drug = ("00A", "2009-01-02", "NDC:00049490041")
    visit = ("00A", "2008-11-01", "Visit:IP")
    assert loaded.events == [visit, *(("00A", "2008-11-05", code) for code in stay), drug]
    assert loaded.patients == {"00A": ("1930-02-01", "F", "2009-05-01")}
    assert loaded.periods == [("00A", "2008-10-01", "2009-05-31")]
    assert load(workspace, folder / "pde.csv", "one_file").events == [drug]


def test_synthea_with_a_system_column(workspace, folder):
    files = {
        "conditions.csv": """
            START,PATIENT,ENCOUNTER,SYSTEM,CODE,DESCRIPTION
            2020-01-01,a,e,http://snomed.info/sct,38341003,Hypertension
            2020-01-02,a,e,SNOMED-CT,44054006,Diabetes
        """,
        "immunizations.csv": "DATE,PATIENT,ENCOUNTER,CODE\n2020-01-03T23:10:00Z,a,e,08\n",
    }
    loaded = load(workspace, write_files(folder, files))
    assert in_order(loaded) == ["SNOMED:38341003", "SNOMED:44054006", "CVX:08"]
    assert loaded.name("SNOMED:38341003") == "Hypertension"


@pytest.mark.parametrize(
    ("files", "format", "message"),
    [
        (MIMIC | OMOP, None, r"several formats \(mimic, omop\)"),
        (MIMIC | {"old/DIAGNOSES_ICD.csv": MIMIC["DIAGNOSES_ICD.csv"]}, None, "one table twice"),
        ({"DIAGNOSES_ICD.csv": MIMIC["DIAGNOSES_ICD.csv"]}, None, "has no ADMISSIONS table"),
        (MIMIC, "omop", "cannot be read as OMOP"),
        (MIMIC, "fhir", "cannot be read as FHIR"),
        (MIMIC, "meds", "cannot be read as MEDS"),
        (MIMIC, "mapping", "add --mapping"),
        (MIMIC, "epic", "Valid formats: plain, mapping, mimic"),
    ],
)
def test_a_folder_that_does_not_fit(workspace, folder, files, format, message):
    with pytest.raises(PhenoloopError, match=message):
        load(workspace, write_files(folder, files), format=format)
