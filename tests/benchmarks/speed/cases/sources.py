"""The same events in each kind of export, through `ingest`."""

import os

import polars as pl

from phenotype_lib.core.codes.uris import URIS
from tests.benchmarks.speed.harness import Comparison, remove

PATIENT, DATE, SYSTEM, CODE = map(pl.col, ("patient_id", "date", "system", "code"))
TYPES = {"patient_id": pl.Int64, "date": pl.Date, "system": pl.String, "code": pl.String}
TIME = DATE.cast(pl.Datetime("us"))
WIDTH = 5


def run(bench):
    for name in WRITERS:
        yield ingested(bench, name)


def ingested(bench, name):
    folder, workspace = bench.scratch / "export", bench.scratch / "reader"
    folder.mkdir()
    path, written = WRITERS[name](pl.scan_csv(bench.csv / "*.csv", schema=TYPES), folder)
    os.sync()
    words = ["ingest", path, "--name", "export"]
    timing = bench.phenoloop(*words, workspace=workspace, before=lambda: remove(workspace))
    count = written.select(pl.len()).collect().item()
    assert f'"events": {count},' in timing.output
    remove(folder, workspace)
    return Comparison(f"ingest of {name} ({count:,} events)", timing)


def diagnoses(events):
    return events.filter(SYSTEM == "ICD9CM")


def meds(events, folder):
    rows = events.select(subject_id=PATIENT, time=TIME, code=SYSTEM + "/" + CODE)
    (folder / "data").mkdir()
    for shard in range(8):
        part = rows.filter(pl.col("subject_id") % 8 == shard).sort("subject_id", "time")
        part.sink_parquet(folder / "data" / f"{shard}.parquet")
    return folder, events


def omop(events, folder, suffix):
    concepts = events.select(SYSTEM, CODE).unique().with_row_index("id", 44_800_000).collect()
    blank = ["concept_name", "domain_id", "concept_class_id", "standard_concept", "invalid_reason"]
    concepts.select(
        concept_id="id", vocabulary_id=SYSTEM, concept_code=CODE, **dict.fromkeys(blank, SYSTEM)
    ).write_csv(folder / "concept.csv")
    rows = events.join(concepts.lazy(), on=["system", "code"]).select(
        condition_occurrence_id=pl.row_index(),
        person_id=PATIENT,
        condition_concept_id="id",
        condition_start_date=DATE,
        condition_source_value=CODE,
        condition_source_concept_id="id",
    )
    getattr(rows, f"sink_{suffix}")(folder / f"condition_occurrence.{suffix}")
    return folder, events


def mimic(events, folder):
    rows = diagnoses(events).with_columns(
        subject_id=PATIENT, hadm_id=PATIENT * 1000 + DATE.cast(pl.Int64) // 365
    )
    stays = rows.group_by("subject_id", "hadm_id").agg(admittime=TIME.min(), dischtime=TIME.max())
    stays.sink_csv(folder / "admissions.csv", datetime_format="%F %T")
    coded = rows.select("subject_id", "hadm_id", icd_code=CODE, icd_version=9)
    coded.sink_csv(folder / "diagnoses_icd.csv")
    return folder, pl.concat([rows.select("hadm_id"), stays.select("hadm_id")])


def wide(events, folder, names):
    """`WIDTH` diagnoses in a row."""
    rows = diagnoses(events).with_row_index()
    cells = {f"{names[2]}{n + 1}": CODE.get(n, null_on_oob=True) for n in range(WIDTH)}
    first = {names[0]: PATIENT.first(), names[1]: DATE.first()}
    claims = rows.group_by(pl.col("index") // WIDTH, maintain_order=True).agg(**first, **cells)
    claims.sink_csv(folder / "claims.csv")
    return rows


def synpuf(events, folder):
    return folder, wide(events, folder, ["DESYNPUF_ID", "CLM_THRU_DT", "ICD9_DGNS_CD_"])


def mapping(events, folder):
    path = folder / "map.yaml"
    path.write_text("{file: claims.csv, patient_id: mrn, date: seen, code: dx*, system: ICD9CM}")
    return path, wide(events, folder, ["mrn", "seen", "dx"])


def synthea(events, folder):
    rows = events.filter(SYSTEM == "RxNorm")
    patient = pl.format("{}-8d06-89de-ad63-0204a93e76c3", PATIENT)
    rows.select(
        START=DATE, PATIENT=patient, ENCOUNTER=patient, CODE=CODE, DESCRIPTION="Drug " + CODE
    ).sink_csv(folder / "medications.csv")
    return folder, rows


def fhir(events, folder):
    """A fifth of the diagnoses, since each takes twenty times the bytes."""
    rows = diagnoses(events).filter(PATIENT % 5 == 0)

    def concept(system, code):
        coding = pl.struct(system=pl.lit(system), code=code, display="Name of " + code)
        return pl.struct(coding=pl.concat_list(coding), text=code)

    terms = "http://terminology.hl7.org/CodeSystem/condition-"
    rows.select(
        resourceType=pl.lit("Condition"),
        id=pl.row_index().cast(pl.String),
        clinicalStatus=concept(f"{terms}clinical", pl.lit("active")),
        verificationStatus=concept(f"{terms}ver-status", pl.lit("confirmed")),
        code=concept(URIS["ICD9CM"], CODE),
        subject=pl.struct(reference=pl.format("Patient/{}", PATIENT)),
        recordedDate=pl.format("{}T22:58:16-05:00", DATE),
    ).sink_ndjson(folder / "Condition.ndjson")
    return folder, rows


WRITERS = {
    "MEDS": meds,
    "OMOP CSV": lambda *given: omop(*given, "csv"),
    "OMOP Parquet": lambda *given: omop(*given, "parquet"),
    "MIMIC": mimic,
    "SynPUF": synpuf,
    "a wide table by mapping": mapping,
    "Synthea": synthea,
    "FHIR": fhir,
}
