"""The few elements of each resource that are read. The decoder skips all others."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec

from phenotype_lib.dataset.visit_types import EMERGENCY, INPATIENT, OUTPATIENT
from phenotype_lib.sources.fhir import values
from phenotype_lib.sources.fhir.elements import (
    CodeableConcept,
    Coding,
    Element,
    Period,
    Quantity,
    Reference,
    ReferenceRange,
)
from phenotype_lib.sources.fhir.values import NO_DETAILS, Details

_VISIT_TYPES = dict.fromkeys(("IMP", "ACUTE", "NONAC"), INPATIENT) | {
    "EMER": EMERGENCY,
    "AMB": OUTPATIENT,
}
_ERROR = "entered-in-error"
NUMBER = "value_quantity.value"


class Finding(NamedTuple):
    """One event. A resource may give several."""

    codings: Sequence[Coding]
    details: Details
    domain: str | None
    has_end: bool = True
    """Whether it ends when the resource does."""
    sign: str | None = None
    """If the resource's `NUMBER` is its value: what stands before that, such as < or nothing."""


class Resource(Element, frozen=True):
    resource_type: str | None = None
    id: str | None = None


class Link(Element, frozen=True):
    other: Reference = Reference()
    type: str | None = None


class Patient(Resource, frozen=True):
    gender: str | None = None
    birth_date: str | None = None
    deceased_date_time: str | None = None
    deceased_boolean: bool = False
    link: tuple[Link, ...] = ()


class Medication(Resource, frozen=True):
    code: CodeableConcept = CodeableConcept()


class EventResource(Resource, frozen=True):
    """The methods see only a resource's content. What its `paths` lead to is read as columns."""

    VOID: ClassVar[Sequence[str]] = (_ERROR,)
    """The statuses which say that it did not happen."""
    DOMAIN: ClassVar[str | None] = None
    PATIENT: ClassVar[str] = "subject.reference"
    ENCOUNTER: ClassVar[Sequence[str]] = ("encounter.reference",)
    DATES: ClassVar[Sequence[str]] = ()
    """The best first. Without any, the event takes the end of its encounter."""
    LAST_RESORTS: ClassVar[Sequence[str]] = ()
    END: ClassVar[Sequence[str]] = ()

    status: str | None = None
    subject: Reference = Reference()
    encounter: Reference = Reference()
    code: CodeableConcept = CodeableConcept()

    @classmethod
    def paths(cls) -> list[str]:
        dates = (*cls.DATES, *cls.LAST_RESORTS, *cls.END)
        number = [NUMBER] if issubclass(cls, Measured) else []
        return list(dict.fromkeys(("id", cls.PATIENT, *cls.ENCOUNTER, *dates, *number)))

    def void(self) -> str | None:
        return self.status if self.status in self.VOID else None

    def pending(self) -> str | None:
        """A status which says that it has not happened, unless it has the best of its `DATES`."""
        return None

    def codings(self) -> Sequence[Coding]:
        return self.code.coding

    def details(self) -> Details:
        return NO_DETAILS

    def findings(self) -> list[Finding]:
        return [Finding(self.codings(), self.details(), self.DOMAIN)]

    def drug_reference(self) -> str | None:
        return None


class Diagnosis(Element, frozen=True):
    condition: Reference = Reference()
    rank: int | None = None


class Encounter(EventResource, frozen=True):
    VOID = (_ERROR, "planned", "cancelled")
    DATES, END = ("period.start", "period.end"), ("period.end",)

    period: Period = Period()
    class_: Coding = msgspec.field(default=Coding(), name="class")
    type: tuple[CodeableConcept, ...] = ()
    reason_code: tuple[CodeableConcept, ...] = ()
    diagnosis: tuple[Diagnosis, ...] = ()

    @property
    def visit_type(self) -> str | None:
        return _VISIT_TYPES.get(self.class_.code or "", self.class_.code)

    def findings(self) -> list[Finding]:
        """The visit, then its types and reasons."""
        visit = Coding("Visit", (self.visit_type or "unknown").removeprefix("Visit:"))
        reason = Details(record_type="reason")
        return [
            Finding((visit,), NO_DETAILS, "visit"),
            *(Finding(each.coding, NO_DETAILS, "observation") for each in self.type if each.coding),
            *(Finding(r.coding, reason, None, has_end=False) for r in self.reason_code if r.coding),
        ]


class Condition(EventResource, frozen=True):
    VOID = (_ERROR, "refuted", "differential")
    DOMAIN = "condition"
    DATES, END = ("recorded_date",), ("abatement_date_time",)
    # An onset may be set years before anyone knew, and would leak into earlier windows.
    LAST_RESORTS = ("onset_date_time", "onset_period.start")

    verification_status: CodeableConcept = CodeableConcept()
    recorded_date: str | None = None
    onset_date_time: str | None = None
    onset_period: Period = Period()
    abatement_date_time: str | None = None

    def details(self) -> Details:
        codings = self.verification_status.coding
        doubt = codings[0].code if codings and codings[0].code != "confirmed" else None
        return Details(record_type=doubt)

    def void(self) -> str | None:
        for coding in self.verification_status.coding:
            if coding.code in self.VOID:
                return coding.code
        return None


