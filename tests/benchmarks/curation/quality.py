"""Measures strategies with a simulated curator, at ten single-code proposals for each concept.

python -m tests.benchmarks.curation.quality [SET...] [--strategy top-pred] [--error-rate 0.1]
"""

from itertools import product

import click
import numpy as np

from phenotype_lib.curation.simulate import simulate
from phenotype_services.cli.common import table
from tests.benchmarks.curation.sets import HELD_OUT, TUNING, Sets

FIGURES = ["concept_recall", "concept_precision", "accepted", "asked", "auc", "valid_auc"]
FAMILIES = ["family_questions", "families_accepted"]


def calibration_error(simulation):
    """The mean gap between the stated chance and the share accepted, over five bands of chance."""
    chance, accepted = np.array([a for run in simulation.runs for a in run.answers], float).T
    band = np.minimum(chance * 5, 4).astype(int)
    return float(np.abs(np.bincount(band, accepted - chance)).sum() / len(band))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(TUNING + HELD_OUT))
@click.option("--strategy", "strategies", multiple=True, default=["default"])
@click.option("--error-rate", "error_rates", type=float, multiple=True, default=[0.0])
@click.option("--k", "ks", type=int, multiple=True)
@click.option("--restarts", default=25)
@click.option("--families", is_flag=True)
def main(names, strategies, error_rates, ks, restarts, families):
    sets, rows, figures = Sets(), [], FIGURES + FAMILIES * families
    header = ["set", "strategy", "errors", "k", *figures, "calibration error"]
    for name, strategy, rate, k in product(
        names or ["nhds", *HELD_OUT], strategies, error_rates, ks or [None]
    ):
        options = {"strategy": strategy, "error_rate": rate, "k": k, "families": families}
        simulation = simulate(*getattr(sets, name), restarts=restarts, **options)
        means, _ = simulation.summary()
        rows.append(
            [name, strategy, rate, k, *map(means.get, figures), calibration_error(simulation)]
        )
        click.echo(table(header, rows[-1:]).splitlines()[-1], err=True)
    click.echo(table(header, rows))


if __name__ == "__main__":
    main()
