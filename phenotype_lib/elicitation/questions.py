"""The default's choice of questions: those that would take most error out of the predictions."""

import numpy as np

from phenotype_lib.elicitation.associations import Associations, answer_noise
from phenotype_lib.elicitation.gaussian import Indices
from phenotype_lib.elicitation.training_data import LabelledRows

SHORTLIST = 200
HINT = 0.1
"""What a z² of the training data adds to a question's worth, as a share."""
NOTABLE = 0.6
"""An expected association of this size doubles a question's worth, since large effects are more
common than a normal prior allows, and they cluster."""
COARSENESS = 0.11
"""An answer gives only a band, which leaves an association about this unsure."""


def most_informative(
    known: Associations, training: LabelledRows, open_: Indices, count: int
) -> Indices:
    """Each question is chosen as if those before it had their answers, so a round does not ask
    one thing twice. Of equals, the earlier in `open_` is taken."""
    covariance = known.covariance
    hinted = 1 + HINT * len(training) * training.association**2
    hinted *= 1 + (covariance.associations(known.weights) / NOTABLE) ** 2
    priority = (hinted * covariance.variance)[open_].round(9)
    listed = open_[np.argsort(-priority, kind="stable")[:SHORTLIST]]
    unknown, changes = known.uncertainty(listed.tolist())
    noise = answer_noise(covariance)[listed] + COARSENESS**2
    chosen: list[int] = []
    for _ in range(min(count, len(listed))):
        spread = unknown.diagonal() + noise
        worth = hinted[listed] * changes.diagonal() / spread
        worth[chosen] = -1
        chosen.append(best := int(worth.round(12).argmax()))
        told = unknown[best] / spread[best]
        unknown = unknown - np.outer(told, unknown[best])
        changes = changes - np.outer(told, changes[best])
        changes -= np.outer(changes[:, best], told)
    return listed[chosen]
