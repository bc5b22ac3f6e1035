import gzip
import json
from datetime import date

import pytest

from phenotype_lib.core.codes.uris import URIS
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.fhir import lines
from tests.support.events import detailed_events, stored_details
from tests.support.exports import load

DAY = "2020-01-02"


def concept(*codes):
    pairs = (code.rsplit(":", 1) for code in codes)
    return {"coding": [{"system": URIS.get(system, system), "code": c} for system, c in pairs]}


def resource(kind, **elements):
    return {"resourceType": kind, "id": "r", "subject": {"reference": "Patient/007"}} | elements


def condition(*codes, **elements):
    return resource("Condition", code=concept(*codes), **({"recordedDate": DAY} | elements))


def request(**elements):
    return resource("MedicationRequest", authoredOn=DAY, **elements)


@pytest.fixture
def export(workspace, tmp_path):
    def run(*resources, **options):
        (folder := tmp_path / "export").mkdir(exist_ok=True)
        for each in resources:
            with (folder / f"1.{each['resourceType']}.ndjson").open("a") as file:
                print(json.dumps(each), file=file)
        return load(workspace, folder, **options)

    return run


def test_records_of_what_did_not_happen_are_left_out_and_counted(export):
    statuses = ("confirmed", "refuted", "entered-in-error")
    drug = {"medicationCodeableConcept": concept("RxNorm:36437")}
    loaded = export(
        *(condition("ICD10CM:I10", verificationStatus=concept(f"x:{s}")) for s in statuses),
        *(
            resource("Procedure", status=status, code=concept("CPT4:99213"), performedDateTime=DAY)
            for status in ("completed", "not-done", "entered-in-error")
        ),
        request(status="stopped", **drug),
        request(status="entered-in-error", **drug),
        request(status="active", doNotPerform=True, **drug),
        resource("MedicationStatement", status="not-taken", dateAsserted=DAY, **drug),
    )
    assert loaded.codes == ["CPT4:99213", "ICD10CM:I10", "RxNorm:36437"]
    assert loaded.rejected == {
        "marked entered-in-error": 3,
        "marked refuted": 1,
        "marked not-done": 1,
        "marked do-not-perform": 1,
        "marked not-taken": 1,
    }


def test_a_later_export_retracts_and_corrects_by_id(export, tmp_path):
    export(*(condition(f"ICD10CM:A0{n}", id=str(n)) for n in (1, 2, 3)), key="key")
    (tmp_path / "export").rename(tmp_path / "earlier")
    refuted = condition("ICD10CM:A01", id="1", verificationStatus=concept("x:refuted"))
    loaded = export(refuted, condition("ICD10CM:B02", id="2"), append=True)
    assert loaded.codes == ["ICD10CM:A03", "ICD10CM:B02"]


def test_icd9_procedures_and_diagnoses_share_a_uri(export):
    loaded = export(
        condition("ICD9CM:002.9"),
        condition("ICD9CM:38.9"),
        *(
            resource("Procedure", code=concept(f"ICD9CM:{code}"), performedDateTime=DAY)
            for code in ("00.29", "0117", "V58.11")
        ),
        max_rejected=0.5,
    )
    assert loaded.codes == ["ICD9CM:002.9", "ICD9CM:V58.11", "ICD9Proc:00.29", "ICD9Proc:01.17"]
    assert [reason[:7] for reason in loaded.rejected] == ["damaged"]


def test_codings(export):
    loaded = export(
        condition("urn:oid:1.2.3:99", "SNOMED:38341003", "urn:oid:2.16.840.1.113883.6.90:I10"),
        condition("https://example.org/dx:A1"),
        condition("http://terminology.hl7.org/CodeSystem/v3-NullFlavor:UNK"),
        request(medicationCodeableConcept=concept("NDC:0049-4900-66", "RxNorm:208149")),
        resource("Observation", code=concept("LOINC:4548-4"), effectiveDateTime=DAY),
        resource(
            "Immunization",
            subject={},
            patient={"reference": "urn:uuid:007"},
            vaccineCode=concept("CVX:08"),
            occurrenceDateTime=DAY,
        ),
    )
    assert loaded.codes == [
        "CVX:08",
        "ICD10CM:I10",
        "LOINC:4548-4",
        "RxNorm:208149",
        "example.org/dx:A1",
    ]
    assert (list(loaded.patients), loaded.rejected) == (["007"], {"no code": 1})


