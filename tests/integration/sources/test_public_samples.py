"""Each reader on the public samples, event by event, against a reading with `csv` and `json`."""

import gzip
import json
import re
from collections import Counter

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.exports import load, write_files
from tests.support.exports import plain_rows as rows


def undotted(loaded):
    """Without the visits, which `test_sample_details.py` checks."""
    events = (event for event in loaded.events if not event[2].startswith("Visit:"))
    return Counter((patient, day, code.replace(".", "")) for patient, day, code in events)


def level(code):
    return f"CPT4:{code}" if code[0].isdigit() else f"HCPCS:{code}"


def named_drugs(path, date, discharges):
    """The prescriptions that have no NDC."""
    return Counter(
        (r["subject_id"], (r[date] or discharges[r["hadm_id"]])[:10], f"drug:{name}")
        for r in rows(path)
        if r["ndc"] in ("", "0")
        for name in [" ".join(r["drug"].replace("*", " ").replace(".", "").split())]
    )


def test_mimic3(workspace, public_data):
    folder = public_data / "mimic3_demo"
    out = {r["hadm_id"]: r["dischtime"] for r in rows(folder / "ADMISSIONS.csv.gz")}
    tables = {
        "DIAGNOSES_ICD": ("ICD9CM", "icd9_code", None),
        "PROCEDURES_ICD": ("ICD9Proc", "icd9_code", None),
        "CPTEVENTS": ("CPT4", "cpt_cd", "chartdate"),
        "PRESCRIPTIONS": ("NDC", "ndc", "startdate"),
    }
    expected = Counter(
        (r["subject_id"], (r.get(date) or out[r["hadm_id"]])[:10], f"{system}:{r[code]}")
        for name, (system, code, date) in tables.items()
        for r in rows(folder / f"{name}.csv.gz")
        if r[code] not in ("", "0")
    )
    loaded = load(workspace, folder)
    assert undotted(loaded) == expected + named_drugs(
        folder / "PRESCRIPTIONS.csv.gz", "startdate", out
    )
    assert loaded.report["patients"] == 100
    by_system = {
        "ICD9CM": 1761,
        "ICD9Proc": 506,
        "CPT4": 1579,
        "NDC": 8920,
        "drug": 1478,
        "Visit": 129,
    }
    assert loaded.report["events_by_system"] == by_system
    assert loaded.rejected == {}
    people = rows(folder / "PATIENTS.csv.gz")
    deaths = {r["subject_id"]: (r["gender"], r["dod"][:10]) for r in people}
    assert {patient: known[1:] for patient, known in loaded.patients.items()} == deaths
    assert min(birth for birth, _, _ in loaded.patients.values()) > "2000"  # none is 300 years old
    drug = next(r for r in rows(folder / "PRESCRIPTIONS.csv.gz") if r["drug"] == "Pantoprazole")
    assert "Pantoprazole" in loaded.name(f"NDC:{drug['ndc']}")
    assert loaded.name("CPT4:99291") is None


def test_mimic4(workspace, public_data):
    folder = public_data / "mimic4_demo" / "hosp"
    out = {r["hadm_id"]: r["dischtime"] for r in rows(folder / "admissions.csv.gz")}
    dx, px = {"9": "ICD9CM", "10": "ICD10CM"}, {"9": "ICD9Proc", "10": "ICD10PCS"}
    tables = {
        "diagnoses_icd": lambda r: f"{dx[r['icd_version']]}:{r['icd_code']}",
        "procedures_icd": lambda r: f"{px[r['icd_version']]}:{r['icd_code']}",
        "hcpcsevents": lambda r: level(r["hcpcs_cd"]),
        "prescriptions": lambda r: f"NDC:{r['ndc']}",
    }
    expected = Counter(
        (r["subject_id"], (r.get("chartdate") or r.get("starttime") or out[r["hadm_id"]])[:10], c)
        for name, code in tables.items()
        for r in rows(folder / f"{name}.csv.gz")
        if (c := code(r)) not in ("NDC:", "NDC:0")
    )
    loaded = load(workspace, folder.parent)
    assert undotted(loaded) == expected + named_drugs(
        folder / "prescriptions.csv.gz", "starttime", out
    )
    assert loaded.patients == {
        r["subject_id"]: (
            f"{int(r['anchor_year']) - int(r['anchor_age'])}-01-01",
            r["gender"],
            r["dod"] or None,
        )
        for r in rows(folder / "patients.csv.gz")
    }


