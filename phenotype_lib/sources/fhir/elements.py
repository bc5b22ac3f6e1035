"""The data types that resources share."""

import msgspec


class Element(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class CodeableConcept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str | None = None


class Reference(Element, frozen=True):
    reference: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Unit(Element, frozen=True):
    """A quantity without its number."""

    comparator: str | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class Quantity(Unit, frozen=True):
    value: float | str | None = None


class ReferenceRange(Element, frozen=True):
    low: Quantity = Quantity()
    high: Quantity = Quantity()
    type: CodeableConcept = CodeableConcept()
