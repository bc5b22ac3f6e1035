"""What the expert can say about a feature."""

from collections.abc import Mapping
from dataclasses import dataclass

from phenotype_lib.elicitation.view_records import Reply, Strength

SIGNS: dict[Reply, int] = {"raises": 1, "lowers": -1, "not_relevant": 0, "dont_know": 0}
STRENGTHS = {1: "a little", 2: "moderately", 3: "strongly"}
EFFECTS = (0.1, 0.25, 0.5, 1.0)
"""The edges of those strengths: differences in outcome, in its standard deviations."""


@dataclass(frozen=True)
class ExpertAnswer:
    reply: Reply
    strength: Strength = 2

    @property
    def sign(self) -> int:
        return SIGNS[self.reply]

    @property
    def band(self) -> tuple[float, float]:
        """Where it puts the difference in outcome between patients with and without the feature."""
        if not self.sign:
            return -EFFECTS[0], EFFECTS[0]
        near, far = EFFECTS[self.strength - 1 : self.strength + 1]
        return (near, far) if self.sign > 0 else (-far, -near)

    def __str__(self) -> str:
        if self.sign:
            return f"{self.reply} {STRENGTHS[self.strength]}"
        return "not relevant" if self.reply == "not_relevant" else "don't know"


Answers = Mapping[int, ExpertAnswer]
"""By the feature's column."""
