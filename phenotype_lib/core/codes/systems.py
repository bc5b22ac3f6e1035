"""The one spelling of each code."""

import re
from collections.abc import Iterable
from functools import lru_cache

from phenotype_lib.core.errors import PhenoloopError

# What a code looks like without its dot.
_SHAPES = {
    "ICD9CM": r"\d{3,5}|V\d{2,4}|E\d{3,4}",
    "ICD9Proc": r"\d{2,4}",
    "ICD10CM": r"(?:[A-Z]\d|QA)[0-9A-Z]{1,5}",
    "ICD10PCS": r"[0-9A-HJ-NP-Z]{7}",
    "CPT4": r"\d{4}[0-9A-Z]",
    "HCPCS": r"[A-Z]\d{4}",
    "RxNorm": r"[1-9]\d{0,8}",
    "NDC": r"\d{11}",
    "SNOMED": r"[1-9]\d{5,17}",
    "LOINC": r"(?:L[APG])?\d{1,7}-\d",
}
_SHAPE = {system: re.compile(shape, re.ASCII) for system, shape in _SHAPES.items()}
SYSTEMS = tuple(_SHAPES)
WHO_ICD10 = "ICD10"
"""Countries extend it, so no code of it is refused. Those of the usual shape get their dot."""
_WHO_CODE = re.compile(r"([A-Z]\d\d)\.?(?:X|(\d[0-9A-Z]*))?", re.ASCII)  # the NHS pads with X
# Stored data and versions may hold a system under its URI, as the name of a local one.
_URI_NAMES = {
    "HL7.ORG/FHIR/SID/ICD10": WHO_ICD10,
    "2.16.840.1.113883.6.3": WHO_ICD10,
    "TERMINOLOGY.HL7.ORG/CODESYSTEM/HCPCS": "HCPCS",
    "WWW.NLM.NIH.GOV/RESEARCH/UMLS/HCPCS": "HCPCS",
}
_SPELLINGS = (
    {system.upper(): system for system in (*SYSTEMS, WHO_ICD10)}
    | {"CPT": "CPT4", "SNOMEDCT": "SNOMED", "ICD10WHO": WHO_ICD10}
    | _URI_NAMES
)
_DOT_AFTER = {"ICD9CM": 3, "ICD9Proc": 2, "ICD10CM": 3}
_NDC_PRODUCT_SEGMENTS = {(4, 4), (5, 3), (5, 4)}
_NDC_SEGMENTS = {(4, 4, 2), (5, 3, 2), (5, 4, 1), (5, 4, 2)}
_SPREADSHEET_NUMBER = re.compile(r"\d(?:[.,]\d+)?E[+-]\d+|\d+\.0+", re.ASCII)
DAMAGED = "damaged code"
OTHER_VERSION = {
    "ICD9CM": "ICD10CM", "ICD10CM": "ICD9CM", "ICD9Proc": "ICD10PCS", "ICD10PCS": "ICD9Proc",
}  # fmt: skip


class CodeError(PhenoloopError):
    """Text that is not a code. The message is a short reason, and never quotes the text."""


@lru_cache(maxsize=1024)
def system_name(text: str) -> str:
    """OMOP's name for a known system, whatever its case and hyphens; a local name as it is."""
    name = text.strip()
    if not name:
        raise CodeError("no system")
    if ":" in name:
        raise CodeError("system name contains a colon")
    return _SPELLINGS.get(re.sub(r"[-_ ]", "", name).upper(), name)


def require_one_case(systems: Iterable[str], where: str) -> None:
    """Refuse `LAB` beside `lab`: as two local systems, each would miss the other's events."""
    first: dict[str, str] = {}
    for system in sorted(set(systems)):
        if (other := first.setdefault(system.casefold(), system)) != system:
            raise PhenoloopError(
                f"One code system is spelled both {other} and {system} in {where}. A local "
                "system's name is kept as it is written, so write it in one letter case."
            )


def system_of(code: str) -> str:
    return code.partition(":")[0]


