"""Chart reviews of populations whose true accuracy is known."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom, norm

from phenotype_lib.diagnostics.near_misses import NEAR_PER_FOUND
from phenotype_lib.diagnostics.stratified import Expected, accuracy, allocate, margin_of

PATIENTS = 1_000_000


@dataclass(frozen=True)
class Setting:
    sensitivity: float = 0.7
    ppv: float = 0.85
    near: float = 0.8
    """The share of the missed cases that are near misses."""
    prevalence: float = 0.05

    def strata(self):
        """Each one's patients and cases."""
        hit = PATIENTS * self.prevalence * self.sensitivity
        missed = PATIENTS * self.prevalence - hit
        found = round(hit / self.ppv)
        near = min(NEAR_PER_FOUND * found, (PATIENTS - found) // 2)
        close = min(missed * self.near, near)
        return np.array([found, near, PATIENTS - found - near]), np.array(
            [hit, close, missed - close]
        )

    def truth(self):
        patients, cases = self.strata()
        well = patients - cases
        specificity, npv = well[1:].sum() / well.sum(), well[1:].sum() / patients[1:].sum()
        return self.sensitivity, specificity, self.ppv, npv

    def reviews(self, size, runs, seed=0):
        """The charts are allocated by the default expectations, and not by the truth."""
        patients, cases = self.strata()
        charts = allocate(patients, size, Expected())
        drawn = np.random.default_rng(seed).binomial(charts, cases / patients, (runs, 3))
        return accuracy(patients, drawn, charts)

    def coverage(self, size, runs):
        """Of sensitivity, specificity, PPV and NPV."""
        pairs = zip(self.reviews(size, runs), self.truth(), strict=True)
        return [np.mean((each.low <= true) & (true <= each.high)) for each, true in pairs]

    def charts_needed(self, margin, runs):
        """For that mean half-width of the sensitivity's interval."""
        return fewest(lambda size: margin_of(self.reviews(size, runs).sensitivity) <= margin)

    def random_charts_needed(self, margin, runs):
        """The same for a simple random sample, with Wilson's interval over its cases."""
        z, quantiles = norm.ppf(0.975), np.random.default_rng(0).random((2, runs))

        def enough(size):
            cases = np.maximum(binom.ppf(quantiles[0], size, self.prevalence), 1)
            hit = binom.ppf(quantiles[1], cases, self.sensitivity)
            half = z * np.sqrt(hit * (cases - hit) / cases + z**2 / 4) / (cases + z**2)
            return half.mean() <= margin

        return fewest(enough)


def fewest(enough):
    sizes = range(10, 20_000, 10)
    return sizes[bisect_left(sizes, True, key=enough)]
