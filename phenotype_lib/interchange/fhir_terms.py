"""How codes, and what FHIR has no element for, are spelled in a ValueSet."""

from typing import Any
from urllib.parse import quote, unquote

from fhir.resources.R4B.valueset import ValueSet  # R4B left R4's ValueSet as it was
from pydantic import ValidationError

from phenotype_lib.codes import CodeError, canonical
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.interchange.reading import first_fault

# An extension is named by a URL, which nobody fetches. The domain is reserved for such names.
EXTENSION = "https://phenoloop.invalid/fhir/StructureDefinition/"
_LOCAL = "urn:phenoloop:system:"
_ICD9 = "http://hl7.org/fhir/sid/icd-9-cm"
URIS = {
    "ICD9CM": _ICD9,
    "ICD9Proc": _ICD9,
    "ICD10CM": "http://hl7.org/fhir/sid/icd-10-cm",
    "ICD10PCS": "http://www.cms.gov/Medicare/Coding/ICD10",
    "CPT4": "http://www.ama-assn.org/go/cpt",
    "HCPCS": "http://www.cms.gov/Medicare/Coding/HCPCSReleaseCodeSets",
    "RxNorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "NDC": "http://hl7.org/fhir/sid/ndc",
    "SNOMED": "http://snomed.info/sct",
    "LOINC": "http://loinc.org",
}
_SYSTEMS = {uri: system for system, uri in URIS.items()}


def uri_of(system: str) -> str:
    return URIS.get(system) or _LOCAL + quote(system, safe="")


def code_of(uri: str, code: str) -> str:
    """`SYSTEM:code`, or a `CodeError`."""
    if uri.startswith(_LOCAL):
        return canonical(unquote(uri.removeprefix(_LOCAL)), code)
    uri = uri.replace("https://", "http://", 1)
    if uri not in _SYSTEMS:
        raise CodeError("unknown code system")
    if uri != _ICD9:
        return canonical(_SYSTEMS[uri], code)
    head = code.partition(".")[0]
    if len(head) == 4 and head.isdecimal():
        raise CodeError("without its dot, a diagnosis or a procedure")
    return canonical("ICD9Proc" if len(head) == 2 else "ICD9CM", code)


def validated(resource: Any, what: str) -> ValueSet:
    try:
        value_set = ValueSet.model_validate(resource)
    except ValidationError as error:
        raise PhenoloopError(
            f"{what} is not a valid FHIR ValueSet ({first_fault(error)})."
        ) from None
    return value_set
