"""The factors of expectation propagation that are not Gaussian, and their Gaussian stand-ins.

Each function takes the cavity (the posterior without that factor) and returns the natural
parameters, precision and precision × mean, of the Gaussian that gives the same first two
moments as the true factor does (Minka 2001).
"""

import numpy as np
from scipy.special import erfcx, log_expit, ndtr, softmax

from phenotype_lib.elicitation.gaussian import Array

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(48)
_LEAST_PRECISION = 1e-6
_FARTHEST = 1e3  # standard deviations; beyond, the variance below is lost to rounding


def half_normal_site(sign: Array, variance: Array, precision: Array, shift: Array) -> Array:
    """For half-N(0, variance) on the side of `sign`; the cavity is in natural parameters."""
    width = 1 / np.sqrt(1 / variance + precision)
    centre = np.maximum(sign * shift * width, -_FARTHEST)
    hazard = np.sqrt(2 / np.pi) / erfcx(-centre / np.sqrt(2))
    mean = sign * width * (centre + hazard)
    spread = width**2 * (1 - hazard * (centre + hazard))
    return np.array([1 / spread - precision, mean / spread - shift])


def logistic_site(outcome: Array, mean: Array, variance: Array) -> Array:
    """For Bernoulli(outcome | σ(f)), with the cavity f ~ N(mean, variance)."""
    values = mean[:, None] + np.sqrt(variance)[:, None] * _NODES
    likelihood = log_expit((2 * outcome - 1)[:, None] * values)
    mass = softmax(likelihood + np.log(_WEIGHTS), axis=1)
    tilted_mean = (mass * values).sum(axis=1)
    tilted_variance = (mass * (values - tilted_mean[:, None]) ** 2).sum(axis=1)
    precision = np.maximum(1 / tilted_variance - 1 / variance, _LEAST_PRECISION)
    return np.array([precision, tilted_mean * (precision + 1 / variance) - mean / variance])


def band_site(low: Array, high: Array, floor: Array, mean: Array, variance: Array) -> Array:
    """For a factor that is 1 + `floor` between `low` and `high`, and `floor` elsewhere. Where the
    true factor would widen the cavity, the site moves the mean alone."""
    sd = np.sqrt(variance)
    edges = (np.array([low, high]) - mean) / sd
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    mass = ndtr(edges[1]) - ndtr(edges[0]) + floor
    moved = (density[0] - density[1]) / mass
    narrowed = (moved**2 + (edges[1] * density[1] - edges[0] * density[0]) / mass).clip(0.02, 0.99)
    precision = narrowed / (1 - narrowed) / variance
    return np.array([precision, (mean + sd * moved) * (precision + 1 / variance) - mean / variance])


def grid_site(values: Array, log_prior: Array, precision: float, shift: float) -> Array:
    """For a prior on evenly spaced values; the cavity is in natural parameters. The site stays
    at least as narrow as the values' range."""
    mass = softmax(log_prior + shift * values - precision * values**2 / 2)
    mean = mass @ values
    variance = mass @ (values - mean) ** 2 + (values[1] - values[0]) ** 2 / 12
    own = max(1 / variance - precision, np.ptp(values) ** -2)
    return np.array([[own], [mean * (own + precision) - shift]])
