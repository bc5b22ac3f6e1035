"""Picks the codes of an event from its codings, which are translations of one another."""

import re
from collections.abc import Sequence
from functools import lru_cache

from phenotype_lib.sources.fhir.resources import Coding
from phenotype_lib.sources.fhir_systems import SYSTEM_OF_URI

Code = tuple[str | None, str | None, str | None]
"""The system, the code and its name."""
_NULL_FLAVOURS = ("v3-NullFlavor", "data-absent-reason")
_ICD9_DIAGNOSIS = re.compile(r"[EVev]|\d{3}\.")


@lru_cache(maxsize=1 << 16)
def codes_of(codings: Sequence[Coding], *, procedure: bool) -> list[Code]:
    """Each code of a standard system; if there is none, the first local one."""
    coded = [c for c in codings if c.code and not (c.system or "").endswith(_NULL_FLAVOURS)]
    standard = {
        (system, coding.code): coding.display
        for coding in coded
        if (system := _standard_system(coding, procedure))
    }
    # Both would roll up to the same ingredient, and count twice.
    skipped = "NDC" if any(system == "RxNorm" for system, _ in standard) else None
    if standard:
        return [(*code, name) for code, name in standard.items() if code[0] != skipped]
    if coded:
        return [(_local_system(coded[0].system), coded[0].code, coded[0].display)]
    return [(None, None, None)]


def _standard_system(coding: Coding, procedure: bool) -> str | None:
    system = SYSTEM_OF_URI.get(coding.system or "")
    # ICD-9 has one URI. Outside a Procedure, 38.9 is 038.9 with its zero lost, and no procedure.
    if system == "ICD9CM" and procedure and not _ICD9_DIAGNOSIS.match(coding.code or ""):
        return "ICD9Proc"
    return system


def _local_system(uri: str | None) -> str:
    """A system's name may hold no colon."""
    return re.sub(r"^(https?://|urn:oid:)", "", uri or "FHIR").replace(":", "_")
