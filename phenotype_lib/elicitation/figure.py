"""The paper's Figure 2: test error against the answers given."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from phenotype_lib.core.plots import band, chart
from phenotype_lib.elicitation.resampling import Curves

LABELS = {
    "default": "chosen questions",
    "paper": "the paper's method",
    "random": "random questions",
}


def draw_errors(curves: Mapping[str, Curves], path: Path) -> None:
    """A line is the mean over resamples. Its band is two standard errors of the change since the
    first point, which is paired within each resample."""
    title, y = "Effect of interaction", "Test mean squared error / variance"
    with chart(path, title=title, x="Answers given", y=y) as axes:
        for name, arm in curves.items():
            errors = 1 - arm.figures["r2"]
            mean = errors.mean(axis=0)
            reach = 2 * (errors - errors[:, :1]).std(axis=0) / np.sqrt(max(len(errors) - 1, 1))
            band(axes, arm.answers, mean, reach, LABELS[name])
        axes.axhline(mean[0], color="grey", linestyle="--", label="no interaction")
