"""A session's decisions, queries and settings, as they are checked on arrival."""

from typing import Annotated, Literal

from pydantic import Field

from phenotype_lib.core.records import Countless
from phenotype_lib.elicitation.view_records import Reply, Strength
from phenotype_lib.session.parsing import Strict, Text

MAX_FEATURES = 5000


class FeatureAnswer(Strict):
    feature: Text
    answer: Reply
    strength: Strength | None = None


class Decision(Strict):
    action: Literal["answer", "volunteer"]
    answers: Annotated[list[FeatureAnswer], Field(min_length=1, max_length=MAX_FEATURES)]


class Search(Strict):
    text: Text
    limit: Annotated[int, Field(ge=1, le=200)] = 20


class Saving(Strict):
    name: Text | None = None
    notes: Text = ""


class Settings(Strict):
    method: Literal["default", "paper", "random"] = "default"
    features: Annotated[int, Field(ge=0, le=MAX_FEATURES)] = MAX_FEATURES
    """The most codes that the model takes: the commonest."""
    concepts: Annotated[list[Text], Field(max_length=1000)] | None = None
    """Approved concepts and rules, as NAME or NAME@V. Unset: the concepts that the cohort has."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    pinned: list[Countless] = Field(default_factory=list)
    """The concepts by value, as the session's start found them in the library."""
