"""The ways to choose questions and use their answers. docs/elicitation.md says how the
constants were chosen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phenotype_lib.elicitation.answers import Answers
from phenotype_lib.elicitation.associations import read_answers
from phenotype_lib.elicitation.gaussian import Array, Indices, one_thread
from phenotype_lib.elicitation.posterior import Posterior, Prior, fit_posterior
from phenotype_lib.elicitation.questions import most_informative
from phenotype_lib.elicitation.training_data import Descriptors, LabelledRows
from phenotype_lib.elicitation.user_model import LinRel

ROUND = 10
ALIKE = 0.25


class Method(ABC):
    reason: str
    """Why a feature is asked about, if it is like none that matters."""

    def fit(self, training: LabelledRows, descriptors: Descriptors, answers: Answers) -> Posterior:
        with one_thread():
            return self._fit(training, descriptors, answers)

    def ask(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers, seed: int
    ) -> Indices:
        """The next round: the best features without an answer. The seed breaks ties."""
        order = np.random.default_rng(seed).permutation(training.x.shape[1])
        open_ = order[~np.isin(order, list(answers))]
        with one_thread():
            return self._choose(training, descriptors, answers, open_)

    def reasons(
        self, asked: list[int], descriptors: Descriptors, answers: Answers, names: Sequence[str]
    ) -> list[str]:
        """Why each feature is asked about, in words that do not lead the answer."""
        relevant = [column for column, answer in answers.items() if answer.sign]
        return [
            f"It is like “{names[relevant[similar.argmax()]]}”, which you said matters."
            if similar.max(initial=0) >= ALIKE
            else self.reason
            for similar in self._similarity(descriptors, relevant)[:, asked].T
        ]

    @abstractmethod
    def _similarity(self, descriptors: Descriptors, columns: Sequence[int]) -> Array:
        """Those features × all features, as the choice of questions sees them."""

    @abstractmethod
    def _fit(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers
    ) -> Posterior: ...

    @abstractmethod
    def _choose(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers, open_: Indices
    ) -> Indices: ...


class Default(Method):
    """The answers suggest weights, and the training data decide how far to trust them."""

    reason = "An answer could change many predictions."

    def _similarity(self, descriptors: Descriptors, columns: Sequence[int]) -> Array:
        return descriptors.covariance.correlations(columns)

    def _fit(self, training: LabelledRows, descriptors: Descriptors, answers: Answers) -> Posterior:
        known = read_answers(descriptors.covariance, answers)
        features = len(known.weights)
        prior = Prior(np.zeros(features), np.ones(features), known.weights)
        fitted = fit_posterior(training.x, training.y, prior, binary=training.binary)
        return replace(fitted, converged=fitted.converged and known.converged)

    def _choose(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers, open_: Indices
    ) -> Indices:
        known = read_answers(descriptors.covariance, answers)
        return most_informative(known, training, open_, ROUND)


class AtRandom(Default):
    reason = "Drawn at random."

    def _similarity(self, descriptors: Descriptors, columns: Sequence[int]) -> Array:
        return np.zeros((len(columns), descriptors.features))

    def _choose(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers, open_: Indices
    ) -> Indices:
        return open_[:ROUND]


class Paper(Method):
    """Sundin et al. Their user can only mark a feature as relevant, meaning that it raises."""

    reason = "Little is known about features like it."
    widening = 1.0
    """a."""
    user_model = LinRel(1.0, 0.5, 0.3)

    def _similarity(self, descriptors: Descriptors, columns: Sequence[int]) -> Array:
        return descriptors.similar(columns)

    def _fit(self, training: LabelledRows, descriptors: Descriptors, answers: Answers) -> Posterior:
        relevant = np.zeros(descriptors.features)
        relevant[list(answers)] = _relevance(answers)
        prior = Prior(relevant, np.where(relevant, self.widening, 1.0))
        return fit_posterior(training.x, training.y, prior, binary=training.binary)

    def _choose(
        self, training: LabelledRows, descriptors: Descriptors, answers: Answers, open_: Indices
    ) -> Indices:
        similar, answered = descriptors.similar(list(answers)), np.fromiter(answers, np.intp)
        bound = np.add(*self.user_model.predict(similar, answered, _relevance(answers)))
        return open_[np.argsort(-bound[open_].round(9), kind="stable")[:ROUND]]


def _relevance(answers: Answers) -> Array:
    return np.array([answer.reply == "raises" for answer in answers.values()], float)


DEFAULT = Default()
METHODS: dict[str, Method] = {"default": DEFAULT, "paper": Paper(), "random": AtRandom()}
