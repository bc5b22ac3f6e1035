"""Why a definition is as it is, and where it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Countless, Number

# The reasons that a code gets when nobody gave one.
LISTED, EXCLUDED = "listed in the imported file", "excluded in the imported file"
ADDED, REJECTED, MATCHES = "added by hand", "rejected by hand", "matches "


class OmopConcept(TypedDict):
    """A row of OMOP's CONCEPT."""

    concept_id: Number
    concept_code: str | None
    vocabulary_id: str | None
    domain_id: str | None
    concept_class_id: str | None
    standard_concept: str | None
    invalid_reason: str | None


class SystemBaseline(TypedDict):
    system: str
    patients: Counted | None
    events: Counted | None
    stored_events: Counted | None
    arrived_events: Counted | None
    mapped_events: Counted | None


class Baseline(TypedDict, total=False):
    """What a model's cohort looked like. A count that its publisher hid is None."""

    patients: Counted | None
    known_age_patients: Counted | None
    known_sex_patients: Counted | None
    systems: list[SystemBaseline]


class ObservedHistory(TypedDict):
    """The data's `start`, and the mean `days` of the members' feature windows that lie in it."""

    start: str
    days: float


class Origin(TypedDict, total=False):
    """The file, bundle, session or cohort that a definition came from."""

    file: str
    bundle: str
    session: str
    curated_on: str
    based_on: str | None
    method: str
    answers: Number
    cohort: str
    cohort_hash: str
    dataset_hash: str
    history: ObservedHistory | None
    edited: bool
    merged: bool


class ProvenanceRecord(TypedDict):
    notes: str
    references: Sequence[str]
    decisions: list[Countless]
    patterns: Sequence[str]
    terms: dict[str, str]
    omop: dict[str, OmopConcept]
    vocabulary: str
    tuned_for: str
    uses: Sequence[str]


class StoredProvenance(ProvenanceRecord):
    baseline: Baseline
    origin: Origin


@dataclass(frozen=True)
class CodeDecision:
    code: str
    accepted: bool
    reason: str = ""

    @property
    def is_stock(self) -> bool:
        """Whether the reason is one that nobody typed."""
        matched = re.fullmatch(rf"{MATCHES}\S+:\S*[*?]\S*", self.reason)
        return bool(matched) or self.reason in ("", LISTED, EXCLUDED, ADDED, REJECTED)


@dataclass(frozen=True)
class Provenance:
    """Free text here leaves only once an approver releases it."""

    notes: str = ""
    references: tuple[str, ...] = ()
    decisions: tuple[CodeDecision, ...] = ()
    patterns: tuple[str, ...] = ()
    """The wildcards that the codes were first written as."""
    terms: dict[str, str] = field(default_factory=dict)
    """The names that its source gave the codes, for those that no vocabulary here has."""
    omop: dict[str, OmopConcept] = field(default_factory=dict)
    """The rows of OMOP's CONCEPT that an ATLAS file gave its codes, to write them out again."""
    vocabulary: str = ""
    """The release of the vocabulary. Saving a draft fills it in."""
    tuned_for: str = ""
    """The outcome that the threshold was tuned for."""
    uses: tuple[str, ...] = ()
    """The versions (`NAME@V`) that a rule or model pins."""
    baseline: Baseline = field(default_factory=Baseline)
    """What `apply` compares data with."""
    origin: Origin = field(default_factory=Origin)
    """This never leaves the workspace."""

    def __post_init__(self) -> None:
        for key in ("references", "decisions", "patterns", "uses"):
            object.__setattr__(self, key, tuple(getattr(self, key)))

    @property
    def rejected(self) -> tuple[str, ...]:
        return tuple(decision.code for decision in self.decisions if not decision.accepted)

    def to_json(self) -> StoredProvenance:
        return {
            "notes": self.notes,
            "references": self.references,
            "decisions": [dict(vars(decision)) for decision in self.decisions],
            "patterns": self.patterns,
            "terms": self.terms,
            "omop": self.omop,
            "vocabulary": self.vocabulary,
            "tuned_for": self.tuned_for,
            "uses": self.uses,
            "baseline": self.baseline,
            "origin": self.origin,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = dict(data)
        fields["decisions"] = [CodeDecision(**each) for each in data["decisions"]]
        return cls(**fields)
