"""Whether the answers help, and what a session and a card say if they do not."""

import numpy as np

from phenotype_lib.elicitation.posterior import Posterior
from phenotype_lib.elicitation.training_data import LabelledRows

LEAST_GAIN = 0.01
"""The share of the squared error that answers must remove to count as helping."""
NOT_HELPING = (
    "The answers are not helping: the model predicts patients whom it has not seen no better "
    "than it does with no answers."
)
NOT_CONVERGED = "The fit ran out of iterations before it settled, so its weights are approximate."


def are_helping(
    answered: Posterior, plain: Posterior, training: LabelledRows, validation: LabelledRows
) -> bool:
    """The validation part alone is too small to tell, so each training patient is left out in
    turn as well."""
    outcomes = np.append(training.y, validation.y)
    errors = [
        np.sum((np.append(fit.expected(fit.left_out), fit.predict(validation.x)) - outcomes) ** 2)
        for fit in (answered, plain)
    ]
    return bool(errors[0] < (1 - LEAST_GAIN) * errors[1])