def test_mimic4_agrees_with_its_meds_copy(workspace, public_data):
    native = load(workspace, public_data / "mimic4_demo", "native")
    meds = load(workspace, public_data / "mimic4_demo_meds", "meds")
    ours, theirs = (
        [event for event in loaded.events if event[2].startswith("ICD")]
        for loaded in (native, meds)
    )
    assert len(ours) == 4506 + 722
    assert ours == theirs
    assert native.patients == meds.patients
    assert meds.report["events"] == 916_166 - 100 - 100 - 31  # births, sexes and deaths


OMOP_TABLES = {
    "condition_occurrence": ("condition", "condition_start_date"),
    "procedure_occurrence": ("procedure", "procedure_date"),
    "drug_exposure": ("drug", "drug_exposure_start_date"),
    "visit_occurrence": ("visit", "visit_start_date"),
}


@pytest.mark.parametrize(
    ("sample", "format", "events", "patients"),
    [
        ("eunomia_gibleed", None, 171_485, 2694),
        ("eunomia_gibleed", "omop-standard", 171_485, 2694),
        ("mimic4_demo_omop", None, 53_969, 100),
    ],
)
def test_omop(workspace, public_data, sample, format, events, patients):
    folder = public_data / sample
    concepts = {
        r["concept_id"].removesuffix(".0"): f"{r['vocabulary_id']}:{r['concept_code'].strip()}"
        for r in rows(next(folder.glob("*concept.csv.gz")))
    }
    owners = {concepts[id]: id for id in sorted(concepts, key=int, reverse=True)}
    concepts = {id: code for code, id in owners.items()}
    concepts |= {"9201": "Visit:IP", "9202": "Visit:OP", "9203": "Visit:ER", "262": "Visit:ERIP"}
    expected = Counter()
    for name, (prefix, date) in OMOP_TABLES.items():
        for r in rows(folder / f"{name}.csv.gz"):
            ids = [r[f"{prefix}{kind}_concept_id"].removesuffix(".0") for kind in ("_source", "")]
            standard = format or concepts.get(ids[1], "").startswith("RxNorm")
            ids = [id for id in (ids[::-1] if standard else ids) if id not in ("", "0")]
            text = f"{prefix}_source_value"
            code = concepts.get(ids[0], f"OMOP:{ids[0]}") if ids else f"{text}:{r[text].strip()}"
            expected[r["person_id"].removesuffix(".0"), r[date][:10], code] += 1
    loaded = load(workspace, folder, format=format)
    assert Counter(loaded.events) == expected
    assert (loaded.report["events"], loaded.report["patients"]) == (events, patients)
    assert len({patient for patient, _, _ in loaded.periods}) == patients
    assert all(birth and sex for birth, sex, _ in loaded.patients.values())


@pytest.mark.parametrize(("sample", "patients"), [("claims_500", 500), ("inpatient", 10_000)])
def test_synpuf(workspace, public_data, sample, patients):
    folder = public_data / f"synpuf_{sample}"
    columns = {r"icd9_dgns_cd_\d+": "ICD9CM:{}".format, "icd9_prcdr_cd_1": "ICD9Proc:{}".format}
    columns |= {r"hcpcs_cd_\d+": level, "prod_srvc_id": "NDC:{}".format}
    expected = Counter()
    for path in folder.glob("*.gz"):
        claims = rows(path)
        coded = [(c, code) for c in claims[0] for p, code in columns.items() if re.fullmatch(p, c)]
        for r in claims if coded else ():
            day = r.get("clm_thru_dt") or r.get("nch_bene_dschrg_dt") or r["srvc_dt"]
            day = re.sub(r"(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", day)
            expected.update((r["desynpuf_id"], day, code(r[c])) for c, code in coded if r[c])
    loaded = load(workspace, folder)
    invalid = sum(n for reason, n in loaded.rejected.items() if "ICD9CM" in reason)
    assert not undotted(loaded) - expected
    assert (expected - undotted(loaded)).total() == invalid <= 3
    assert loaded.report["patients"] == patients
    assert all(birth and sex for birth, sex, _ in loaded.patients.values())


