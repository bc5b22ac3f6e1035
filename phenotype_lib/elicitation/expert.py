"""A simulated expert, who knows how each feature went with the outcome in other patients."""

import numpy as np

from phenotype_lib.elicitation.answers import EFFECTS, ExpertAnswer
from phenotype_lib.elicitation.gaussian import column_variance
from phenotype_lib.elicitation.training_data import LabelledRows
from phenotype_lib.elicitation.view_records import Reply, Strength

LEAST_SEEN = 10
"""An expert who has met a feature in fewer patients does not know."""
LEAST_Z = 2

_DEFINITE: tuple[Reply, ...] = ("raises", "lowers", "not_relevant")
_STRENGTHS: tuple[Strength, ...] = (1, 2, 3)


def expert_answers(experience: LabelledRows) -> list[ExpertAnswer]:
    """An answer for each feature, from the mean outcome with and without it."""
    correlation, spread = experience.association, np.sqrt(column_variance(experience.x))
    effect = np.abs(correlation) / np.maximum(spread, 1e-12)
    margin = LEAST_Z / np.maximum(spread * np.sqrt(len(experience)), 1e-12)
    noticed = effect > margin
    # To call a feature irrelevant, one must have seen enough to rule out a strong effect.
    knows = (experience.holders >= LEAST_SEEN) & (noticed | (margin < EFFECTS[2]))
    grades = np.digitize(effect, EFFECTS[:3]) * noticed
    answers = []
    for known, grade, direction in zip(knows, grades, correlation, strict=True):
        if not known:
            answers.append(ExpertAnswer("dont_know"))
        elif grade:
            answers.append(
                ExpertAnswer("raises" if direction > 0 else "lowers", _STRENGTHS[grade - 1])
            )
        else:
            answers.append(ExpertAnswer("not_relevant"))
    return answers


def with_errors(
    answers: list[ExpertAnswer], rate: float, random: np.random.Generator
) -> list[ExpertAnswer]:
    """Each answer, with that chance, becomes a different and definite one of any strength."""
    changed = list(answers)
    for column in np.flatnonzero(random.random(len(answers)) < rate):
        others = [reply for reply in _DEFINITE if reply != answers[column].reply]
        reply, strength = others[random.integers(len(others))], _STRENGTHS[random.integers(3)]
        changed[column] = ExpertAnswer(reply, strength)
    return changed
