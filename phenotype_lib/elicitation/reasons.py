"""Why a feature is asked about, in words that do not lead the answer."""

from collections.abc import Sequence

from phenotype_lib.elicitation.answers import Answers
from phenotype_lib.elicitation.methods import Method
from phenotype_lib.elicitation.study import Descriptors

ALIKE = 0.25


def reasons_for(
    asked: Sequence[int],
    method: Method,
    answers: Answers,
    descriptors: Descriptors,
    names: Sequence[str],
) -> list[str]:
    relevant = [column for column, answer in answers.items() if answer.sign]
    return [
        f"It is like “{names[relevant[similar.argmax()]]}”, which you said matters."
        if similar.max(initial=0) >= ALIKE
        else method.reason
        for similar in method.likeness(descriptors, relevant)[:, list(asked)].T
    ]
