"""What the expert can say about a feature, and the prior that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phenotype_lib.elicitation.posterior import Prior
from phenotype_lib.elicitation.shapes import Reply, Strength

SIGNS: dict[Reply, int] = {"raises": 1, "lowers": -1, "not_relevant": 0, "dont_know": 0}
STRENGTHS = {1: "a little", 2: "moderately", 3: "strongly"}


@dataclass(frozen=True)
class Answer:
    reply: Reply
    strength: Strength = 2

    @property
    def sign(self) -> int:
        return SIGNS[self.reply]

    @property
    def size(self) -> float:
        """The effect beside a moderate one: each step of strength doubles it."""
        return abs(self.sign) * 2.0 ** (self.strength - 2)

    def __str__(self) -> str:
        if self.sign:
            return f"{self.reply} {STRENGTHS[self.strength]}"
        return "not relevant" if self.reply == "not_relevant" else "don't know"


Answers = Mapping[int, Answer]
"""By the feature's column."""


def prior_from(answers: Answers, features: int, *, widening: float, narrowing: float) -> Prior:
    """`widening` is the paper's a; `narrowing` is its like for a feature that is not relevant."""
    sign, variance = np.zeros(features), np.ones(features)
    for column, answer in answers.items():
        if answer.sign:
            sign[column], variance[column] = answer.sign, widening * answer.size**2
        elif answer.reply == "not_relevant":
            variance[column] = narrowing
    return Prior(sign, variance)