def test_synthea(workspace, public_data):
    folder = public_data / "synthea_csv"
    tables = {
        "conditions": "SNOMED",
        "procedures": "SNOMED",
        "medications": "RxNorm",
        "encounters": "SNOMED",
    }
    loaded = load(workspace, folder)
    assert undotted(loaded) == Counter(
        (r["patient"], r["start"][:10], f"{system}:{r['code']}")
        for name, system in tables.items()
        for r in rows(folder / f"{name}.csv.gz")
    )
    assert loaded.patients == {
        r["id"]: (r["birthdate"], r["gender"], r["deathdate"] or None)
        for r in rows(folder / "patients.csv.gz")
    }
    assert loaded.name("SNOMED:444814009") == "Viral sinusitis (disorder)"


def test_fhir(workspace, public_data):
    folder = public_data / "fhir_bulk_10"
    kinds = {
        "Condition": lambda r: (r["recordedDate"], "SNOMED", r["code"]),
        "Procedure": lambda r: (r["performedPeriod"]["start"], "SNOMED", r["code"]),
        "MedicationRequest": lambda r: (r["authoredOn"], "RxNorm", r["medicationCodeableConcept"]),
        "Encounter": lambda r: (
            r["period"]["start"],
            "SNOMED",
            *r["type"],
            *r.get("reasonCode", ()),
        ),
    }
    expected = Counter()
    for kind, read in kinds.items():
        with gzip.open(folder / f"{kind}.000.ndjson.gz") as file:
            for resource in map(json.loads, file):
                date, system, *concepts = read(resource)
                patient = resource["subject"]["reference"].removeprefix("Patient/")
                for concept in concepts:
                    expected[patient, date[:10], f"{system}:{concept['coding'][0]['code']}"] += 1
    loaded = load(workspace, folder)
    assert undotted(loaded) == expected
    assert (loaded.report["events_by_system"]["Visit"], len(loaded.patients)) == (1215, 13)
    assert loaded.name("RxNorm:314076") == "lisinopril 10 MG Oral Tablet"


def test_nhds_wide_layout(workspace, public_data, tmp_path):
    mapping = """
        patient_id: id
        codes:
          - {code: dx01..dx15, system: ICD9CM}
          - {code: "pc*", system: ICD9Proc}
    """
    write_files(tmp_path, {"nhds.yaml": mapping})
    path = public_data / "nhds2010" / "nhds2010.csv.gz"
    loaded = load(workspace, path, mapping=tmp_path / "nhds.yaml")
    assert loaded.report["events_by_system"] == {"ICD9CM": 1_105_849, "ICD9Proc": 222_503}
    assert loaded.report["patients"] == 151_551
    assert dict(loaded.dataset.codes().group_by("system").len().rows()) == {
        "ICD9CM": 8083,
        "ICD9Proc": 2425,
    }


def test_uci_codes_that_lost_zeros_are_named_and_never_stored(workspace, public_data, tmp_path):
    mapping = '{patient_id: patient_nbr, code: diag_1..diag_3, system: ICD9CM, missing: "?"}'
    options = {"mapping": write_files(tmp_path, {"uci.yaml": mapping}) / "uci.yaml"}
    path = public_data / "uci_diabetes130" / "diabetic_data.csv.gz"
    with pytest.raises(PhenoloopError, match=r"damaged code.*lost zeros"):
        load(workspace, path, **options)
    # 250 may have been 250.00, so a small allowance must not let the rest through.
    with pytest.raises(PhenoloopError, match="lost zeros"):
        load(workspace, path, max_rejected=0.1, **options)


def test_mimic_drugs_roll_up_and_the_rest_is_kept(workspace, public_data):
    maps = public_data / "vocab_rxnorm"
    products = {r["ndc"]: r["rxcui"] for r in rows(maps / "ndc2rxcui_partial.csv.gz")}
    ingredients = {}
    for r in rows(maps / "rxcui2in.csv.gz"):
        ingredients.setdefault(r["rxcui"], set()).add(r["rxcui_ingr"])
    expected = Counter()
    for r in rows(public_data / "mimic3_demo" / "PRESCRIPTIONS.csv.gz"):
        if (product := products.get(r["ndc"], "0")) not in ("", "0"):
            expected.update(f"RxNorm:{code}" for code in ingredients.get(product, [product]))
        elif r["ndc"] not in ("", "0"):
            expected[f"NDC:{r['ndc']}"] += 1
    add_vocabulary(workspace, maps)
    loaded = load(workspace, public_data / "mimic3_demo")
    drugs = loaded.dataset.codes().filter(pl.col("system").is_in(["NDC", "RxNorm"]))
    assert dict(drugs.select("code", "events").rows()) == expected
    assert 0 < loaded.report["events_by_system"]["NDC"] < 100
    assert loaded.name("RxNorm:4603") == "furosemide"
