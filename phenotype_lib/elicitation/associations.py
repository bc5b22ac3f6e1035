"""What the answers alone say of the weights.

An expert tells how a feature goes with the outcome by itself. That association is not its weight
beside all the others, but the covariance Σ of the features ties the two:

    associationⱼ = (Σw)ⱼ / Σⱼⱼ + noise,    w / width ~ N(0, αI + βR)

R holds the features' correlations, so those that occur together may have like weights. An answer
says in which band the association lies, or is wrong. Expectation propagation gives the posterior,
and α and β maximise its evidence. Everything is in standard deviations of the outcome.
"""

from dataclasses import dataclass

import numpy as np

from phenotype_lib.elicitation.answers import Answers
from phenotype_lib.elicitation.covariance import Covariance
from phenotype_lib.elicitation.ep_factors import band_site
from phenotype_lib.elicitation.gaussian import Array, inverse
from phenotype_lib.elicitation.posterior import EXPLAINED

WRONG = 0.1
"""The share of answers that are taken to say nothing."""
EXPERIENCE = 10_000
"""The expert is as unsure of a rare feature as one who has seen so many patients."""
VAGUENESS = 0.05
"""And this unsure of any feature."""
MAX_SWEEPS = 200
TOLERANCE = 5e-3
_STEP = 0.7


@dataclass(frozen=True)
class Associations:
    covariance: Covariance
    columns: list[int]
    """The features with an answer other than "don't know"."""
    scales: Array
    """α and β."""
    precision: Array
    """Of the Gaussian observations that stand in for the answers."""
    weights: Array
    """Their posterior mean."""
    converged: bool

    def uncertainty(self, columns: list[int]) -> tuple[Array, Array]:
        """Two matrices of those features × those features. The first is their associations'
        posterior covariance, without the noise. The second is CΣCᵀ, where C is the associations'
        covariance with the weights: how much of the predictions' error goes with each."""
        covariance = self.covariance
        own, answered = covariance.slopes(columns), covariance.slopes(self.columns)
        before, theirs = (np.tensordot(self.scales, each, 1) for each in (own, answered))
        with_weights = before - before @ answered[0].T @ self.precision @ theirs
        changes = with_weights * covariance.sd * covariance.width
        return with_weights @ own[0].T, covariance.correlated(changes) @ changes.T


def answer_noise(covariance: Covariance) -> Array:
    """For each feature, the variance of what the expert believes around its true association."""
    return VAGUENESS**2 + 1 / (EXPERIENCE * covariance.variance)


def read_answers(covariance: Covariance, answers: Answers) -> Associations:
    columns = sorted(column for column, answer in answers.items() if answer.reply != "dont_know")
    expected = EXPLAINED / 2 / covariance.totals
    if not columns:
        nothing = np.zeros_like(covariance.sd)
        return Associations(covariance, columns, expected, np.zeros((0, 0)), nothing, True)
    low, high = np.transpose([answers[column].band for column in columns])
    # A wrong answer is any of the three replies, and then of any of the three strengths.
    chance = np.array([1 / 9 if answers[column].sign else 1 / 3 for column in columns])
    slopes, noise = covariance.slopes(columns), answer_noise(covariance)[columns]
    kernels = slopes @ slopes[0].T
    sites = np.array([np.ones(len(columns)), (low + high) / 2]) / (high - low) ** 2
    scales, fitted = expected, np.zeros(len(columns))
    for sweep in range(MAX_SWEEPS + 1):
        signal, values = np.tensordot(scales, kernels, 1), sites[1] / sites[0]
        precision = inverse(signal + np.diag(noise + 1 / sites[0]))
        pull, diagonal = precision @ values, precision.diagonal()
        before, fitted = fitted, signal @ pull
        converged = sweep > 1 and bool(np.abs(fitted - before).max() < TOLERANCE)
        if converged or sweep == MAX_SWEEPS:
            break
        cavity = values - pull / diagonal, np.maximum(1 / diagonal - 1 / sites[0], noise)
        step = _STEP / (1 + sweep / 20)  # answers that contradict each other would take turns
        sites += step * (band_site(low, high, WRONG * chance / (1 - WRONG), *cavity) - sites)
        # MacKay's update, with each expected scale counted as one observation.
        found = scales * (kernels @ pull @ pull) + expected / scales
        freedom = scales * np.tensordot(kernels, precision, 2) + 1
        scales = scales * (found / freedom) ** step
    weights = covariance.width * (pull @ np.tensordot(scales, slopes, 1))
    return Associations(covariance, columns, scales, precision, weights, converged)
