"""Anderson's acceleration of a fixed-point iteration (Walker and Ni 2011), with damping."""

from collections.abc import Callable

import numpy as np

from phenotype_lib.elicitation.gaussian import Array

MEMORY = 5
LEAPS = 40
"""Leaps can go round in circles. After this many, only damped steps are taken."""


class Anderson:
    def __init__(self, reach: Callable[[Array], Array]) -> None:
        """`reach` says, for each entry of a place, how far from it a leap may go."""
        self._reach, self._step, self._leaps = reach, 1.0, 0
        self._past: list[tuple[Array, Array]] = []

    def next(self, place: Array, proposal: Array) -> Array:
        """The mixture of the last few steps that a linear map would leave closest to still."""
        residual = proposal - place
        weight = 1 / (self._reach(place) + self._reach(proposal) + 0.1)
        last = self._past[-1][1] if self._past else residual
        if (weight**2 * last) @ (residual + last) < 0:  # it swung back by more than it went
            self._past, self._step = [], max(self._step * 0.6, 0.1)
        else:
            self._step = min(self._step * 1.1, 1.0)
        self._past = [*self._past[-MEMORY:], (place, residual)]
        places, residuals = np.diff(self._past, axis=0).transpose(1, 2, 0)
        mixture = np.linalg.lstsq(weight[:, None] * residuals, weight * residual)[0]
        damped, leap = place + self._step * residual, (places + self._step * residuals) @ mixture
        self._leaps += 1
        reach = self._reach(damped) * (self._leaps <= LEAPS)
        return damped - leap.clip(-reach, reach)
