"""Line charts as files, drawn without a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from phenotype_lib.core.errors import PhenoloopError

FORMATS = (".png", ".svg", ".pdf")


def checked_picture(path: Path) -> Path:
    """Refuse a path that cannot be drawn to, before the work that it is to show."""
    if path.suffix.lower() not in FORMATS:
        raise PhenoloopError(f"End the name of {path} in one of {', '.join(FORMATS)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def chart(path: Path, *, title: str, x: str, y: str) -> Iterator[Axes]:
    """Axes to draw labelled lines on, over whole numbers. They are saved when the block ends."""
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", alpha=0.25)
    yield axes
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def band(axes: Axes, x: ArrayLike, mean: ArrayLike, reach: ArrayLike, label: str) -> None:
    """A line, shaded to `reach` on either side."""
    (line,) = axes.plot(x, mean, label=label)
    low, high = np.subtract(mean, reach), np.add(mean, reach)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