def canonical(system: str, text: str) -> str:
    """Spell a code as `SYSTEM:code`, or raise `CodeError` with the reason.

    >>> canonical("icd9cm", "0389"), canonical("NDC", "0002-1433-80")
    ('ICD9CM:038.9', 'NDC:00002143380')
    """
    system, code = system_name(system), text.strip()
    if not code:
        raise CodeError("no code")
    if system == WHO_ICD10 and (found := _WHO_CODE.fullmatch(code.upper())):
        code = ".".join(filter(None, found.groups()))
    if system not in _SHAPE:
        return f"{system}:{code}"
    code = code.upper()
    if system == "NDC" and (product := _ndc_product(code)):
        return f"NDC:{product}"
    if system == "HCPCS" and _SHAPE["CPT4"].fullmatch(code):
        system = "CPT4"  # HCPCS Level I is CPT, and claims hold both in one column
    bare = _eleven_digits(code) if system == "NDC" else undotted(system, code)
    if not _SHAPE[system].fullmatch(bare):
        raise CodeError(_fault(system, code))
    return f"{system}:{dotted(system, bare)}"


def respelled(code: str) -> str:
    """A stored code in today's spelling. Stored data and versions keep the one that they had.

    >>> respelled("ICD10:I500"), respelled("hl7.org/fhir/sid/icd-10:I50.0")
    ('ICD10:I50.0', 'ICD10:I50.0')
    """
    system, _, text = code.partition(":")
    if system in _SHAPE:
        return code
    try:
        if (name := system_name(system)) == WHO_ICD10 and ("*" in text or "?" in text):
            return f"{name}:{_who_pattern(text)}"
        return canonical(name, text) if name == WHO_ICD10 or name in _SHAPE else code
    except CodeError:
        return code


def _who_pattern(text: str) -> str:
    stem = text.upper().replace(".", "").removesuffix("*")
    return dotted("ICD10CM", stem) + "*" * text.endswith("*")


def other_version_fault(system: str) -> str:
    return f"other ICD version: {OTHER_VERSION[system]} code marked as {system}"


def has_dot(system: str) -> bool:
    return system in _DOT_AFTER


def dotted(system: str, bare: str) -> str:
    if not has_dot(system):
        return bare
    place = _dot_place(system, bare)
    return f"{bare[:place]}.{bare[place:]}" if len(bare) > place else bare


def undotted(system: str, code: str) -> str:
    """An ICD code without its dot. A dot elsewhere than the system puts it is damage."""
    if not has_dot(system) or "." not in code:
        return code
    if code.index(".") != _dot_place(system, code):
        raise CodeError(f"{DAMAGED}: misplaced dot in {system} (lost zeros?)")
    return code.replace(".", "", 1)


def _dot_place(system: str, code: str) -> int:
    return 4 if system == "ICD9CM" and code.startswith("E") else _DOT_AFTER[system]


def _ndc_product(code: str) -> str | None:
    """The nine digits that name a product without its package.

    Without a leading zero they could be eleven that lost two, so those keep their hyphen.
    """
    parts = code.split("-")
    if not (code.isascii() and "".join(parts).isdecimal() and code.strip("0-")):
        return None
    if tuple(map(len, parts)) in _NDC_PRODUCT_SEGMENTS:
        labeler, product = parts[0].zfill(5), parts[1].zfill(4)
        return labeler + ("" if labeler.startswith("0") else "-") + product
    return code if len(parts) == 1 and len(code) == 9 and code.startswith("0") else None


def _eleven_digits(code: str) -> str:
    if not code.strip("0-"):
        raise CodeError("no code")
    parts = code.split("-")
    if tuple(map(len, parts)) in _NDC_SEGMENTS:
        return parts[0].zfill(5) + parts[1].zfill(4) + parts[2].zfill(2)
    if len(code) == 10 and code.isdecimal():
        raise CodeError("ambiguous code: ten-digit NDC without hyphens")
    return code


def _fault(system: str, code: str) -> str:
    if _SPREADSHEET_NUMBER.fullmatch(code):
        return f"{DAMAGED}: {system} code turned into a number"
    if code.isdecimal() and any(
        _SHAPE[system].fullmatch(code.zfill(width)) for width in range(len(code) + 1, 12)
    ):
        return f"{DAMAGED}: {system} code too short (lost zeros?)"
    return f"not a valid {system} code"
