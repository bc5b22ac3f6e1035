"""What a curator can do, as JSON with an `action` key, and a session's settings.

A decision names all that it is about, so the log replays without computing a proposal. A later
verdict on a code replaces the earlier one: that is how a past decision is changed.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from phenotype_lib.criteria.nodes import MAX_THRESHOLD
from phenotype_lib.session.parsing import Strict, Text

MAX_CODES = 100_000
MAX_CONCEPTS = 500
Codes = Annotated[list[Text], Field(max_length=MAX_CODES)]
Positive = Annotated[int, Field(ge=1, le=MAX_THRESHOLD)]
Unit = Literal["days", "events"]


class Start(Strict):
    """Begin a concept from seed codes or patterns, or from a library version."""

    action: Literal["start"] = "start"
    concept: Text
    codes: Codes
    rejected: Codes = Field(default=[])
    reasons: dict[Text, Text] = Field(default={})
    threshold: Positive | None = None
    """Pins the threshold."""
    unit: Unit | None = None
    based_on: Text | None = None
    """The library entry that the codes were taken from."""
    base: Text | None = None
    """The `review_hash` of what the library held under the name at that time."""
    absent: Codes = Field(default=[])
    """The vocabulary's codes that its patterns cover and the dataset lacks. Filled in for you."""
    missed_codes: Codes = Field(default=[])
    """Asked before any other code, where the concept is `based_on` an entry."""


class Answer(Strict):
    """A verdict on one of: a code, a whole family, or an offered threshold."""

    action: Literal["accept", "reject", "skip"]
    concept: Text
    code: Text | None = None
    family: Text | None = None
    codes: Codes = Field(default=[])
    """The family's codes as they were shown. Without them, all that have no verdict."""
    absent: Codes = Field(default=[])
    """The family's codes that the dataset lacks. Without the key, all of them."""
    unticked: Codes = Field(default=[])
    """Those of an accepted family's codes that are rejected instead."""
    threshold: Positive | None = None
    reason: Text | None = None


class Split(Strict):
    """Only part of a family belongs, so ask about smaller ones."""

    action: Literal["split"]
    concept: Text
    family: Text


class Settle(Strict):
    """Answer the tree around a concept: accept `codes`, and reject those `unticked`."""

    action: Literal["settle"]
    concept: Text
    codes: Codes = Field(default=[])
    unticked: Codes = Field(default=[])
    reason: Text | None = None


class Give(Strict):
    """Reject a code here and accept it in another concept, which is started if it is new."""

    action: Literal["give"]
    concept: Text
    code: Text
    to: Text
    reason: Text | None = None


class Add(Strict):
    """Accept codes or patterns that were not proposed."""

    action: Literal["add"]
    concept: Text
    codes: Codes
    reason: Text | None = None
    absent: Codes = Field(default=[])
    """As in `start`."""


class Rename(Strict):
    """Save the concept under another name."""

    action: Literal["rename"]
    concept: Text
    to: Text


class Pin(Strict):
    """Fix a threshold, so that nothing tunes it or offers another. None frees it again."""

    action: Literal["pin"]
    concept: Text
    threshold: Positive | None


class Turn(Strict):
    """`focus` turns to a concept, `drop` removes it from the session, and `carry_over` proposes
    the GEM counterparts of its codes in the other ICD era."""

    action: Literal["focus", "drop", "carry_over"]
    concept: Text


Decision = Annotated[
    Start | Answer | Split | Settle | Give | Add | Rename | Pin | Turn,
    Field(discriminator="action"),
]


class Settings(Strict):
    strategy: Text = "default"
    unit: Unit = "days"
    proposals: Positive | None = None
    """Questions on a concept before the next has its turn. Unset: the paper's strategies ask
    ten, and the default asks until the curator moves on."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    k: Positive = 5
    """How many codes the first score of `top-pred` or `top-intuit` passes to the second."""
    concepts: list[Start] = Field(default=[], max_length=MAX_CONCEPTS)
    versions: list[Text] = Field(default=[], max_length=MAX_CONCEPTS)
    """Library entries, NAME or NAME@V, to start from. They are resolved into `concepts`."""
    missed: bool = False
    """Ask first about the codes that the last validation of each found among its missed cases."""


class SeedsQuery(Strict):
    limit: Annotated[int, Field(ge=1, le=200)] = 5


class TreeQuery(Strict):
    concept: Text


class Search(Strict):
    text: Text
    limit: Annotated[int, Field(ge=1, le=200)] = 20


class Saving(Strict):
    concepts: list[Text] | None = None
    """Default: all."""
    notes: str | None = None


DECISION: TypeAdapter[Decision] = TypeAdapter(Decision, config=ConfigDict(defer_build=True))
