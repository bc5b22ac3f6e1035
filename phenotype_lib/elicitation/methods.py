"""The ways to choose questions and use their answers. docs/elicitation.md says how the
constants were chosen."""

from dataclasses import dataclass, replace

import numpy as np

from phenotype_lib.elicitation.answers import Answer, Answers, prior_from
from phenotype_lib.elicitation.gaussian import Array, Indices
from phenotype_lib.elicitation.posterior import Posterior, fit_posterior
from phenotype_lib.elicitation.study import Descriptors, Rows
from phenotype_lib.elicitation.user_model import LinRel

ROUND = 10
HINT = 0.1
"""What a z² of the training data adds to a question's worth, as a share."""


@dataclass(frozen=True)
class Method:
    widening: float
    """a."""
    narrowing: float
    user_model: LinRel | None
    """None asks at random."""
    extended: bool
    """Whether it goes past the paper: all four answers and their strength count, and a question
    is worth its relevance times what the answer could change."""

    def fit(self, training: Rows, answers: Answers) -> Posterior:
        heard = {column: self._heard(answer) for column, answer in answers.items()}
        prior = prior_from(
            heard, training.x.shape[1], widening=self.widening, narrowing=self.narrowing
        )
        return fit_posterior(training.x, training.y, prior, binary=training.binary)

    def ask(self, training: Rows, descriptors: Descriptors, answers: Answers, seed: int) -> Indices:
        """The next round: the best features without an answer. The seed breaks ties."""
        order = np.random.default_rng(seed).permutation(training.x.shape[1])
        order = order[~np.isin(order, list(answers))]
        if model := self.user_model:
            known = descriptors.similar(list(answers)), np.fromiter(answers, np.intp)
            effects = np.array([a.sign * a.size for a in map(self._heard, answers.values())])
            if self.extended:
                worth = model.upper_size(*known, effects / 2) * stake(training, descriptors)
            else:
                worth = model.upper_bound(*known, effects)
            order = order[np.argsort(-worth[order].round(9), kind="stable")]
        return order[:ROUND]

    def _heard(self, answer: Answer) -> Answer:
        """The paper's user can only mark a feature as relevant, meaning that it raises."""
        if self.extended:
            return answer
        return Answer("raises" if answer.reply == "raises" else "dont_know")


def stake(training: Rows, descriptors: Descriptors) -> Array:
    """How much an answer could change predictions: more for a feature that varies among the
    patients, and for one that the training data hints at."""
    spread = np.sqrt(descriptors.share * (1 - descriptors.share))
    return spread * (1 + HINT * len(training) * training.association**2)


DEFAULT = Method(4.0, 0.1, LinRel(0.5, 0.05, 0.015), extended=True)
METHODS = {
    "default": DEFAULT,
    "paper": Method(1.0, 1.0, LinRel(1.0, 0.5, 0.3), extended=False),
    "random": replace(DEFAULT, user_model=None),
}
