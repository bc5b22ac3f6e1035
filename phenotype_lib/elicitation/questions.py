"""The default's choice of questions: those whose answers would tell most that is not yet known."""

import numpy as np

from phenotype_lib.elicitation.associations import Associations, answer_noise
from phenotype_lib.elicitation.gaussian import Indices
from phenotype_lib.elicitation.training_data import LabelledRows

SHORTLIST = 150
HINT = 0.1
"""What a z² of the training data adds to a question's worth, as a share."""
NOTABLE = 0.15
"""An expected association of this size doubles a question's worth, since large effects are more
common than a normal prior allows, and they cluster."""


def most_informative(
    known: Associations, training: LabelledRows, open_: Indices, count: int
) -> Indices:
    """Each question is chosen as if those before it had their answers, so a round does not ask
    one thing twice. Of equals, the earlier in `open_` is taken."""
    covariance = known.covariance
    priority = covariance.variance * (1 + HINT * len(training) * training.association**2)
    priority *= 1 + (covariance.associations(known.weights) / NOTABLE) ** 2
    listed = open_[np.argsort(-priority[open_].round(9), kind="stable")[:SHORTLIST]]
    unknown, noise = known.uncertainty(listed.tolist()), answer_noise(covariance)[listed]
    chosen: list[int] = []
    for _ in range(min(count, len(listed))):
        variance = unknown.diagonal()
        worth = priority[listed] * variance**2 / (variance + noise)
        worth[chosen] = -1
        chosen.append(best := int(worth.round(12).argmax()))
        unknown = unknown - np.outer(unknown[best], unknown[best]) / (variance + noise)[best]
    return listed[chosen]
