"""Writes a concept as a FHIR R4 ValueSet."""

import re
import uuid
from collections.abc import Iterable
from itertools import groupby

from phenotype_lib.core.codes import system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.fhir_terms import EXTENSION, uri_of, validated
from phenotype_lib.interchange.reading import json_text
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.entries import APPROVED, DEPRECATED

Element = dict[str, object]
_STATUS = {APPROVED: "active", DEPRECATED: "retired"}


def write_fhir(subject: ExportedEntry) -> ExportedFile:
    entry, concept = subject.entry, subject.concept("A FHIR ValueSet")
    if not concept.codes:
        raise PhenoloopError(f"{entry.ref} has no codes yet, and a ValueSet needs some.")
    provenance, written = entry.provenance, entry.approved_at or entry.saved_at
    identity = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{EXTENSION}{entry.name}/{entry.hash}"))
    compose: Element = {
        "include": _parts(subject, concept.codes),
        "exclude": _parts(subject, provenance.rejected),
    }
    contains = [
        {"system": uri_of(system_of(code))} | _coding(subject, code) for code in concept.codes
    ]
    resource: Element = {
        "resourceType": "ValueSet",
        "id": identity,
        "extension": [
            {"url": f"{EXTENSION}threshold", "valuePositiveInt": concept.least},
            *_texts("unit", [concept.unit]),
            *_texts("hash", [entry.hash]),
            *_texts("tuned-for", [provenance.tuned_for]),
            *_texts("pattern", provenance.patterns),
            *_texts("reference", provenance.references),
        ],
        "url": f"urn:uuid:{identity}",
        "version": str(entry.version or "draft"),
        "name": _machine_name(entry.name),
        "title": entry.name,
        "status": _STATUS.get(entry.state, "draft"),
        "date": written,
        "description": provenance.notes.strip(),
        "compose": _filled(compose),
        "expansion": {"timestamp": written, "total": len(contains), "contains": contains},
    }
    validated(_filled(resource), f"The export of {entry.ref}")
    notices = []
    if concept.least > 1:
        notices.append("The threshold is in an extension, which other tools will not apply.")
    if "NDC" in entry.systems:
        notices.append("NDCs have eleven digits here. FHIR's ten-digit form cannot be recovered.")
    return ExportedFile(json_text(_filled(resource)), tuple(notices))


def _parts(subject: ExportedEntry, codes: Iterable[str]) -> list[Element]:
    reasons = {each.code: each.reason for each in subject.entry.provenance.decisions}
    return [
        {
            "system": uri_of(system),
            "concept": [
                _filled({"extension": _texts("reason", [reasons.get(code, "")])})
                | _coding(subject, code)
                for code in members
            ],
        }
        for system, members in groupby(sorted(codes), system_of)
    ]


def _coding(subject: ExportedEntry, code: str) -> Element:
    return _filled({"code": code.partition(":")[2], "display": subject.names.get(code)})


def _texts(name: str, values: Iterable[str]) -> list[Element]:
    return [{"url": EXTENSION + name, "valueString": value} for value in values if value.strip()]


def _filled(element: Element) -> Element:
    """FHIR allows no empty element."""
    return {key: value for key, value in element.items() if value}


def _machine_name(name: str) -> str:
    """
    >>> _machine_name("type 2 diabetes"), _machine_name("22q11")
    ('Type2Diabetes', 'Concept22q11')
    """
    joined = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", name))
    return joined if joined[:1].isalpha() else f"Concept{joined}"
