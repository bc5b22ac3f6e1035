"""FHIR's names for code systems."""

URIS = {
    "ICD9Proc": "http://hl7.org/fhir/sid/icd-9-cm",
    "ICD9CM": "http://hl7.org/fhir/sid/icd-9-cm",
    "ICD10CM": "http://hl7.org/fhir/sid/icd-10-cm",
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
    "ICD10PCS": 4,
    "CPT4": 12,
    "HCPCS": 285,
    "RxNorm": 88,
    "NDC": 69,
    "SNOMED": 96,
    "LOINC": 1,
}

SYSTEM_OF_URI = (
    {uri: system for system, uri in URIS.items()}
    | {uri.replace("http:", "https:"): system for system, uri in URIS.items()}
    | {f"urn:oid:2.16.840.1.113883.6.{number}": system for system, number in _OIDS.items()}
)
"""ICD-9's diagnoses and procedures share a URI, which stands here for the diagnoses."""
