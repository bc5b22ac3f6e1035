"""The prediction model (section 3.1 of Sundin et al.), fitted by expectation propagation.

    f = intercept + Xw,    y ~ N(f, σ²)  or  y ~ Bernoulli(σ(f))
    w = trust × suggested + u,    uⱼ ~ N(0, vⱼσ0²), cut to one side of zero where it has a sign

The paper has signs and no suggested weights; the default has suggested weights and no signs.
With a trust of zero, the default is the model that has no answers.

σ0 and σ maximise the approximate marginal likelihood times a weak prior, which keeps 80 rows
from concluding that nothing, or everything, is noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax, stdtrit

from phenotype_lib.elicitation.acceleration import Anderson
from phenotype_lib.elicitation.ep_factors import grid_site, half_normal_site, logistic_site
from phenotype_lib.elicitation.gaussian import Array, DesignMatrix, Precision, column_variance

INTERCEPT_VARIANCE = 400.0
"""Flat in effect, on the standardised outcome and on log odds."""
EXPLAINED = 0.25
"""The share of the outcome's variance that the features are first expected to explain."""
LOG_WIDTHS = np.array([1.0, 0.5])
"""The standard deviations of the normal priors on log σ0 and log σ."""
LEAST_LOGS = np.log([1e-4, 0.05])
"""Floors under both, for an outcome that the features determine exactly."""
LOGISTIC_VARIANCE = np.pi**2 / 3
USELESS = 0.1
"""The prior chance that the trust is zero. Otherwise it is N(1, TRUST_WIDTH²), and not negative."""
TRUST_WIDTH = 0.35
TRUSTS = np.linspace(0, 2.5, 51)
MAX_SWEEPS = 200
TOLERANCE = 2e-3


@dataclass(frozen=True)
class Prior:
    """For each feature, its sign (1, -1, or 0 for either) and its variance in units of σ0²."""

    sign: Array
    variance: Array
    suggested: Array | float = 0.0
    """Weights in standard deviations of the outcome."""


@dataclass(frozen=True)
class Posterior:
    """All in the outcome's units, or in log odds if it is binary."""

    binary: bool
    intercept: float
    mean: Array
    sd: Array
    scale: float
    """σ0."""
    noise: float
    """σ; zero for a binary outcome."""
    typical_variance: float
    """The posterior variance of f for a patient who was left out, on average."""
    trust: float
    """What the suggested weights are multiplied by."""
    left_out: Array
    """Each training patient's f, from a fit without their outcome."""
    converged: bool
    _precision: Precision
    _suggested: Array
    _unit: float

    @property
    def moderation(self) -> float:
        """What log odds are multiplied by to allow for their uncertainty (MacKay 1992)."""
        return (1 + np.pi * self.typical_variance / 8) ** -0.5 if self.binary else 1.0

    @property
    def weights(self) -> tuple[Array, Array]:
        """The weights that `predict` uses, and their standard deviations."""
        return self.moderation * self.mean, self.moderation * self.sd

    @property
    def typical_sd(self) -> float:
        """The predictive standard deviation of a numeric outcome, averaged over patients."""
        return float(np.sqrt(self.noise**2 + self.typical_variance))

    def predict(self, x: sparse.csr_array) -> Array:
        """The expected outcome: a probability if it is binary."""
        return self.expected(self.intercept + x @ self.mean)

    def expected(self, f: Array) -> Array:
        return expit(self.moderation * f) if self.binary else f

    def interval(self, x: sparse.csr_array, level: float = 0.95) -> tuple[Array, Array]:
        """Where each row's numeric outcome, or its probability, lies with that chance."""
        design = _extended(x, self._suggested)
        variance = self._unit**2 * self._precision.spread(design) + self.noise**2
        reach = stdtrit(len(self.left_out) - 1, (1 + level) / 2) * np.sqrt(variance)
        centre = self.intercept + x @ self.mean
        low, high = centre - reach, centre + reach
        return (expit(low), expit(high)) if self.binary else (low, high)


def fit_posterior(
    x: sparse.csr_array,
    y: Array,
    prior: Prior,
    *,
    binary: bool = False,
    scales: tuple[float, float] | None = None,
) -> Posterior:
    """`x` is rows × features; `y` must vary. `scales` fixes (σ0, σ) instead of inferring them."""
    state = _Propagation(x, y, prior, binary, scales)
    accelerator, calm = Anderson(_reach), 0
    for _ in range(MAX_SWEEPS):
        before, logs = state.weights, state.logs
        state.move_to(accelerator.next(state.place(), state.proposal()))
        moved = np.abs(state.weights - before).max() / max(np.abs(before).max(), 1e-9)
        calm = calm + 1 if max(moved, *np.abs(state.logs - logs)) < TOLERANCE else 0
        if calm == 2:  # one short step may be chance
            break
    return state.posterior(converged=calm == 2)


