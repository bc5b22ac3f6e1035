"""The keys of an ATLAS cohort definition that have an exact counterpart in criteria."""

from phenotype_lib.core.errors import PhenoloopError

DOMAINS = {
    "ConditionOccurrence": "condition",
    "ProcedureOccurrence": "procedure",
    "DrugExposure": "drug",
    "DeviceExposure": "device",
    "Measurement": "measurement",
    "Observation": "observation",
    "Specimen": "specimen",
    "VisitOccurrence": "visit",
    "VisitDetail": "visit_detail",
    "ConditionEra": "condition_era",
    "DrugEra": "drug_era",
    "DoseEra": "dose_era",
    "Death": "death",
    "ObservationPeriod": "observation_period",
}
NUMBERS = {
    "ValueAsNumber": "value",
    "DoseValue": "value",
    "RangeLow": "low",
    "RangeHigh": "high",
    "RangeLowRatio": "value_over_low",
    "RangeHighRatio": "value_over_high",
    "DaysSupply": "supply",
    "Quantity": "quantity",
    "OccurrenceCount": "quantity",
    **dict.fromkeys(("VisitLength", "VisitDetailLength", "EraLength", "PeriodLength"), "length"),
}
TEXTS = {
    "Unit": "unit",
    "ValueAsConcept": "result",
    "VisitType": "visit_type",
    "ProviderSpecialty": "specialty",
}
SEXES = {8507: "M", 8532: "F"}
UNITS = {"DOMAIN_CONCEPT": "codes", "START_DATE": "days", "VISIT_ID": "visits"}
DATES = {
    f"{of}{end.title()}Date": end
    for of in ("Occurrence", "Era", "Period", "VisitDetail")
    for end in ("start", "end")
}
_DATED = "Age Gender OccurrenceStartDate"
_CODED = "CodesetId CorrelatedCriteria First"
_CLINICAL = f"{_CODED} {_DATED} ProviderSpecialty VisitType"
_ERA = f"{_CODED} AgeAtStart Gender EraStartDate EraEndDate EraLength"
_RESULT = "ValueAsNumber ValueAsConcept Unit"
_KEYS = {
    "ConditionOccurrence": f"{_CLINICAL} ConditionSourceConcept ConditionType OccurrenceEndDate",
    "ProcedureOccurrence": f"{_CLINICAL} ProcedureSourceConcept ProcedureType Quantity",
    "DrugExposure": f"{_CLINICAL} DrugSourceConcept DrugType OccurrenceEndDate Quantity DaysSupply",
    "DeviceExposure": f"{_CLINICAL} DeviceSourceConcept DeviceType OccurrenceEndDate Quantity",
    "Measurement": f"{_CLINICAL} {_RESULT} MeasurementSourceConcept MeasurementType "
    "RangeLow RangeHigh RangeLowRatio RangeHighRatio",
    "Observation": f"{_CLINICAL} {_RESULT} ObservationSourceConcept ObservationType",
    "Specimen": f"{_CODED} {_DATED} SpecimenType Quantity Unit",
    "VisitOccurrence": f"{_CLINICAL} VisitSourceConcept OccurrenceEndDate VisitLength",
    "VisitDetail": f"{_CODED} VisitDetailSourceConcept VisitDetailStartDate VisitDetailEndDate "
    "VisitDetailLength",
    "ConditionEra": f"{_ERA} OccurrenceCount",
    "DrugEra": f"{_ERA} OccurrenceCount",
    "DoseEra": f"{_ERA} DoseValue Unit",
    "Death": f"CodesetId CorrelatedCriteria {_DATED} DeathSourceConcept",
    "ObservationPeriod": "CorrelatedCriteria First AgeAtStart PeriodStartDate PeriodEndDate "
    "PeriodLength UserDefinedPeriod",
    "Demographic": f"{_DATED} OccurrenceEndDate",
}
KEYS = {kind: frozenset(keys.split()) for kind, keys in _KEYS.items()}
"""What each kind of criterion may say. Any other key is refused."""


class UnsupportedError(PhenoloopError):
    """Names the part of a definition that cannot be run exactly."""
