"""What a resource says of an event beyond its code and day."""

from collections.abc import Sequence
from typing import NamedTuple

from phenotype_lib.sources.fhir.codings import codes_of
from phenotype_lib.sources.fhir.elements import CodeableConcept, Quantity, ReferenceRange

_UCUM = "http://unitsofmeasure.org"
_DAYS = dict.fromkeys((None, "d", "day", "days"), 1) | dict.fromkeys(("wk", "week", "weeks"), 7)


class Details(NamedTuple):
    """As text, under the names of `dataset.layout.DETAILS`."""

    supply: str | None = None
    quantity: str | None = None
    value: str | None = None
    unit: str | None = None
    low: str | None = None
    high: str | None = None
    result: str | None = None
    record_type: str | None = None


NO_DETAILS = Details()


def number(quantity: Quantity) -> str | None:
    """With a comparator, as in <5, it is no number, and ingest keeps it as the result."""
    return None if quantity.value is None else f"{quantity.comparator or ''}{quantity.value}"


def unit_of(quantity: Quantity) -> str | None:
    coded = quantity.code if quantity.system == _UCUM else None
    return coded or quantity.unit or quantity.code


def days(duration: Quantity) -> str | None:
    """A duration in any other unit has no exact number of days."""
    factor = _DAYS.get((unit := unit_of(duration)) and unit.lower())
    if factor and isinstance(duration.value, float):
        return str(duration.value * factor)
    return None


def coded_result(concept: CodeableConcept) -> str | None:
    code = codes_of(concept.coding, procedure=False)[0]
    return f"{code.system}:{code.code}" if code.code else concept.text


def normal_range(ranges: Sequence[ReferenceRange], unit: str | None) -> list[str | None]:
    """Its two ends, if just one range is the normal one. An end in another unit is left out."""
    normal = [r for r in ranges if all(coding.code == "normal" for coding in r.type.coding)]
    if len(normal) != 1:
        return [None, None]
    ends = (normal[0].low, normal[0].high)
    return [number(end) if unit_of(end) in (None, unit) else None for end in ends]