def expected_scales(x: sparse.csr_array, prior: Prior, *, binary: bool) -> Array:
    """The medians of the priors on σ0 and σ, for a standardised outcome or for log odds."""
    # A half-normal's variance splits into a mean, which adds up over features, and the rest.
    means = prior.sign * np.sqrt(2 / np.pi * prior.variance)
    signal = column_variance(x) @ (prior.variance - means**2) + np.var(x @ means)
    total = LOGISTIC_VARIANCE / (1 - EXPLAINED) if binary else 1.0
    return np.sqrt([EXPLAINED * total / max(signal, 0.25), 1 - EXPLAINED])


class _Propagation:
    """Works on the standardised outcome. The sites of signed weights are held for w / σ0, so
    that they stay nearly right when σ0 moves. The design's last two columns are the suggested
    weights' prediction, whose coefficient is the trust, and the intercept's."""

    def __init__(
        self,
        x: sparse.csr_array,
        y: Array,
        prior: Prior,
        binary: bool,
        scales: tuple[float, float] | None,
    ) -> None:
        self.y, self.binary, self.infer = y, binary, scales is None
        self.offset, self.unit = (0.0, 1.0) if binary else (float(y.mean()), float(y.std()))
        signed = np.flatnonzero(prior.sign)
        self.sign, self.width = prior.sign[signed], prior.variance[signed]
        # For log odds, this is the slope at the base rate.
        self.suggested = prior.suggested * np.ones(x.shape[1]) / (y.std() if binary else 1)
        free = np.append(signed, [x.shape[1], x.shape[1] + 1])
        self.design = DesignMatrix(
            _extended(x, self.suggested), np.append(prior.variance, [0, 0]), free
        )
        self.trust_site = _trust_site(0, 0)
        nothing = np.zeros(len(signed))
        self.weight_sites = half_normal_site(self.sign, self.width, nothing, nothing)
        rate = y.mean()
        self.base_odds = logit(rate) if binary else 0.0
        self.row_sites = np.zeros((2, 0))
        if binary:
            curvature = np.full(len(y), rate * (1 - rate))
            self.row_sites = np.array([curvature, curvature * self.base_odds + y - rate])
        self.expected = np.log(expected_scales(x, prior, binary=binary))
        self.logs = self.expected if scales is None else np.log(np.divide(scales, self.unit))
        self._solve()

    def _solve(self) -> None:
        scale, noise = np.exp(self.logs)
        design, (precision, shift) = self.design, self.weight_sites
        if self.binary:
            self.noise, self.target = 1 / self.row_sites[0], self.row_sites[1] / self.row_sites[0]
        else:
            self.noise = np.full(len(self.y), noise**2)
            self.target = (self.y - self.offset) / self.unit
        self.prior_mean = np.zeros(design.x.shape[1])
        trust_precision, trust_shift = self.trust_site[:, 0]
        means = trust_shift / trust_precision, self.base_odds
        self.prior_mean[design.free] = np.append(scale * shift / precision, means)
        self.prior_variance = scale**2 * design.base
        variances = 1 / trust_precision, INTERCEPT_VARIANCE
        self.prior_variance[design.free] = np.append(scale**2 / precision, variances)
        self.precision = design.precision(scale, self.prior_variance[design.free], self.noise)
        self.residual = self.precision.times(self.target - design.x @ self.prior_mean)
        self.pull = design.xt @ self.residual
        self.diagonal = self.precision.diagonal()
        self.mean = self.prior_mean + self.prior_variance * self.pull
        self.weights = self.mean[:-2] + self.mean[-2] * self.suggested

    def place(self) -> Array:
        """All sites and both scales, as one vector."""
        return _packed([self.weight_sites, self.trust_site, self.row_sites], self.logs)

    def proposal(self) -> Array:
        """Where one sweep, over everything at once, would move them."""
        seen, rows = self.precision.of_columns(self.design.free), self.row_sites
        if self.binary:
            rows = logistic_site(self.y, *self._left_out())
        logs = self.logs
        if self.infer:
            logs = np.maximum(logs + self._scale_step(seen[-2:]), LEAST_LOGS)
        return _packed([*self._prior_sites(seen[:-1]), rows], logs)

    def move_to(self, place: Array) -> None:
        sites = place[:-2].reshape(2, -1)
        ends = [len(self.sign), len(self.sign) + 1]
        self.weight_sites, self.trust_site, self.row_sites = np.hsplit(sites, ends)
        self.logs = place[-2:]
        self._solve()

    def _prior_sites(self, seen: Array) -> tuple[Array, Array]:
        """Of the signed weights, and of the trust."""
        free, scale = self.design.free[:-1], np.exp(self.logs[0])
        unexplained = 1 - self.prior_variance[free] * seen
        precision = seen / unexplained
        shift = (self.pull[free] + self.prior_mean[free] * seen) / unexplained
        signed = precision[:-1] * scale**2, shift[:-1] * scale
        return half_normal_site(self.sign, self.width, *signed), _trust_site(
            precision[-1], shift[-1]
        )

    def _left_out(self) -> tuple[Array, Array]:
        """The mean and the variance of each row's f without its outcome."""
        variance = np.maximum(1 / self.diagonal - self.noise, 1e-9)
        return self.target - self.residual / self.diagonal, variance

    def _scale_step(self, seen_unscaled: Array) -> Array:
        """A Newton step in (log σ0, log σ), with the average information for curvature
        (Gilmour, Thompson and Cullis 1995). At fixed sites the model is Gaussian."""
        x, residual = self.design.x, self.residual
        drift = x @ np.append(self.prior_mean[:-2], [0, 0])
        signal = x @ np.append((self.mean - self.prior_mean)[:-2], [0, 0])
        noise = self.noise * residual
        noise_freedom = self.noise @ self.diagonal
        signal_freedom = len(residual) - noise_freedom - self.prior_variance[-2:] @ seen_unscaled
        gradient = np.array(
            [residual @ (drift + signal) - signal_freedom, residual @ noise - noise_freedom]
        )
        parts = np.array([signal, noise])
        curvature = 2 * parts @ np.array([self.precision.times(part) for part in parts]).T
        curvature[0, 0] += drift @ self.precision.times(drift)
        gradient -= (self.logs - self.expected) / LOG_WIDTHS**2
        curvature += np.diag(1 / LOG_WIDTHS**2)
        if self.binary:
            move = np.array([gradient[0] / curvature[0, 0], 0])
        else:
            move = np.linalg.solve(curvature, gradient)
        return move / max(1, np.abs(move).max() / 0.7)

    def posterior(self, *, converged: bool) -> Posterior:
        prior, xt = self.prior_variance[:-1], self.design.xt
        own = prior - prior**2 * self.precision.of_columns(np.arange(len(prior)))
        shared = xt @ self.precision.times(xt[[-2]].toarray()[0])
        with_trust = -prior[:-1] * prior[-1] * shared[:-2]
        variance = own[:-1] + 2 * self.suggested * with_trust + self.suggested**2 * own[-1]
        left_out, left_out_variance = self._left_out()
        scale, noise = self.unit * np.exp(self.logs)
        return Posterior(
            binary=self.binary,
            intercept=float(self.offset + self.unit * self.mean[-1]),
            mean=self.unit * self.weights,
            sd=self.unit * np.sqrt(np.maximum(variance, 0)),
            scale=float(scale),
            noise=0.0 if self.binary else float(noise),
            typical_variance=float(self.unit**2 * left_out_variance.mean()),
            trust=float(self.mean[-2]),
            left_out=self.offset + self.unit * left_out,
            converged=converged,
            _suggested=self.suggested,
            _precision=self.precision,
            _unit=float(self.unit),
        )


def _trust_site(precision: float, shift: float) -> Array:
    prior = (1 - USELESS) * softmax(-(((TRUSTS - 1) / TRUST_WIDTH) ** 2) / 2)
    prior[0] += USELESS
    return grid_site(TRUSTS, np.log(prior), precision, shift)


def _packed(sites: list[Array], logs: Array) -> Array:
    return np.append(np.hstack(sites), logs)


def _reach(place: Array) -> Array:
    """How far each entry may be extrapolated. It keeps precisions positive."""
    precision, shift = place[:-2].reshape(2, -1)
    return np.concatenate([precision, np.abs(shift) + np.sqrt(precision), [1, 1]]) / 2


def _extended(x: sparse.csr_array, suggested: Array) -> sparse.csr_array:
    last = sparse.csr_array(np.column_stack([x @ suggested, np.ones(x.shape[0])]))
    return sparse.hstack([x, last], format="csr", dtype=np.float64)