class Procedure(EventResource, frozen=True):
    VOID = (_ERROR, "not-done", "preparation")
    DOMAIN = "procedure"
    DATES = ("performed_date_time", "performed_period.start", "performed_period.end")
    END = ("performed_period.end",)

    performed_date_time: str | None = None
    performed_period: Period = Period()


class Measured(EventResource, frozen=True):
    """An observation, or one of its components."""

    value_quantity: Quantity = Quantity()
    value_codeable_concept: CodeableConcept = CodeableConcept()
    value_integer: int | None = None
    value_string: str | None = None
    value_boolean: bool | None = None
    reference_range: tuple[ReferenceRange, ...] = ()

    def details(self) -> Details:
        unit = values.unit_of(self.value_quantity)
        low, high = values.normal_range(self.reference_range, unit)
        value = values.number(self.value_quantity)
        result = values.coded_result(self.value_codeable_concept) or self.value_string
        if self.value_integer is not None:
            value = str(self.value_integer)
        if self.value_boolean is not None:
            result = str(self.value_boolean).lower()
        return Details(value=value, unit=unit, low=low, high=high, result=result)


class Observation(Measured, frozen=True):
    VOID = (_ERROR, "cancelled")
    DOMAIN = "measurement"
    DATES = ("effective_date_time", "effective_instant", "effective_period.start", "issued")

    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None
    component: tuple[Measured, ...] = ()

    def findings(self) -> list[Finding]:
        sign, parts = self.value_quantity.comparator or "", self.component
        return [
            Finding(self.codings(), self.details(), self.DOMAIN, sign=sign),
            *(Finding(p.codings(), p.details(), self.DOMAIN) for p in parts if p.codings()),
        ]


class Immunization(EventResource, frozen=True):
    VOID = (_ERROR, "not-done")
    DOMAIN = "drug"
    PATIENT, DATES = "patient.reference", ("occurrence_date_time", "recorded")

    patient: Reference = Reference()
    vaccine_code: CodeableConcept = CodeableConcept()
    occurrence_date_time: str | None = None
    recorded: str | None = None

    def codings(self) -> Sequence[Coding]:
        return self.vaccine_code.coding


class Drug(EventResource, frozen=True):
    DOMAIN = "drug"
    ENCOUNTER = ("encounter.reference", "context.reference")
    DATES: ClassVar[Sequence[str]] = ("effective_date_time", "effective_period.start")
    END: ClassVar[Sequence[str]] = ("effective_period.end",)

    medication_codeable_concept: CodeableConcept = CodeableConcept()
    medication_reference: Reference = Reference()
    contained: tuple[dict[str, Any], ...] = ()
    context: Reference = Reference()
    effective_date_time: str | None = None
    effective_period: Period = Period()

    def codings(self) -> Sequence[Coding]:
        for resource in self.contained:
            if self.medication_reference.reference == f"#{resource.get('id')}":
                return msgspec.convert(resource, Medication).code.coding
        return self.medication_codeable_concept.coding

    def drug_reference(self) -> str | None:
        return self.medication_reference.reference


class DispenseRequest(Element, frozen=True):
    quantity: Quantity = Quantity()
    expected_supply_duration: Quantity = Quantity()


class MedicationRequest(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "draft")
    DATES, END = ("authored_on",), ()

    authored_on: str | None = None
    do_not_perform: bool = False
    intent: str | None = None
    reported_boolean: bool = False
    reported_reference: Reference | None = None
    dispense_request: DispenseRequest = DispenseRequest()

    def details(self) -> Details:
        asked = self.dispense_request
        supply = values.days(asked.expected_supply_duration)
        return Details(supply=supply, quantity=values.number(asked.quantity))

    def void(self) -> str | None:
        """A plan that someone reported is how a patient's own medicines are recorded."""
        reported = self.reported_boolean or self.reported_reference
        if self.intent in ("proposal", "option") or (self.intent == "plan" and not reported):
            return self.intent
        return "do-not-perform" if self.do_not_perform else super().void()


class MedicationStatement(Drug, frozen=True):
    VOID = (_ERROR, "not-taken", "intended")
    DATES = ("date_asserted", *Drug.DATES)

    date_asserted: str | None = None


class MedicationAdministration(Drug, frozen=True):
    VOID = (_ERROR, "not-done")


class MedicationDispense(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "declined", "preparation")
    DATES, END = ("when_handed_over", "when_prepared"), ()

    when_handed_over: str | None = None
    when_prepared: str | None = None
    quantity: Quantity = Quantity()
    days_supply: Quantity = Quantity()

    def details(self) -> Details:
        return Details(supply=values.days(self.days_supply), quantity=values.number(self.quantity))

    def pending(self) -> str | None:
        return self.status if self.status in ("in-progress", "on-hold") else None


_KINDS: list[type[EventResource]] = [Condition, Procedure, Observation, Immunization, Encounter]
EVENT_TYPES = {kind.__name__: kind for kind in _KINDS + list(Drug.__subclasses__())}
