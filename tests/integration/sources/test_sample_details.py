"""Values, visits and ends in the public samples, against a reading with `csv`."""

from collections import Counter
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl

from tests.support.events import detailed_events
from tests.support.exports import load, plain_rows


def stored(loaded, prefix, *columns):
    events = detailed_events(loaded.dataset, *columns).filter(
        pl.col("code").str.starts_with(prefix)
    )
    texts = pl.col("code").str.replace(".", "", literal=True), pl.col(pl.Date).cast(pl.String)
    return Counter(events.with_columns(texts).rows())


def test_mimic_stays_positions_and_ends(workspace, public_data):
    folder = public_data / "mimic3_demo"
    loaded, stays = load(workspace, folder), plain_rows(folder / "ADMISSIONS.csv.gz")
    assert stored(loaded, "Visit", "end", "visit") == Counter(
        (r["subject_id"], r["admittime"][:10], "Visit:IP", r["dischtime"][:10], int(r["hadm_id"]))
        for r in stays
    )
    assert Counter(
        e[2:] for e in stored(loaded, "ICD9CM", "visit", "position").elements()
    ) == Counter(
        (f"ICD9CM:{r['icd9_code']}", int(r["hadm_id"]), int(r["seq_num"]))
        for r in plain_rows(folder / "DIAGNOSES_ICD.csv.gz")
    )
    assert stored(loaded, "NDC", "end") == Counter(
        (r["subject_id"], start, f"NDC:{r['ndc']}", end if end >= start else None)
        for r in plain_rows(folder / "PRESCRIPTIONS.csv.gz")
        if r["ndc"] not in ("", "0")
        for start, end in [(r["startdate"][:10], r["enddate"][:10])]
    )
    assert "Tables not read: ICUSTAYS.csv.gz." in loaded.report["notes"]


def test_mimic_labs(workspace, public_data):
    folder = public_data / "mimic3_demo_labs"
    loinc = {r["itemid"]: r["loinc_code"] for r in plain_rows(folder / "D_LABITEMS.csv.gz")}
    assert stored(load(workspace, folder), "LOINC", "value", "unit", "result") == Counter(
        (r["subject_id"], r["charttime"][:10], f"LOINC:{loinc[r['itemid']]}", *reading)
        for r in plain_rows(folder / "LABEVENTS.csv.gz")
        if loinc[r["itemid"]]
        for value, unit, text in [(r["valuenum"], r["valueuom"].strip(), r["value"].strip())]
        for flag in ["abnormal" if r["flag"] == "abnormal" else None]
        for reading in [
            (float(value), unit or None, flag) if value else (None, unit or None, text or flag)
        ]
    )


def test_meds_values_keep_their_decimals(workspace, public_data):
    folder, code = public_data / "mimic4_demo_meds", "LAB//50912//mg/dL"
    rows = pl.read_parquet(next(folder.glob("*.parquet"))).filter(code=code)
    assert rows["value"].count() > 1000
    assert stored(load(workspace, folder), f"MEDS:{code}", "value", "unit") == Counter(
        (str(patient), str(time.date()), f"MEDS:{code}", value and round(value, 2), "mg/dL")
        for patient, time, value in rows.select("subject_id", "time", "value").rows()
    )


def test_synpuf_settings_and_supplies(workspace, public_data):
    folder = public_data / "synpuf_claims_500"
    loaded, stays = load(workspace, folder), plain_rows(folder / "inpatient.csv.gz")
    assert stored(loaded, "Visit", "end", "visit") == Counter(
        (r["desynpuf_id"], r["clm_admsn_dt"], "Visit:IP", r["nch_bene_dschrg_dt"], int(r["clm_id"]))
        for r in stays
        if r["segment"] == "1"
    )
    assert stored(loaded, "NDC", "supply") == Counter(
        (r["desynpuf_id"], r["srvc_dt"], f"NDC:{r['prod_srvc_id']}", int(r["days_suply_num"]))
        for r in plain_rows(folder / "pde.csv.gz")
    )
    diabetes = stored(loaded, "ICD9CM:250.00", "visit_type", "position")
    assert Counter(event[3:] for event in diabetes.elements()) == Counter(
        ("Visit:IP" if kind == "inpatient" else "Visit:OP", n)
        for kind in ("inpatient", "outpatient", "carrier")
        for r in plain_rows(folder / f"{kind}.csv.gz")
        for n in range(1, 6)
        if r[f"icd9_dgns_cd_{n}"] == "25000"
    )


def test_synthea_visits(workspace, public_data):
    folder = public_data / "synthea_csv"
    assert stored(load(workspace, folder), "Visit:ER", "end", "visit_type") == Counter(
        (r["patient"], r["start"][:10], "Visit:ER", r["stop"][:10], "Visit:ER")
        for r in plain_rows(folder / "encounters.csv.gz")
        if r["encounterclass"] == "emergency"
    )


def test_eicu_loads_from_its_mapping(workspace, public_data):
    folder, mapping = (
        public_data / "eicu_demo",
        Path(__file__).parents[3] / "examples/eicu/mapping.yaml",
    )
    stays = {r["patientunitstayid"]: r for r in plain_rows(folder / "patient.csv.gz")}

    def day(stay, minutes):
        admitted = datetime.fromisoformat(f"2015-01-01 {stays[stay]['unitadmittime24']}")
        return str((admitted + timedelta(minutes=int(minutes))).date())

    loaded, expected = load(workspace, folder, mapping=mapping), Counter()
    for r in plain_rows(folder / "diagnosis.csv.gz"):
        for code in filter(None, r["icd9code"].split(", ")):
            heading, stay = code.partition(".")[0], r["patientunitstayid"]
            is_old = heading[0] in "0123456789V" or len(heading) == 4
            if len(heading) > 2:  # the others have lost a zero
                code = f"ICD{9 if is_old else 10}CM:{code.replace('.', '').rstrip('X')}"
                expected[stay, day(stay, r["diagnosisoffset"]), code] += 1
    found = stored(loaded, "ICD")
    assert (found - expected, expected - found) == ({}, {})
    assert {stay: (born, died) for stay, (born, _, died) in loaded.patients.items()} == {
        stay: (
            str(date(2015 - int(r["age"].replace("> 89", "90")), 1, 1)) if r["age"] else None,
            day(stay, r["hospitaldischargeoffset"])
            if r["hospitaldischargestatus"] == "Expired"
            else None,
        )
        for stay, r in stays.items()
    }