def test_a_drug_may_be_referred_to_or_contained(export):
    inner = {"resourceType": "Medication", "id": "in", "code": concept("NDC:0049-4900-66")}
    role = {"resourceType": "PractitionerRole", "id": "who", "code": [concept("x:doctor")]}
    loaded = export(
        resource("Medication", id="m1", code=concept("RxNorm:36437")),
        request(medicationReference={"reference": "https://example.org/Medication/m1/_history/3"}),
        request(medicationReference={"reference": "#in"}, contained=[role, inner]),
        request(medicationReference={"reference": "Medication/absent"}),
        max_rejected=0.5,
    )
    assert loaded.codes == ["NDC:00049490066", "RxNorm:36437"]
    assert loaded.rejected == {"its Medication is not in the export": 1}


def test_a_condition_is_dated_when_it_was_known(export):
    onset = {"onsetDateTime": "2019-05-05"}
    loaded = export(
        resource(
            "Encounter", id="e", period={"start": "2020-03-01", "end": "2020-03-09T01:00:00Z"}
        ),
        condition("ICD10CM:A01", recordedDate="2020-01-02T23:30:00-08:00", **onset),
        condition(
            "ICD10CM:A02", recordedDate=None, encounter={"reference": "Encounter/e"}, **onset
        ),
        condition("ICD10CM:A03", recordedDate="2020", **onset),
        condition("ICD10CM:A04", recordedDate="2020-01"),
    )
    assert {code[-3:]: day for _, day, code in loaded.events if "ICD" in code} == {
        "A01": "2020-01-02",
        "A02": "2020-03-09",
        "A03": "2019-05-05",
    }
    assert loaded.rejected == {"resource without a day": 1}


def test_patients_and_notes(export):
    loaded = export(
        condition("ICD10CM:I10", recordedDate="2001-02-03"),
        condition("ICD10CM:I10"),
        resource("Patient", id="007", gender="female", birthDate="1950", deceasedBoolean=True),
        resource("Patient", id="7", gender="male", deceasedDateTime="2020-05-06T23:00:00-05:00"),
        resource("AllergyIntolerance", code=concept("RxNorm:7980")),
    )
    assert loaded.patients == {"007": ("1950-01-01", "F", DAY), "7": (None, "M", "2020-05-06")}
    assert "Not read: AllergyIntolerance." in loaded.report["notes"]
    assert any("deceased without a date" in note for note in loaded.report["notes"])


@pytest.mark.parametrize("piece_bytes", [1, 97, 10**6])
def test_pieces_keep_every_line_and_its_number(workspace, tmp_path, monkeypatch, piece_bytes):
    monkeypatch.setattr(lines, "PIECE_BYTES", piece_bytes * 7)
    good, other = json.dumps(condition("ICD10CM:I10")), json.dumps(resource("Patient"))
    text = f"\ufeff{good}\r\n\r\n{good[:-9]}\n{other}\n{good}"
    (path := tmp_path / "Condition.ndjson").write_text(text)
    with pytest.raises(
        PhenoloopError, match=r"(?s)another type.*\(row 4\).*R4 resource: 1 \(row 3\)"
    ):
        load(workspace, path)
    assert load(workspace, path, max_rejected=0.5).report["events"] == 2


def test_a_download_that_was_cut_short_is_refused(workspace, tmp_path):
    text = "".join(json.dumps(condition(f"SNOMED:{100000 + n}")) + "\n" for n in range(2000))
    (path := tmp_path / "Condition.ndjson.gz").write_bytes(gzip.compress(text.encode())[:-200])
    with pytest.raises(PhenoloopError, match="cut short"):
        load(workspace, path)


def test_what_was_only_considered_or_prepared_is_no_event(export):
    drug = {"medicationCodeableConcept": concept("RxNorm:36437")}
    loaded = export(
        *(request(intent=intent, **drug) for intent in ("proposal", "plan", "order")),
        request(intent="plan", reportedBoolean=True, **drug),
        resource("MedicationDispense", status="preparation", whenPrepared=DAY, **drug),
        condition("ICD10CM:I10", verificationStatus=concept("x:differential")),
        resource("Encounter", status="planned", period={"start": DAY}),
    )
    assert loaded.codes == ["RxNorm:36437"] * 2
    reasons = ("proposal", "plan", "preparation", "differential", "planned")
    assert loaded.rejected == {f"marked {reason}": 1 for reason in reasons}


