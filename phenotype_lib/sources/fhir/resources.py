"""The few elements of each resource that are read. The decoder skips all others."""

from collections.abc import Sequence
from typing import Any, ClassVar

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


Finding = tuple[Sequence[Coding], Details, str | None]
"""The codings, details and domain of one event. A resource may give several."""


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
    VOID: ClassVar[Sequence[str]] = (_ERROR,)
    """The statuses which say that it did not happen."""
    DOMAIN: ClassVar[str | None] = None

    status: str | None = None
    subject: Reference = Reference()
    encounter: Reference = Reference()
    code: CodeableConcept = CodeableConcept()

    def dates(self) -> Sequence[str | None]:
        """The best first. Without any, the event takes the end of its encounter."""
        return ()

    def last_resorts(self) -> Sequence[str | None]:
        return ()

    def void(self) -> str | None:
        return self.status if self.status in self.VOID else None

    def codings(self) -> Sequence[Coding]:
        return self.code.coding

    def details(self) -> Details:
        return NO_DETAILS

    def findings(self) -> list[Finding]:
        return [(self.codings(), self.details(), self.DOMAIN)]

    def patient_reference(self) -> str | None:
        return self.subject.reference

    def encounter_reference(self) -> str | None:
        return self.encounter.reference

    def drug_reference(self) -> str | None:
        return None


class Diagnosis(Element, frozen=True):
    condition: Reference = Reference()
    rank: int | None = None


class Encounter(EventResource, frozen=True):
    VOID = (_ERROR, "planned", "cancelled")

    period: Period = Period()
    class_: Coding = msgspec.field(default=Coding(), name="class")
    type: tuple[CodeableConcept, ...] = ()
    reason_code: tuple[CodeableConcept, ...] = ()
    diagnosis: tuple[Diagnosis, ...] = ()

    @property
    def visit_type(self) -> str | None:
        return _VISIT_TYPES.get(self.class_.code or "", self.class_.code)

    def dates(self) -> Sequence[str | None]:
        return self.period.start, self.period.end

    def findings(self) -> list[Finding]:
        """The visit, then its types and reasons."""
        visit = Coding("Visit", (self.visit_type or "unknown").removeprefix("Visit:"))
        details, reason = Details(end=self.period.end), Details(record_type="reason")
        return [
            ((visit,), details, "visit"),
            *((each.coding, details, "observation") for each in self.type if each.coding),
            *((each.coding, reason, None) for each in self.reason_code if each.coding),
        ]

    def encounter_reference(self) -> str | None:
        return self.id and f"Encounter/{self.id}"


class Condition(EventResource, frozen=True):
    VOID = (_ERROR, "refuted", "differential")
    DOMAIN = "condition"

    verification_status: CodeableConcept = CodeableConcept()
    recorded_date: str | None = None
    onset_date_time: str | None = None
    onset_period: Period = Period()
    abatement_date_time: str | None = None

    def dates(self) -> Sequence[str | None]:
        return (self.recorded_date,)

    def details(self) -> Details:
        codings = self.verification_status.coding
        doubt = codings[0].code if codings and codings[0].code != "confirmed" else None
        if doubt or self.abatement_date_time:
            return Details(end=self.abatement_date_time, record_type=doubt)
        return NO_DETAILS

    def last_resorts(self) -> Sequence[str | None]:
        """An onset may be set years before anyone knew, and would leak into earlier windows."""
        return self.onset_date_time, self.onset_period.start

    def void(self) -> str | None:
        for coding in self.verification_status.coding:
            if coding.code in self.VOID:
                return coding.code
        return None


class Procedure(EventResource, frozen=True):
    VOID = (_ERROR, "not-done", "preparation")
    DOMAIN = "procedure"

    performed_date_time: str | None = None
    performed_period: Period = Period()

    def dates(self) -> Sequence[str | None]:
        return self.performed_date_time, self.performed_period.start, self.performed_period.end

    def details(self) -> Details:
        return Details(end=self.performed_period.end)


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

    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None
    component: tuple[Measured, ...] = ()

    def findings(self) -> list[Finding]:
        parts = (self, *(part for part in self.component if part.code.coding))
        return [(part.codings(), part.details(), "measurement") for part in parts]

    def dates(self) -> Sequence[str | None]:
        period = self.effective_period
        return self.effective_date_time, self.effective_instant, period.start, self.issued


class Immunization(EventResource, frozen=True):
    VOID = (_ERROR, "not-done")
    DOMAIN = "drug"

    patient: Reference = Reference()
    vaccine_code: CodeableConcept = CodeableConcept()
    occurrence_date_time: str | None = None
    recorded: str | None = None

    def dates(self) -> Sequence[str | None]:
        return self.occurrence_date_time, self.recorded

    def codings(self) -> Sequence[Coding]:
        return self.vaccine_code.coding

    def patient_reference(self) -> str | None:
        return self.patient.reference


class Drug(EventResource, frozen=True):
    DOMAIN = "drug"

    medication_codeable_concept: CodeableConcept = CodeableConcept()
    medication_reference: Reference = Reference()
    contained: tuple[dict[str, Any], ...] = ()
    context: Reference = Reference()
    effective_date_time: str | None = None
    effective_period: Period = Period()

    def dates(self) -> Sequence[str | None]:
        return self.effective_date_time, self.effective_period.start

    def details(self) -> Details:
        return Details(end=self.effective_period.end)

    def codings(self) -> Sequence[Coding]:
        for resource in self.contained:
            if self.medication_reference.reference == f"#{resource.get('id')}":
                return msgspec.convert(resource, Medication).code.coding
        return self.medication_codeable_concept.coding

    def encounter_reference(self) -> str | None:
        return self.encounter.reference or self.context.reference

    def drug_reference(self) -> str | None:
        return self.medication_reference.reference


class DispenseRequest(Element, frozen=True):
    quantity: Quantity = Quantity()
    expected_supply_duration: Quantity = Quantity()


class MedicationRequest(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "draft")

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

    def dates(self) -> Sequence[str | None]:
        return (self.authored_on,)

    def void(self) -> str | None:
        """A plan that someone reported is how a patient's own medicines are recorded."""
        reported = self.reported_boolean or self.reported_reference
        if self.intent in ("proposal", "option") or (self.intent == "plan" and not reported):
            return self.intent
        return "do-not-perform" if self.do_not_perform else super().void()


class MedicationStatement(Drug, frozen=True):
    VOID = (_ERROR, "not-taken", "intended")

    date_asserted: str | None = None

    def dates(self) -> Sequence[str | None]:
        return self.date_asserted, *super().dates()


class MedicationAdministration(Drug, frozen=True):
    VOID = (_ERROR, "not-done")


class MedicationDispense(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "declined", "preparation")

    when_handed_over: str | None = None
    when_prepared: str | None = None
    quantity: Quantity = Quantity()
    days_supply: Quantity = Quantity()

    def details(self) -> Details:
        return Details(supply=values.days(self.days_supply), quantity=values.number(self.quantity))

    def void(self) -> str | None:
        waits = self.status in ("in-progress", "on-hold") and not self.when_handed_over
        return self.status if waits else super().void()

    def dates(self) -> Sequence[str | None]:
        return self.when_handed_over, self.when_prepared


_KINDS: list[type[EventResource]] = [Condition, Procedure, Observation, Immunization, Encounter]
EVENT_TYPES = {kind.__name__: kind for kind in _KINDS + list(Drug.__subclasses__())}
