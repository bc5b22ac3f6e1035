"""Expectation propagation against closed forms and against long runs of MCMC."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import expit, log_expit

from phenotype_lib.elicitation import posterior as model
from phenotype_lib.elicitation.posterior import Prior, fit_posterior

SIGN = np.array([1, 1, 1, -1, -1, 0, 0, 0.0])
VARIANCE = np.array([4, 1, 16, 4, 1, 1, 1, 0.1])
# The second and fifth answers are wrong, so the data press those weights against zero.
TRUE = np.array([0.8, -0.7, 1.2, -0.6, 0.5, 0.3, 0, 0])


def case(rows, seed, binary=False):
    random = np.random.default_rng(seed)
    x = (random.random((rows, len(TRUE))) < 0.35).astype(float)
    x[:, 1] = np.where(random.random(rows) < 0.7, x[:, 0], x[:, 1])
    if binary:
        return x, (random.random(rows) < expit(2 * x @ TRUE - 1)).astype(float)
    return x, 3 + x @ TRUE + 0.7 * random.standard_normal(rows)


def metropolis(log_density, dimensions, chains=300, steps=2000):
    """Random-walk chains side by side; the first half tunes the steps and is thrown away."""
    random = np.random.default_rng(0)
    state = 0.3 * random.standard_normal((chains, dimensions))
    height, root, kept = log_density(state), 0.1 * np.eye(dimensions), []
    for step in range(steps):
        if step < steps // 2 and step % 100 == 99:
            root = np.linalg.cholesky(np.cov(state.T)).T * 1.5 / np.sqrt(dimensions)
        trial = state + random.standard_normal(state.shape) @ root
        trial_height = log_density(trial)
        moved = np.log(random.random(chains)) < trial_height - height
        state, height = (
            np.where(moved[:, None], trial, state),
            np.where(moved, trial_height, height),
        )
        if step >= steps // 2:
            kept.append(state)
    return np.concatenate(kept)


def weights_of(draws, scale):
    """A half-normal is the absolute value of a normal."""
    z = draws[:, : len(SIGN)]
    return np.where(SIGN == 0, z, SIGN * np.abs(z)) * np.sqrt(VARIANCE) * scale


def sampled_weights(x, y, scales_of, binary=False):
    """The last two dimensions are standard normals, from which `scales_of` may make σ0 and σ."""

    def log_density(draws):
        scale, noise = scales_of(draws[:, -2:])
        f = weights_of(draws, scale) @ x.T + draws[:, [-3]] + (0 if binary else y.mean())
        fit = (
            log_expit((2 * y - 1) * f) if binary else -(((y - f) / noise) ** 2) / 2 - np.log(noise)
        )
        return fit.sum(axis=1) - (np.delete(draws, -3, axis=1) ** 2).sum(axis=1) / 2

    draws = metropolis(log_density, len(SIGN) + 3)
    return weights_of(draws, scales_of(draws[:, -2:])[0])


@pytest.mark.parametrize(("rows", "binary"), [(6, False), (30, False), (8, True), (40, True)])
def test_means_and_deviations_agree_with_mcmc(rows, binary):
    x, y = case(rows, 1, binary)
    fitted = fit_posterior(
        sparse.csr_array(x), y, Prior(SIGN, VARIANCE), binary=binary, scales=(0.5, 0.7)
    )
    draws = sampled_weights(x, y, lambda _: (0.5, 0.7), binary)
    spread = draws.std(axis=0)
    assert np.abs((fitted.mean - draws.mean(axis=0)) / spread).max() < 0.06
    assert fitted.sd == pytest.approx(spread, rel=0.06)


def test_inferred_scales_agree_with_mcmc_over_the_scales_too():
    x, y = case(40, 2)
    design, prior = sparse.csr_array(x), Prior(SIGN, VARIANCE)
    centre = y.std() * model.expected_scales(design, prior, binary=False)

    def scales_of(z):
        return np.hsplit(centre * np.exp(z * model.LOG_WIDTHS), 2)

    draws = sampled_weights(x, y, scales_of)
    error = fit_posterior(design, y, prior).mean - draws.mean(axis=0)
    assert np.abs(error / draws.std(axis=0)).max() < 0.15


@pytest.mark.parametrize("rows", [5, 50])
def test_without_answers_it_is_ridge_regression(rows):
    x, y = case(rows, 3)
    centred = x - x.mean(axis=0)
    covariance = np.linalg.inv(centred.T @ centred / 0.7**2 + np.diag(1 / (0.25 * VARIANCE)))
    fitted = fit_posterior(sparse.csr_array(x), y, Prior(0 * SIGN, VARIANCE), scales=(0.5, 0.7))
    assert fitted.mean == pytest.approx(covariance @ centred.T @ y / 0.7**2, abs=2e-3)
    assert fitted.sd == pytest.approx(np.sqrt(covariance.diagonal()), abs=2e-3)


def test_one_signed_weight_is_a_truncated_normal_and_not_a_clipped_one():
    x, y = np.array([[1.0], [1], [0], [0]]), np.array([0.0, 1, 2, 3])
    # The likelihood of w is N(-2, 1) and the prior is N(0, 1), so the uncut posterior is N(-1, ½).
    exact = stats.truncnorm(1 / np.sqrt(0.5), np.inf, loc=-1, scale=np.sqrt(0.5))
    fitted = fit_posterior(sparse.csr_array(x), y, Prior(np.ones(1), np.ones(1)), scales=(1, 1))
    assert (fitted.mean[0], fitted.sd[0]) == pytest.approx((exact.mean(), exact.std()), abs=1e-3)


def test_a_feature_that_no_training_row_has_keeps_its_prior():
    x, y = case(20, 4)
    x[:, 3] = 0
    fitted = fit_posterior(sparse.csr_array(x), y, Prior(SIGN, VARIANCE), scales=(0.5, 0.7))
    assert fitted.mean[3] == pytest.approx(-stats.halfnorm(scale=1).mean())


def world(random, rows, features, scale, noise):
    """Data from the model itself."""
    sign = random.choice([1, -1, 0.0], features, p=[0.1, 0.1, 0.8])
    z = random.standard_normal(features)
    x = sparse.csr_array((random.random((rows, features)) < 0.1).astype(float))
    f = x @ (scale * np.where(sign == 0, z, sign * np.abs(z)))
    return x, f, f + noise * random.standard_normal(rows), Prior(sign, np.ones(features))


@pytest.mark.parametrize(("scale", "noise"), [(0.1, 2.0), (1.0, 0.5)])
def test_scales_are_learned_from_the_data(scale, noise):
    x, _, y, prior = world(np.random.default_rng(5), 2000, 100, scale, noise)
    fitted = fit_posterior(x, y, prior)
    assert fitted.scale == pytest.approx(scale, rel=0.45)
    assert fitted.noise == pytest.approx(noise, rel=0.06)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("scale", [0.05, 0.2])
def test_predictive_intervals_cover_as_they_claim(level, scale):
    random, covered = np.random.default_rng(6), []
    for _ in range(20):
        x, _, y, prior = world(random, 281, 457, scale, 1.0)
        low, high = fit_posterior(x[:81], y[:81], prior).interval(x[81:], level)
        covered.append((low <= y[81:]) & (y[81:] <= high))
    assert np.mean(covered) == pytest.approx(level, abs=0.03)


def test_intervals_of_a_binary_outcome_cover_the_true_probability():
    random, covered = np.random.default_rng(7), []
    for _ in range(20):
        x, f, _, prior = world(random, 300, 100, 0.35, 1.0)
        y = (random.random(300) < expit(f)).astype(float)
        low, high = fit_posterior(x[:150], y[:150], prior, binary=True).interval(x[150:], 0.9)
        covered.append((low <= expit(f[150:])) & (expit(f[150:]) <= high))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


def test_the_outcomes_unit_and_origin_do_not_matter():
    x, y = case(30, 8)
    x, prior = sparse.csr_array(x), Prior(SIGN, VARIANCE)
    plain, moved = fit_posterior(x, y, prior), fit_posterior(x, 1e6 * y + 1e9, prior)
    assert moved.predict(x) == pytest.approx(1e6 * plain.predict(x) + 1e9, rel=1e-9)


@pytest.mark.parametrize("binary", [False, True])
def test_copies_of_a_feature_with_opposite_answers_and_a_perfect_fit_stay_finite(binary):
    y = np.arange(40.0) % 2
    x = sparse.csr_array(np.repeat(y[:, None], 60, axis=1))
    prior = Prior(np.resize([1.0, 1, -1], 60), np.full(60, 4.0))
    fitted = fit_posterior(x, y, prior, binary=binary)
    assert (np.sign(fitted.mean) == prior.sign).all()
    assert fitted.predict(x) == pytest.approx(y, abs=0.15)


@pytest.mark.parametrize("binary", [False, True])
def test_degenerate_data_and_arbitrary_answers_never_break_the_fit(binary):
    """Copied columns, no noise, separable and rare outcomes."""
    random = np.random.default_rng(9)
    for trial in range(45):
        rows, features = random.choice([10, 30, 200]), random.choice([1, 5, 60])
        x = (random.random((rows, features)) < random.choice([0.05, 0.5, 0.95])).astype(float)
        x = x[:, [0] * features] if trial % 3 == 0 else x
        noise = random.choice([1e-6, 1]) * random.standard_normal(rows)
        y = x @ random.standard_normal(features) + noise
        y = (y >= np.quantile(y, random.choice([0.5, 0.97]))).astype(float) if binary else y
        prior = Prior(random.choice([1.0, -1, 0], features), random.choice([0.1, 16], features))
        fitted = fit_posterior(sparse.csr_array(x), y, prior, binary=binary)
        assert np.mean((fitted.predict(sparse.csr_array(x)) - y) ** 2) < 1.5 * y.var()


@pytest.mark.parametrize("rows", [6, 40])
def test_suggested_weights_agree_with_the_exact_mixture_over_the_trust(rows):
    x, y = case(rows, 10)
    suggested = 0.8 * TRUE + 0.1
    prior = Prior(0 * SIGN, np.ones(8), suggested / y.std())
    fitted = fit_posterior(sparse.csr_array(x), y, prior, scales=(0.3, 0.7))

    centred = x - x.mean(axis=0)
    precision = np.linalg.inv(0.3**2 * centred @ centred.T + 0.7**2 * np.eye(rows))
    residuals = y - y.mean() - np.outer(model.TRUSTS, centred @ suggested)
    chance = stats.norm(1, model.TRUST_WIDTH).pdf(model.TRUSTS)
    chance = (1 - model.USELESS) * chance / chance.sum() + model.USELESS * (model.TRUSTS == 0)
    chance *= np.exp(-((residuals @ precision) * residuals).sum(axis=1) / 2)
    chance /= chance.sum()
    means = np.outer(model.TRUSTS, suggested) + 0.3**2 * residuals @ precision @ centred
    within = 0.3**2 - 0.3**4 * (centred.T @ precision @ centred).diagonal()
    assert fitted.trust == pytest.approx(chance @ model.TRUSTS, abs=0.01)
    assert fitted.mean == pytest.approx(chance @ means, abs=0.01)
    variance = within + chance @ (means - chance @ means) ** 2
    assert fitted.sd == pytest.approx(np.sqrt(variance), abs=0.01)


@pytest.mark.parametrize("binary", [False, True])
def test_suggested_weights_that_the_data_contradict_leave_the_model_as_it_was(binary):
    x, y = case(200, 11, binary)
    x = sparse.csr_array(x)
    plain, misled = (
        fit_posterior(x, y, Prior(0 * SIGN, np.ones(8), suggested), binary=binary)
        for suggested in (0.0, -TRUE)
    )
    assert misled.converged
    assert misled.trust < 0.05
    assert misled.predict(x) == pytest.approx(plain.predict(x), abs=0.02)


def test_left_out_predictions_are_those_of_a_fit_without_that_row():
    x, y = case(20, 12)
    x, prior = sparse.csr_array(x), Prior(0 * SIGN, VARIANCE)
    without_first = fit_posterior(x[1:], y[1:], prior, scales=(0.5, 0.7))
    left_out = fit_posterior(x, y, prior, scales=(0.5, 0.7)).left_out
    assert left_out[0] == pytest.approx(without_first.predict(x[:1])[0], abs=1e-3)