def test_values_components_and_ranges(export):
    def observation(code, **elements):
        return resource("Observation", code=concept(code), effectiveDateTime=DAY, **elements)

    mm = {"unit": "mmHg", "system": "http://unitsofmeasure.org", "code": "mm[Hg]"}
    ranges = [
        {"low": {"value": 90} | mm, "high": {"value": 120}},
        {"high": {"value": 130}, "type": concept("x:treatment")},
    ]
    part = {"code": concept("x:b"), "valueQuantity": {"value": 141} | mm, "referenceRange": ranges}
    loaded = export(
        observation("x:a", component=[part]),
        observation("x:c", valueQuantity={"value": 0.5, "comparator": "<", "unit": "g"}),
        observation("x:d", valueCodeableConcept=concept("SNOMED:10828004")),
        observation("x:e", valueInteger=0),
    )
    assert stored_details(loaded.dataset, "value", "unit", "low", "high", "result") == [
        (None, None, None, None, None),
        (141, "mm[Hg]", 90, 120, None),
        (None, "g", None, None, "<0.5"),
        (None, None, None, None, "SNOMED:10828004"),
        (0, None, None, None, None),
    ]


def test_an_encounter_is_a_visit_and_ranks_its_diagnoses(export):
    stay = {
        "class": {"code": "IMP"},
        "period": {"start": "2020-01-01T23:00:00-08:00", "end": "2020-01-05T01:00:00Z"},
        "type": [concept("SNOMED:32485007")],
        "diagnosis": [{"condition": {"reference": "Condition/r"}, "rank": 1}],
    }
    loaded = export(
        resource("Encounter", id="7", **stay),
        condition("ICD10CM:I10", encounter={"reference": "Encounter/7"}),
    )
    assert [code for *_, code in loaded.events] == ["SNOMED:32485007", "Visit:IP", "ICD10CM:I10"]
    assert stored_details(loaded.dataset, "visit", "visit_type", "end", "position")[1:] == [
        (7, "Visit:IP", date(2020, 1, 5), None),
        (7, "Visit:IP", None, 1),
    ]


def test_a_replaced_patient_is_merged_and_a_year_of_death_lasts_to_its_end(export):
    link = {"other": {"reference": "Patient/new"}, "type": "replaced-by"}
    loaded = export(
        condition("ICD10CM:I10"),
        resource("Patient", id="007", gender="male", link=[link]),
        resource("Patient", id="new", gender="female", deceasedDateTime="2020"),
    )
    assert loaded.events == [("new", DAY, "ICD10CM:I10")]
    assert loaded.patients == {"new": (None, "F", "2020-12-31")}


def test_resources_that_share_their_content_keep_their_own_patients_days_and_values(export):
    def weight(subject, day, value):
        quantity = {"value": value, "unit": "kg"}
        own = {"subject": {"reference": subject}, "issued": day, "valueQuantity": quantity}
        return resource("Observation", code=concept("x:w", "y:w")) | own

    waiting = {"status": "in-progress", "medicationCodeableConcept": concept("RxNorm:36437")}
    loaded = export(
        weight("Patient/a", "2020-01-01", 70),
        weight("https://example.org/Patient/b/_history/2", "2020-01-03", 81.5),
        weight("Group/g", DAY, 1),
        weight("Patient/a", DAY, [1]),
        weight("Patient/a", DAY, 1) | {"code": {"coding": [{"code": 250.10}]}},
        resource("MedicationDispense", whenPrepared=DAY, **waiting),
        resource("MedicationDispense", whenHandedOver=DAY, **waiting),
        max_rejected=0.5,
    )
    assert detailed_events(loaded.dataset, "value").rows() == [
        ("007", DAY, "RxNorm:36437", None),
        ("a", "2020-01-01", "x:w", 70),
        ("b", "2020-01-03", "x:w", 81.5),
    ]
    assert loaded.rejected == {
        "not a FHIR R4 resource": 2,
        "about a group, not a patient": 1,
        "marked in-progress": 1,
    }


def test_an_encounter_that_cannot_be_read_stops_the_load(export):
    stay = resource("Encounter", period={"start": DAY})
    with pytest.raises(PhenoloopError, match=r"Line 2 of 1\.Encounter\.ndjson is not a FHIR R4"):
        export(stay, stay | {"class": "IMP"}, max_rejected=1)
