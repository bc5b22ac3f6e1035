"""What a curation session shows, as JSON.

Counts are of the whole cohort and exact; `Gate.covered` gates them. AUCs are of the validation
part. Everything about the model is None on a cohort that has no outcome.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Estimate, Number
from phenotype_lib.session.engine import Position

Verdict = Literal["accepted", "rejected", "skipped"]
Origin = Literal["seed", "version", "proposal", "family", "tree", "given", "hand"]


class Code(TypedDict):
    code: str
    name: str | None
    patients: Counted


class Decided(Code):
    verdict: Verdict
    origin: Origin
    reason: str | None
    """The curator's own words."""


class Subject(TypedDict):
    """What a question is about, in the keys of `decisions.Answer`."""

    concept: str
    code: NotRequired[str]
    threshold: NotRequired[Number]
    family: NotRequired[str]
    codes: NotRequired[list[str]]
    absent: NotRequired[list[str]]


class Effect(TypedDict):
    """The refitted model, were the proposal accepted."""

    auc_before: float | None
    auc_after: float | None
    odds_ratio_before: float
    odds_ratio_after: float
    cell_patients: Counted | None
    """The smallest cell of the concept's table against the outcome, before or after."""


class Relative(Code):
    verdict: Verdict | None


class Family(TypedDict):
    """The proposed code's place in the hierarchy."""

    code: str
    name: str
    path: list[str]
    """Names of the levels above, the widest first."""
    members: list[Relative]
    """All its codes in order, with those that the dataset lacks."""
    open_codes: Number
    """How many of its codes in the cohort have no verdict yet."""
    absent_codes: Number
    """How many more, which the dataset lacks, a verdict on the family would cover."""
    added_patients: Counted
    offered: bool
    """Whether to put the whole family to the curator as one question."""
    subject: Subject
    """Add an `action` of accept or reject to decide on the whole family; to accept, also any
    codes that are `unticked`."""


class TreeCode(Relative):
    ticked: bool | None
    """Whether it probably belongs. None if it is accepted or rejected already."""


class Branch(TypedDict):
    """One category of the tree around a concept's codes."""

    code: str
    name: str
    members: list[TreeCode]


class Proposal(TypedDict):
    kind: Literal["code", "threshold"]
    concept: str
    subject: Subject
    """Add an `action` (accept, reject, skip; for a code also give, with `to`) to answer."""
    code: str | None
    name: str | None
    """The code's name, or the offer of a threshold in words."""
    threshold: Number | None
    reason: str
    chance: float | None
    """The probability that the curator accepts."""
    patients: Counted
    """Who has the code, or who meets the offered threshold."""
    added_patients: Counted
    lost_patients: Counted
    effect: Effect | None
    family: Family | None


class ConceptView(TypedDict):
    name: str
    rule: str
    """Who has it: "Insomnia: any of its 3 codes (on 2 or more days)"."""
    threshold: Number
    unit: str
    pinned: bool
    based_on: str | None
    """NAME@V, if it began as a library version."""
    patients: Counted
    odds_ratio: Estimate | None
    cell_patients: Counted | None
    """The smallest cell of its table against the outcome, among training patients."""
    asked: Number
    accepted_codes: Number
    """How many codes its draft will have."""
    codes: list[Decided]
    """In the order decided."""


class Point(TypedDict):
    """The state after one decision."""

    decision: Number
    concept: str
    patients: Counted
    """Who has that concept."""
    covered_patients: Counted
    """Who has any concept."""
    auc: float | None


class ThresholdChange(TypedDict):
    concept: str
    before: Number
    after: Number


class View(TypedDict):
    strategy: str
    outcome: str | None
    """What the model predicts, in words."""
    patients: Counted
    focus: str | None
    """The concept in hand; None until the first is started."""
    proposal: Proposal | None
    """None when there is nothing more to ask. `focus` and `start` bring new questions."""
    complete: bool
    """Whether the concept in hand looks complete. Proposals go on, for those who want them."""
    can_carry_over: bool
    """Whether the concept in hand has ICD codes that `carry_over` could translate."""
    concepts: list[ConceptView]
    auc: float | None
    threshold_change: ThresholdChange | None
    """Set when the last decision moved a threshold."""
    history: list[Point]


class CurationView(Position, View):
    """As a live session gives it."""


class Seed(Code):
    """A code that could start a new concept."""

    concept: str
    """A name for that concept."""
    reason: str
