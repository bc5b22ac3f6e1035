"""FHIR's names for code systems."""

from phenotype_lib.core.codes.systems import CodeError, system_name

URIS = {
    "ICD9Proc": "http://hl7.org/fhir/sid/icd-9-cm",
    "ICD9CM": "http://hl7.org/fhir/sid/icd-9-cm",
    "ICD10CM": "http://hl7.org/fhir/sid/icd-10-cm",
    "ICD10": "http://hl7.org/fhir/sid/icd-10",
    "ICD10PCS": "http://www.cms.gov/Medicare/Coding/ICD10",
    "CPT4": "http://www.ama-assn.org/go/cpt",
    "HCPCS": "http://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets",
    "RxNorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "NDC": "http://hl7.org/fhir/sid/ndc",
    "SNOMED": "http://snomed.info/sct",
    "LOINC": "http://loinc.org",
    "CVX": "http://hl7.org/fhir/sid/cvx",
}
_OIDS = {
    "ICD9CM": 103,
    "ICD9Proc": 104,
    "ICD10CM": 90,
    "ICD10": 3,
    "ICD10PCS": 4,
    "CPT4": 12,
    "HCPCS": 285,
    "RxNorm": 88,
    "NDC": 69,
    "SNOMED": 96,
    "LOINC": 1,
}
_OTHER_URIS = {
    "http://terminology.hl7.org/CodeSystem/HCPCS": "HCPCS",
    "http://terminology.hl7.org/CodeSystem/hcpcs-Level-II": "HCPCS",
    "http://www.nlm.nih.gov/research/umls/hcpcs": "HCPCS",
    "urn:oid:2.16.840.1.113883.6.14": "HCPCS",
    "http://terminology.hl7.org/CodeSystem/icd9cm": "ICD9CM",
    "http://hl7.org/fhir/sid/icd-9-cm/diagnosis": "ICD9CM",
    "http://hl7.org/fhir/sid/icd-9-cm/procedure": "ICD9Proc",
    "urn:oid:2.16.840.1.113883.6.2": "ICD9CM",
    "http://terminology.hl7.org/CodeSystem/icd10CM": "ICD10CM",
    "http://terminology.hl7.org/CodeSystem/icd10PCS": "ICD10PCS",
    "http://hl7.org/fhir/sid/icd-10-pcs": "ICD10PCS",
}
_ALL_URIS = {uri: system for system, uri in URIS.items()} | _OTHER_URIS

SYSTEM_OF_URI = (
    _ALL_URIS
    | {uri.replace("http:", "https:"): system for uri, system in _ALL_URIS.items()}
    | {f"urn:oid:2.16.840.1.113883.6.{number}": system for system, number in _OIDS.items()}
)
"""ICD-9's diagnoses and procedures share some URIs, which stand here for the diagnoses."""
_SHARED_BY_ICD9 = ("/sid/icd-9-cm", "/icd9cm", "113883.6.2")


def listed_system(text: str, code: str = "") -> str:
    """The system that a code list means by a name, a URI or an OID, or a `CodeError`."""
    uri = text.strip().rstrip("/")
    system = SYSTEM_OF_URI.get(uri) or SYSTEM_OF_URI.get(f"urn:oid:{uri}")
    if system is None:
        if ":" in uri or uri.isdecimal():
            raise CodeError("unknown code system")
        return system_name(text)
    if not uri.endswith(_SHARED_BY_ICD9):
        return system
    head = code.partition(".")[0]
    if len(head) == 4 and head.isdecimal():
        raise CodeError("without its dot, a diagnosis or a procedure")
    return "ICD9Proc" if len(head) == 2 else "ICD9CM"
