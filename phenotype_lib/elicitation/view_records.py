"""The JSON that an elicitation session takes and gives.

Settings: see `decisions.Settings`; `{}` gives the defaults.

Decisions, beside the log's own `{"action": "undo"}`:

    {"action": "answer", "answers": [{"feature": "ICD9CM:486", "answer": "raises", "strength": 3}]}

`answer` takes one or more of the round's questions, or changes earlier answers. A round's
questions stand until all are answered. `volunteer` has the same form and is for a feature that
the user looked up: it changes the model at once and does not use up the round.

Queries: `search` with `{"text": ..., "limit": 20}` gives a list of `Question`.
Save options: `{"name": ..., "notes": ...}`; the name is the cohort's by default.
"""

from typing import Literal

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Estimate, Number

Reply = Literal["raises", "lowers", "not_relevant", "dont_know"]
Strength = Literal[1, 2, 3]
"""A little, moderately (the default) or strongly. Only `raises` and `lowers` use it."""


class Question(TypedDict):
    """A feature as it is put to the user. It hides the weight, lest the data lead the answer."""

    feature: str
    """`SYSTEM:code`, `concept:NAME` or `covariate:NAME`."""
    kind: str
    """`code`, `concept` or `covariate`."""
    name: str
    patients: Counted
    """Training patients who have it."""
    reason: str
    """Why it is asked; empty outside the round."""
    answer: Reply | None
    strength: Strength | None


class Weight(Question):
    cell_patients: Counted
    """The smallest cell of its table against the outcome, among training patients."""
    weight: Estimate
    """The posterior mean: outcome units, or log odds for a binary outcome."""
    low: Estimate
    high: Estimate
    """With `low`, an approximate 95% interval."""


class ValidationFigures(TypedDict):
    """The model on the validation part. The figures are None when that part is too small."""

    metric: Literal["r2", "auc"]
    patients: Counted
    before: float | None
    now: float | None


class Point(TypedDict):
    answers: Number
    value: float | None


class View(TypedDict):
    outcome: Literal["numeric", "binary"]
    predicts: str
    """The outcome in words."""
    training_patients: Counted
    features: Number
    rare_codes: Number
    """Codes left out for being below the cohort's `min_patients`."""
    round: Number
    """From 1."""
    round_size: Number
    questions: list[Question]
    """The round, answered ones included; empty when every feature has an answer."""
    answered: list[Question]
    """Every answer so far, the latest first."""
    weights: list[Weight]
    """The features that move predictions most, the largest first."""
    validation: ValidationFigures
    history: list[Point]
    """The validation metric with no answers, and after each finished round."""
    helping: bool | None
    """Whether the model predicts better than with no answers. None before a round's answers."""
    cautions: list[str]
    """Sentences to show, such as that the answers are not helping. A saved card has them too."""
