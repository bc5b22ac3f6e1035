"""Figures 3 to 5. A band is one standard deviation over the restarts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from phenotype_lib.core.plots import band, chart
from phenotype_lib.curation.simulate import Restart
from phenotype_lib.experiments.tables import MethodRow


def draw_curves(
    runs: Mapping[str, list[Restart]], key: str, path: Path, title: str, y: str
) -> None:
    with chart(path, title=title, x="Proposals, over all concepts in turn", y=y) as axes:
        for label, restarts in runs.items():
            curves = np.array([[getattr(point, key) for point in run.curve] for run in restarts])
            band(axes, range(curves.shape[1]), curves.mean(axis=0), curves.std(axis=0), label)


def draw_manual(manual: Sequence[MethodRow], sessions: Sequence[MethodRow], path: Path) -> None:
    sizes = range(1, len(manual) + 1)
    title, x = "Curating against writing lists by hand", "True codes sampled for each concept"
    with chart(path, title=title, x=x, y="Downstream accuracy on the test part") as axes:
        lines = {row["label"]: [row] * len(sizes) for row in sessions}
        for label, rows in (lines | {"Manual": manual}).items():
            pairs = [(row["downstream_accuracy"], row["downstream_accuracy_sd"]) for row in rows]
            means, sds = np.array(pairs, float).T
            band(axes, sizes, means, sds, label)
