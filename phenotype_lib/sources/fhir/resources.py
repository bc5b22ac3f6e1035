"""The few elements of each resource that are read. The decoder skips all others."""

from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec

_ERROR = "entered-in-error"


class Element(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None


class CodeableConcept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()


class Reference(Element, frozen=True):
    reference: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Resource(Element, frozen=True):
    resource_type: str | None = None
    id: str | None = None


class Patient(Resource, frozen=True):
    gender: str | None = None
    birth_date: str | None = None
    deceased_date_time: str | None = None
    deceased_boolean: bool = False


class Encounter(Resource, frozen=True):
    period: Period = Period()


class Medication(Resource, frozen=True):
    code: CodeableConcept = CodeableConcept()


class Event(Resource, frozen=True):
    VOID: ClassVar[Sequence[str]] = (_ERROR,)
    """The statuses which say that it did not happen."""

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

    def patient_reference(self) -> str | None:
        return self.subject.reference

    def encounter_reference(self) -> str | None:
        return self.encounter.reference

    def drug_reference(self) -> str | None:
        return None


class Condition(Event, frozen=True):
    VOID = (_ERROR, "refuted")

    verification_status: CodeableConcept = CodeableConcept()
    recorded_date: str | None = None
    onset_date_time: str | None = None
    onset_period: Period = Period()

    def dates(self) -> Sequence[str | None]:
        return (self.recorded_date,)

    def last_resorts(self) -> Sequence[str | None]:
        """An onset may be set years before anyone knew, and would leak into earlier windows."""
        return self.onset_date_time, self.onset_period.start

    def void(self) -> str | None:
        for coding in self.verification_status.coding:
            if coding.code in self.VOID:
                return coding.code
        return None


class Procedure(Event, frozen=True):
    VOID = (_ERROR, "not-done", "preparation")

    performed_date_time: str | None = None
    performed_period: Period = Period()

    def dates(self) -> Sequence[str | None]:
        return self.performed_date_time, self.performed_period.start, self.performed_period.end


class Observation(Event, frozen=True):
    VOID = (_ERROR, "cancelled")

    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None

    def dates(self) -> Sequence[str | None]:
        period = self.effective_period
        return self.effective_date_time, self.effective_instant, period.start, self.issued


class Immunization(Event, frozen=True):
    VOID = (_ERROR, "not-done")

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


class Drug(Event, frozen=True):
    medication_codeable_concept: CodeableConcept = CodeableConcept()
    medication_reference: Reference = Reference()
    contained: tuple[dict[str, Any], ...] = ()
    context: Reference = Reference()
    effective_date_time: str | None = None
    effective_period: Period = Period()

    def dates(self) -> Sequence[str | None]:
        return self.effective_date_time, self.effective_period.start

    def codings(self) -> Sequence[Coding]:
        for resource in self.contained:
            if self.medication_reference.reference == f"#{resource.get('id')}":
                return msgspec.convert(resource, Medication).code.coding
        return self.medication_codeable_concept.coding

    def encounter_reference(self) -> str | None:
        return self.encounter.reference or self.context.reference

    def drug_reference(self) -> str | None:
        return self.medication_reference.reference


class MedicationRequest(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "draft")

    authored_on: str | None = None
    do_not_perform: bool = False

    def dates(self) -> Sequence[str | None]:
        return (self.authored_on,)

    def void(self) -> str | None:
        return "do-not-perform" if self.do_not_perform else super().void()


class MedicationStatement(Drug, frozen=True):
    VOID = (_ERROR, "not-taken", "intended")

    date_asserted: str | None = None

    def dates(self) -> Sequence[str | None]:
        return self.date_asserted, *super().dates()


class MedicationAdministration(Drug, frozen=True):
    VOID = (_ERROR, "not-done")


class MedicationDispense(Drug, frozen=True):
    VOID = (_ERROR, "cancelled", "declined")

    when_handed_over: str | None = None
    when_prepared: str | None = None

    def dates(self) -> Sequence[str | None]:
        return self.when_handed_over, self.when_prepared


_KINDS: list[type[Event]] = [Condition, Procedure, Observation, Immunization]
EVENT_TYPES = {kind.__name__: kind for kind in _KINDS + list(Drug.__subclasses__())}
