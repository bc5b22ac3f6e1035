"""Picks the codes of an event from its codings, which are translations of one another."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from phenotype_lib.core.codes.uris import SYSTEM_OF_URI
from phenotype_lib.sources.fhir.elements import Coding


class ReadCode(NamedTuple):
    system: str | None = None
    code: str | None = None
    name: str | None = None
    standard: str | None = None


_STANDARD = ("RxNorm", "SNOMED")
_NULL_FLAVOURS = ("v3-NullFlavor", "data-absent-reason")
_ICD9_DIAGNOSIS = re.compile(r"[EVev]|\d{3}\.")


@lru_cache(maxsize=1 << 16)
def codes_of(codings: Sequence[Coding], *, procedure: bool) -> list[ReadCode]:
    """One event for each code of a known system; if there is none, for the first local one.

    A SNOMED or RxNorm code beside another is that one's standard code, and no further event.
    """
    coded = [c for c in codings if c.code and not (c.system or "").endswith(_NULL_FLAVOURS)]
    known = {
        (system, coding.code): ReadCode(system, coding.code, coding.display)
        for coding in coded
        if (system := _standard_system(coding, procedure))
    }
    if not known:
        return [ReadCode(_local_system(c.system), c.code, c.display) for c in coded[:1]] or [
            ReadCode()
        ]
    own = [code for code in known.values() if code.system not in _STANDARD]
    twins = [code for code in known.values() if code.system in _STANDARD]
    own = own or [twins.pop(0)]
    if not twins:
        return own
    standard = f"{twins[0].system}:{twins[0].code}"
    # Further drug codes are the same drug's ingredients or brands.
    others = [code for code in twins[1:] if code.system != "RxNorm"]
    return [*(code._replace(standard=standard) for code in own), *others]


def _standard_system(coding: Coding, procedure: bool) -> str | None:
    system = SYSTEM_OF_URI.get(coding.system or "")
    # ICD-9 has one URI. Outside a Procedure, 38.9 is 038.9 with its zero lost, and no procedure.
    if system == "ICD9CM" and procedure and not _ICD9_DIAGNOSIS.match(coding.code or ""):
        return "ICD9Proc"
    return system


def _local_system(uri: str | None) -> str:
    """A system's name may hold no colon."""
    return re.sub(r"^(https?://|urn:oid:)", "", uri or "FHIR").replace(":", "_")
