"""The user model (section 3.2 of Sundin et al.): LinRel, with the bound of SupLinUCB.

With descriptors Z, of which the rows Zₜ have answers r:

    estimate = Z (ZₜᵀZₜ + λI)⁻¹ Zₜᵀ (r − b) + b
    boundⱼ   = α √(Zⱼ (ZₜᵀZₜ + λI)⁻¹ Zⱼᵀ)

Both depend on Z only through the similarities Z Zₜᵀ, so descriptors are never written out, and
only the similarity rows of answered features are computed.
"""

from dataclasses import dataclass

import numpy as np

from phenotype_lib.elicitation.gaussian import Array, Indices


@dataclass(frozen=True)
class LinRel:
    regulariser: float
    """λ."""
    default_relevance: float
    """b."""
    exploration: float
    """α."""

    def predict(self, similar: Array, answered: Indices, relevance: Array) -> tuple[Array, Array]:
        """Each feature's estimate and bound. `similar` is answered features × all features, and
        every feature's similarity to itself is 1."""
        gram = similar[:, answered] + self.regulariser * np.eye(len(answered))
        influence = np.linalg.solve(gram, similar)
        estimate = self.default_relevance + (relevance - self.default_relevance) @ influence
        unexplained = np.maximum(1 - (influence * similar).sum(axis=0), 0)
        return estimate, self.exploration * np.sqrt(unexplained / self.regulariser)
