"""What a curator can do, as JSON with an `action` key, and a session's settings.

A decision names all that it is about, so the log replays without computing a proposal. A later
verdict on a code replaces the earlier one: that is how a past decision is changed.
"""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from phenotype_lib.errors import PhenoloopError

MAX_CODES = 100_000
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Codes = Annotated[list[Text], Field(max_length=MAX_CODES)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Unit = Literal["days", "events"]
Shape = TypeVar("Shape")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Start(_Strict):
    """Begin a concept from seed codes or patterns, or from what `start_from_version` returns."""

    action: Literal["start"] = "start"
    concept: Text
    codes: Codes
    rejected: Codes = []
    reasons: dict[Text, Text] = {}
    threshold: Count | None = None
    """Pins the threshold."""
    unit: Unit | None = None
    based_on: Text | None = None


class Answer(_Strict):
    """A verdict on one of: a code, a whole family, or an offered threshold."""

    action: Literal["accept", "reject", "skip"]
    concept: Text
    code: Text | None = None
    family: Text | None = None
    threshold: Count | None = None
    reason: Text | None = None


class Give(_Strict):
    """Reject a code here and accept it in another concept, which is started if it is new."""

    action: Literal["give"]
    concept: Text
    code: Text
    to: Text
    reason: Text | None = None


class Add(_Strict):
    """Accept codes or patterns that were not proposed."""

    action: Literal["add"]
    concept: Text
    codes: Codes
    reason: Text | None = None


class Pin(_Strict):
    """Fix a threshold, so that nothing tunes it or offers another. None frees it again."""

    action: Literal["pin"]
    concept: Text
    threshold: Count | None


class Turn(_Strict):
    """`focus` turns to a concept, `drop` removes it from the session, and `carry_over` proposes
    the GEM counterparts of its codes in the other ICD era."""

    action: Literal["focus", "drop", "carry_over"]
    concept: Text


Decision = Annotated[Start | Answer | Give | Add | Pin | Turn, Field(discriminator="action")]


class Settings(_Strict):
    strategy: Text = "default"
    unit: Unit = "days"
    proposals: Count | None = None
    """Questions on a concept before the next has its turn. Unset: the paper's strategies ask
    ten, and the default asks until the curator moves on."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    concepts: list[Start] = []
    versions: list[Text] = []
    """Library entries, NAME or NAME@V, to start from. They are resolved into `concepts`."""


_DECISION: TypeAdapter[Decision] = TypeAdapter(Decision, config=ConfigDict(defer_build=True))


def parse_decision(raw: dict[str, Any]) -> Decision:
    return _parsed(_DECISION, raw, "decision")


def parse_settings(raw: dict[str, Any]) -> Settings:
    return _parsed(TypeAdapter(Settings), raw, "session's settings")


def _parsed(shape: TypeAdapter[Shape], raw: dict[str, Any], what: str) -> Shape:
    try:
        return shape.validate_python(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "action"
        raise PhenoloopError(f"Cannot read the {what}. {where}: {fault['msg']}.") from None
