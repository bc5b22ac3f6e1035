"""How codes, and what FHIR has no element for, are spelled in a ValueSet."""

from urllib.parse import quote, unquote

from fhir.resources.R4B.valueset import ValueSet  # R4B left R4's ValueSet as it was
from pydantic import ValidationError

from phenotype_lib.core.codes import CodeError, canonical
from phenotype_lib.core.codes.uris import SYSTEM_OF_URI, URIS, listed_system
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.reading import first_fault

# An extension is named by a URL, which nobody fetches. The domain is reserved for such names.
EXTENSION = "https://phenoloop.invalid/fhir/StructureDefinition/"
_LOCAL = "urn:phenoloop:system:"


def uri_of(system: str) -> str:
    return URIS.get(system) or _LOCAL + quote(system, safe="")


def code_of(uri: str, code: str) -> str:
    """`SYSTEM:code`, or a `CodeError`."""
    if uri.startswith(_LOCAL):
        return canonical(unquote(uri.removeprefix(_LOCAL)), code)
    if uri.rstrip("/") not in SYSTEM_OF_URI:
        raise CodeError("unknown code system")
    return canonical(listed_system(uri, code), code)


def validated(resource: object, what: str) -> ValueSet:
    try:
        return ValueSet.model_validate(resource)
    except ValidationError as error:
        raise PhenoloopError(
            f"{what} is not a valid FHIR ValueSet ({first_fault(error)})."
        ) from None
